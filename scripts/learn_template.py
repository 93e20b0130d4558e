"""Learn the assets template.npz, prior.npz and detector.npz, from the built-in face model alone."""

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from scripts.learn_detector import learn_detector
from scripts.learn_prior import learn_prior, rounded
from scripts.training_faces import Faces, face_window, training_faces
from shface.facemodel.template import ASSETS, Template

IDENTITY_MODES, EXPRESSION_MODES, MODE_STEP_MM = 80, 40, 1 / 128


def principal_modes(
    charts: NDArray, landmarks: NDArray, window: NDArray, count: int
) -> tuple[NDArray, NDArray]:
    """The main modes of the windowed charts, and the landmark shifts that go with them."""
    weighted = (charts * window).reshape(len(charts), -1)
    scores = randomized_svd(weighted, count, random_state=0)[0] / np.sqrt(len(charts))
    return np.tensordot(scores.T, charts, 1) * (window > 0), np.tensordot(scores.T, landmarks, 1)


def learn_template(faces: Faces) -> Template:
    radius, landmarks, change, landmark_change = faces
    mean = (radius.mean(axis=0) + radius.mean(axis=0)[:, ::-1]) / 2
    window = face_window(mean)
    marks = landmarks.mean(axis=0)
    identity = principal_modes(radius - mean, landmarks - marks, window, IDENTITY_MODES)
    expression = principal_modes(change, landmark_change, window, EXPRESSION_MODES)
    return Template(
        radius_mm=mean.round(4),
        window=window.round(6),
        modes_mm=rounded(np.concatenate([identity[0], expression[0]]), MODE_STEP_MM),
        landmarks_mm=marks.round(4),
        landmark_modes_mm=np.concatenate([identity[1], expression[1]]).round(4),
    )


def main() -> None:
    faces = training_faces(np.random.default_rng(0))
    template = learn_template(faces)
    (ASSETS / "template.npz").write_bytes(template.to_bytes())
    (ASSETS / "prior.npz").write_bytes(learn_prior(faces, template).to_bytes())
    (ASSETS / "detector.npz").write_bytes(learn_detector().to_bytes())


if __name__ == "__main__":
    with threadpool_limits(1):  # threads would sum in another order
        main()
