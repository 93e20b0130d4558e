"""The simulated cohort: who is scanned, how often, and how they sit."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray

from shface.datasets import covers, scanner
from shface.datasets.dataset import Dataset, Record
from shface.errors import InputError
from shface.facemodel.head import BUILTIN_MODEL, FaceModel, load_model
from shface.geometry.rigid import moved, rotation_matrix
from shface.scan import Scan
from shface.settings import PROBES

# Table 5.1 of the thesis: how many people have 1, 2, ... 8 scans.
SCAN_COUNTS = np.repeat(np.arange(1, 9), [78, 32, 46, 33, 28, 30, 15, 13])
# Near the golden section of 275 and coprime to it, so the first few people are a fair sample.
COUNT_STRIDE = 171
MAX_PEOPLE = 100_000
CLICK_ERROR_PX = 1.0
SLIGHT_TURN_DEG, STRONG_TURN_DEG, LARGEST_TURN_DEG = (3, 3, 2), (15, 15, 5), 35
PROFILE_DEG = (45, 90)
STRONG_NOISE_MM = 1.5
# Strong expressions, as patterns over the names of a model's expression modes.
EXPRESSIONS = (
    "mouthSmile|cheekSquint|mouthDimple",
    "jawOpen|browInnerUp|browOuterUp|eyeWide",
    "mouthFrown|browDown|mouthShrugLower",
    "noseSneer|mouthUpperUp|browDown|eyeSquint",
    "mouthPucker|mouthFunnel",
    "cheekPuff|mouthPress",
)


def expression_weights(model: FaceModel, strong: bool, rng: np.random.Generator) -> NDArray:
    """A few slight movements, or one strong expression on top of them."""
    count = len(model.expression_names)
    weights = rng.uniform(0, 0.15, count) * (rng.random(count) < 0.15)
    if strong:
        pattern, strength = rng.choice(EXPRESSIONS), rng.uniform(0.6, 1)
        moved = np.array([bool(re.match(pattern, name)) for name in model.expression_names])
        weights = np.where(moved, strength * rng.uniform(0.8, 1, count), weights)
    return weights


@dataclass(frozen=True)
class SimulatedRecord(Record):
    """One sitting of one simulated person, rendered on demand."""

    model: Path
    model_digest: str
    seed: int
    person: int
    sitting: int
    condition: str
    clicked: bool

    @property
    def source(self) -> str:
        return f"{self.model_digest}{self.seed, self.person, self.sitting, self.condition}"

    def digest(self) -> str:
        return f"{self.source}{self.clicked}"

    def load(self) -> Scan:
        model, rng = load_model(self.model), self._rng("scanner")
        (skin, hair), camera = self._sit(), self._camera
        landmarks = camera.project(skin[0][model.landmarks])
        clicks = landmarks + rng.normal(0, CLICK_ERROR_PX, (4, 2))
        skin_mm, hair_mm = camera.depth_mm(*skin), camera.depth_mm(*hair)
        if camera is scanner.KINECT:
            faults = scanner.KINECT_NOISE_MM, scanner.KINECT_STEP_MM
            xyz = scanner.measure_coarsely(camera, np.fmin(skin_mm, hair_mm), *faults, rng)
        else:
            noise_mm = STRONG_NOISE_MM if self.condition == "noisy" else 0
            xyz = scanner.measure(skin_mm, hair_mm, landmarks[:2], noise_mm, rng)
        return Scan(xyz, clicks.round() if self.clicked else None)

    def true_landmarks(self) -> NDArray:
        """Where the four landmarks really are, in mm, in the scan's frame."""
        return self._sit()[0][0][load_model(self.model).landmarks]

    @property
    def _camera(self) -> scanner.Camera:
        return scanner.KINECT if self.condition == "kinect" else scanner.LASER

    def _rng(self, purpose: str) -> np.random.Generator:
        # Separate streams keep a sitting the same in all but the condition that is varied.
        sitting = 0 if purpose == "identity" else self.sitting
        return np.random.default_rng([self.seed, self.person, sitting, *purpose.encode()])

    def _sit(self) -> list[covers.Mesh]:
        """The head's meshes, in the scanner's frame."""
        rng = self._rng("pose")
        spread = STRONG_TURN_DEG if self.condition == "pose" else SLIGHT_TURN_DEG
        place = [rng.normal(0, 12), rng.normal(25, 8), -rng.uniform(*self._camera.distances_mm)]
        while np.linalg.norm(turn := rng.normal(0, spread)) > LARGEST_TURN_DEG:
            pass
        rotation = rotation_matrix(np.radians(turn))
        if self.condition == "profile":
            yaw_deg = rng.choice([-1, 1]) * rng.uniform(*PROFILE_DEG)
            rotation = rotation_matrix(np.radians([0, yaw_deg, 0])) @ rotation
        return [
            (moved(vertices, rotation, np.array(place)), corners)
            for vertices, corners in self.head()
        ]

    def head(self) -> list[covers.Mesh]:
        """The skin with whatever covers it, and the hair: upright, with the eyes at the origin."""
        model = load_model(self.model)
        identity = self._rng("identity").standard_normal(len(model.identity))
        strong = self.condition == "expression"
        skin = model.vertices(identity, expression_weights(model, strong, self._rng("expression")))
        skin -= skin[model.landmarks[:2]].mean(axis=0)

        # Hair is cut afresh for each sitting, so it says nothing about who is under it.
        rng = self._rng("hair")
        hairline_mm = rng.uniform(45, 75) + rng.normal(0, 0.1) * skin[:, 0]
        cover_mm = np.maximum(skin[:, 1] - hairline_mm, np.minimum(-skin[:, 2] - 30, skin[:, 1]))
        thickness = rng.uniform(0.05, 0.15) * np.clip(cover_mm / 15, -1, 1)
        hair = skin + (skin - [0, 0, -60]) * thickness[:, None]
        hair_triangles = model.triangles.compress(cover_mm[model.triangles[:, 0]] > 0, axis=0)

        surface = skin, model.triangles
        if cover := {"mask": covers.surgical_mask, "hand": covers.hand}.get(self.condition):
            surface = covers.joined(surface, cover(skin, skin[model.landmarks], self._rng("cover")))
        return [surface, (hair, hair_triangles)]


def cohort(
    people: int = len(SCAN_COUNTS),
    seed: int = 0,
    model: str | Path | None = None,
    probes: str = "neutral",
    landmarks: bool = True,
    enrolled: int = 1,
) -> Dataset:
    """Simulated people, with as many scans each as in the thesis's Table 5.1.

    Parameters
    ----------
    people
        A smaller cohort is the first people of a larger one.
    seed
        Chooses the people and everything about their sittings.
    model
        An `.npz` file with a linear face model; by default the built-in one.
    probes
        `neutral`; a strong `expression`; a `pose` turned by up to 35 degrees; or `noisy`, with
        1.5 mm of correlated depth noise. Or a `profile`, turned by 45 to 90 degrees; in a surgical
        `mask`; with a `hand` on the face; or by a `kinect`, with 3 mm pixels and 4 mm steps.
    landmarks
        Whether scans come with landmarks, as if clicked with an error of a pixel (SD, per axis).
    enrolled
        How many of each person's first scans stay neutral.
    """
    if not 1 <= people <= MAX_PEOPLE:
        raise InputError(f"people must be from 1 to {MAX_PEOPLE:,}; got {people}")
    if seed < 0:
        raise InputError(f"seed must be 0 or more; got {seed}")
    if probes not in PROBES:
        raise InputError(f"probes must be one of {', '.join(PROBES)}; got {probes!r}")
    path = BUILTIN_MODEL if model is None else Path(model).resolve()
    digest = _digest(load_model(path))
    records = (
        SimulatedRecord(
            path=f"{person + 1:05d}d{sitting + 1:02d}",
            subject=f"{person + 1:05d}",
            model=path,
            model_digest=digest,
            seed=seed,
            person=person,
            sitting=sitting,
            condition="neutral" if sitting < enrolled else probes,
            clicked=landmarks,
        )
        for person in range(people)
        for sitting in range(SCAN_COUNTS[(COUNT_STRIDE * person - 1) % len(SCAN_COUNTS)])
    )
    return Dataset("simulated", tuple(records))


@lru_cache(maxsize=2)
def _digest(model: FaceModel) -> str:
    digest = xxhash.xxh3_128(repr(model.expression_names).encode())
    for array in (model.mean, model.identity, model.expression, model.triangles, model.landmarks):
        digest.update(array.tobytes())
    return digest.hexdigest()
