"""Every choice that changes a face's coefficients, and the two presets."""

import dataclasses
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

from shface.errors import InputError, choose

MM_PER_CM = 10
MM_PER_UNIT = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}
# One of those names, `auto`, or the number of mm in a unit.
Units = str | float
# The share of strangers that a gallery may give a name, unless told otherwise.
DEFAULT_FAR = 0.003
# What a simulated person's later scans can be like.
PROBES = ("neutral", "expression", "pose", "noisy", "profile", "mask", "hand", "kinect")

CHOICES = {
    "landmarks": ("given", "auto"),
    "registration": ("geometric", "icp", "icp-plane", "icp-robust", "model"),
    "pitch": ("pca", "pca-3d", "nose-angle"),
    "mapping": ("partial", "hemisphere", "full", "symmetric", "residual"),
    "base": ("thesis", "ellipsoid"),
    "stitch": ("linear", "cubic"),
    "anchor": ("eyes", "centroid"),
    "fill": ("rows", "bilinear"),
    "smoothing": ("2x2", "none"),
}

RANGES = {
    "lmax": (1, 512),
    "landmark_jitter_mm": (0, 20),
    "spike_mm": (0.5, 1000),
    "crop_width": (0.3, 1.5),
    "crop_top_mm": (10, 150),
    "max_depth_mm": (30, 10_000),
    "band_deg": (0.5, 30),
}

PRESETS: dict[str, dict[str, Any]] = {
    "thesis": {},
    "tuned": {"lmax": 48, "landmarks": "auto", "registration": "model", "mapping": "residual"},
}

# The settings that only the thesis's cleaning and crop read, and those that only stitching reads.
CLEANING = ("fill", "spike_mm", "smoothing")
CUTTING = ("landmark_jitter_mm", *CLEANING, "crop_width", "crop_top_mm", "max_depth_mm")
STITCHING = ("band_deg", "stitch")


@dataclass(frozen=True)
class Settings:
    """How a scan becomes coefficients. The defaults are the `thesis` preset.

    A change that the other settings would leave without effect is refused. So `tuned`, which
    neither cleans nor crops, takes only `lmax` and `units`.

    Parameters
    ----------
    lmax
        Highest degree kept, 1 to 512.
    units
        Unit of the scan's coordinates: `mm`, `cm`, `m`, `in`, the number of mm in a unit, or
        `auto` to work out which of the first three fits a face.
    landmarks
        `given` uses the scan's own and finds them when it has none; `auto` always finds them.
    landmark_jitter_mm
        SD of an error added to each landmark in the image plane, for sensitivity runs.
    spike_mm
        A point this far from the median of its 3 by 3 pixels is a spike. It is raised to
        clear the depth step of a coarse sensor.
    crop_width
        Horizontal semi-axis of the crop, as a share of the outer eye distance.
    crop_top_mm
        Semi-axis of the crop's upper half: the thesis's 80 FRGC pixels.
    max_depth_mm
        Points further than this behind the nose tip are dropped.
    registration
        `geometric` (landmarks and `pitch`); `icp`, `icp-plane` or `icp-robust` (point to point,
        point to plane, or robust point to plane, onto the average face); or `model` (pose and
        shape fitted together).
    pitch
        `pca` of the y-z coordinates, `pca-3d`, or a fixed `nose-angle`.
    mapping
        `partial`, `hemisphere`, `full`, `symmetric`, or the `residual` from the average face.
        Or your own `function(radius_cm, inside, settings, grid)`: it gets the face's radius at
        each node of the `grid`, NaN where not `inside`, and returns a radius for every node.
    base
        The `thesis` base surface or a true `ellipsoid`, both 15 by 12 cm.
    band_deg
        Width of the stitching band.
    stitch
        `linear` or `cubic` blending across that band.
    anchor
        What is set on the base surface: the point midway between the `eyes`' outer corners, or
        the `centroid` of those and the nose tip, as in release 0.1.0.
    fill
        Gaps are bridged along the `rows` and then the columns, or `bilinear`: along both alike.
    smoothing
        The mean of each `2x2` block of pixels, or `none`.
    """

    lmax: int = 200
    units: Units = "auto"
    landmarks: str = "given"
    landmark_jitter_mm: float = 0.0
    spike_mm: float = 5.0
    crop_width: float = 0.65
    crop_top_mm: float = 56.0
    max_depth_mm: float = 90.0
    registration: str = "geometric"
    pitch: str = "pca"
    mapping: str | Callable[..., Any] = "full"
    base: str = "thesis"
    band_deg: float = 5.0
    stitch: str = "linear"
    anchor: str = "eyes"
    fill: str = "rows"
    smoothing: str = "2x2"

    def __post_init__(self) -> None:
        object.__setattr__(self, "units", check_units(self.units))
        for name, choices in CHOICES.items():
            if not (name == "mapping" and callable(self.mapping)):
                choose(dict.fromkeys(choices), getattr(self, name), name)
        for name, (low, high) in RANGES.items():
            value, whole = getattr(self, name), name == "lmax"
            kind: Any = Integral if whole else Real
            if isinstance(value, bool) or not isinstance(value, kind) or not low <= value <= high:
                noun = "a whole number" if whole else "a number"
                raise InputError(f"{name} must be {noun} from {low} to {high}; got {value!r}")
            # Equal settings must print alike, as the cache is keyed on their text.
            object.__setattr__(self, name, int(value) if whole else float(value))
        if self.is_tuned and (self.registration, self.landmarks) != ("model", "auto"):
            raise InputError(
                "the residual mapping of the tuned preset needs registration 'model' and "
                f"landmarks 'auto'; got {self.registration!r} and {self.landmarks!r}"
            )
        for name, cause in self.without_effect().items():
            if getattr(self, name) != getattr(Settings, name):
                raise InputError(f"{name} has no effect with {cause}; leave it at its default")

    def without_effect(self) -> dict[str, str]:
        """The settings that no step reads, each with the choice that makes it so."""
        if self.is_tuned:
            return dict.fromkeys(
                [*CUTTING, *STITCHING, "pitch", "base", "anchor"], "the tuned preset"
            )
        idle = {}
        if self.registration != "geometric":
            idle["pitch"] = f"registration {self.registration!r}"
        if self.mapping in ("partial", "hemisphere"):
            idle |= dict.fromkeys(STITCHING, f"the {self.mapping} mapping")
        return idle

    @property
    def is_tuned(self) -> bool:
        """Whether these are settings of the `tuned` preset, rather than of the thesis's steps."""
        return self.mapping == "residual"

    def to_dict(self) -> dict[str, Any]:
        """Every field, ready for JSON. A mapping of one's own is given by its name."""
        return vars(self) | {"mapping": name_of(self.mapping)}

    @classmethod
    def preset(cls, name: str, **changes: Any) -> Self:
        """The `thesis` or `tuned` settings, with any changes."""
        return cls(**choose(PRESETS, name, "preset")).replace(**changes)

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        known = [field.name for field in dataclasses.fields(self)]
        if unknown := sorted(set(changes) - set(known)):
            raise InputError(f"no setting is named {unknown[0]!r}; choose from {', '.join(known)}")
        return dataclasses.replace(self, **changes)


def check_units(units: Any) -> Units:
    """`auto`, a unit's name, or the number of mm in a unit that has none."""
    if isinstance(units, str) and units in ("auto", *MM_PER_UNIT):
        return units
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(units, bool) and 1e-9 < (mm := float(units)) < 1e9:
            return next((name for name, size in MM_PER_UNIT.items() if size == mm), mm)
    raise InputError(
        f"units must be one of auto, {', '.join(MM_PER_UNIT)}, or the mm in a unit; got {units!r}"
    )


def name_of(choice: object) -> str:
    """A name, or that of a function or of an object's class. Never a `repr`, which holds data."""
    return choice if isinstance(choice, str) else getattr(choice, "__name__", type(choice).__name__)


def candidate_scales(units: Units) -> list[float]:
    """The mm per unit to try for a scan. Inches are too close to cm to be guessed."""
    tried = ("mm", "cm", "m") if units == "auto" else (units,)
    return [MM_PER_UNIT[unit] if isinstance(unit, str) else unit for unit in tried]


def unit_names(units: Units) -> str:
    """The same, for a message."""
    if isinstance(units, str):
        return "mm or cm or m" if units == "auto" else units
    return f"units of {units:g} mm"
