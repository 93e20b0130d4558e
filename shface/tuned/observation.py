"""What the `tuned` preset makes of a scan: coefficients, and how well it saw each part."""

from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from shface.errors import InputError
from shface.facemodel import chart
from shface.facemodel.template import Template
from shface.sphere.coefficients import Coefficients

# `seen` is a precision for every other row and column of the chart, then the fields of `Quality`.
SEEN_SHAPE = (chart.SIZE // 2, chart.SIZE // 2)
SEEN_CELLS = SEEN_SHAPE[0] * SEEN_SHAPE[1]
# Under this relief the lower face is more likely covered than not, below this height over the nose.
COVERED_RELIEF, COVERED_BELOW_MM = 0.42, 30
# What an enrolled scan must have. A profile shows about half of the face.
LEAST_CERTAINTY, LEAST_SHARE, MOST_NOISE_MM = 0.0, 0.35, 3.0


@dataclass(frozen=True)
class Quality:
    """How good a scan is for recognition.

    Attributes
    ----------
    yaw_deg, pitch_deg
        Roughly, how far the head is turned from the sensor: to the person's right, and down.
    share_seen
        The share of the face that was measured, and was not covered.
    noise_mm
        The SD of a point about the surface.
    relief
        How deep the hollows beside the nose are, as a share of the average. A mask fills them.
    certainty
        The log odds that the template lies on a face, the right way round.
    other_faces
        How many more faces there are, further from the sensor.
    """

    yaw_deg: float
    pitch_deg: float
    share_seen: float
    noise_mm: float
    relief: float
    certainty: float
    other_faces: int

    @classmethod
    def of(cls, seen: NDArray) -> Quality:
        yaw, pitch, share, noise, relief, certainty, others = (
            round(float(x), 2) for x in seen[SEEN_CELLS:]
        )
        return cls(yaw, pitch, share, noise, relief, certainty, int(others))

    def __str__(self) -> str:
        text = (
            f"yaw {self.yaw_deg:+z.0f}°, pitch {self.pitch_deg:+z.0f}°, "
            f"{self.share_seen:.0%} seen, noise {self.noise_mm:.1f} mm"
        )
        text += ", doubtful fit" * (self.certainty < LEAST_CERTAINTY)
        return text + f", nearest of {self.other_faces + 1} faces" * bool(self.other_faces)

    @property
    def fault(self) -> str:
        """Why the scan is too poor to enrol, and how to take a better one. Empty if it will do."""
        faults = {
            "the face may be misplaced; look at the sensor, with the whole head in view": (
                self.certainty < LEAST_CERTAINTY
            ),
            "the nose and mouth seem covered; take off any mask": self.relief < COVERED_RELIEF,
            f"only {self.share_seen:.0%} of the face was seen; look at the sensor, with hands and "
            "hair out of the way": self.share_seen < LEAST_SHARE,
            f"its noise is {self.noise_mm:.1f} mm; move nearer": self.noise_mm > MOST_NOISE_MM,
        }
        return next((fault for fault, applies in faults.items() if applies), "")

    @property
    def view(self) -> NDArray:
        """The direction of the sensor, in the face's frame."""
        yaw, pitch = np.radians([self.yaw_deg, self.pitch_deg])
        return np.array([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])


SEEN_SIZE = SEEN_CELLS + len(fields(Quality))


@dataclass(frozen=True, eq=False)
class Observation(Coefficients):
    """Coefficients that know which parts of the face were `seen`, and how precisely."""

    seen: NDArray

    def __post_init__(self) -> None:
        super().__post_init__()
        if np.shape(self.seen) != (SEEN_SIZE,):
            raise InputError(f"seen must be a row of {SEEN_SIZE:,} numbers, as `encode` gives")

    @property
    def quality(self) -> Quality:
        """The scan's pose, share seen and noise."""
        return Quality.of(self.seen)


def is_upper(template: Template) -> NDArray:
    """The cells of the chart that a mask leaves bare."""
    x, y, _ = np.moveaxis(template.points_mm, -1, 0)
    return y > COVERED_BELOW_MM - 0.1 * abs(x)


def packed(precision: NDArray, quality: Quality) -> NDArray:
    """A chart of precisions, per mm squared, and a quality as one row for `Observation.seen`."""
    coarse = 4 * chart.blur(precision, 0.8)[::2, ::2]
    return np.r_[coarse.ravel(), list(vars(quality).values())].astype(np.float16)
