"""How a gallery's faces were encoded, and the proof that they still are."""

import hashlib
import io
import json
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from shface import __version__
from shface.errors import InputError
from shface.facemodel.fitted import fitted
from shface.facemodel.template import Template, builtin_template
from shface.matching.metric import Metric, builtin_metric
from shface.pipeline import encode
from shface.scan import Scan
from shface.settings import Settings

# Rounding on another processor moves an embedding by far less than this share of its length.
ROUNDING = 0.01
# Coarse points pack small. A round step would put them on the edges of cells, where rounding tells.
WITNESS_STEP_MM = 0.7071


class Sample(NamedTuple):
    """A scan's coefficients, and a hash of its points that recognises it in any file."""

    coefficients: NDArray
    digest: str


def sample(scan: Scan, settings: Settings, template: Template) -> Sample:
    """Encode a scan for a gallery."""
    face = fitted(scan, settings.units, template)
    points = np.nan_to_num(face.view.xyz.astype("<f4", order="C"), copy=False, nan=np.inf)
    coefficients = encode(face, settings).values.astype("<f4")
    return Sample(coefficients, hashlib.sha256(points.data).hexdigest())


@dataclass(frozen=True, eq=False)
class Encoding:
    """All that turns a scan into an embedding, but the code."""

    settings: Settings
    template: Template
    metric: Metric

    @classmethod
    def from_parts(cls, parts: dict[str, bytes]) -> Self:
        """A stored encoding, if today's code still gives its witness the stored embedding."""
        try:
            encoding = cls(
                stored_settings(parts),
                Template.from_bytes(parts["template"]),
                Metric.from_bytes(parts["metric"]),
            )
            witness = np.load(io.BytesIO(parts["witness"]), allow_pickle=False)
            holds = is_same(witness["embedding"], encoding._embed_scan(Scan(witness["xyz"])))
        except Exception as error:  # damaged or unfamiliar parts fail in any way at all
            raise _refusal(parts) from error
        if not holds:
            raise _refusal(parts)
        return encoding

    def embed(self, coefficients: NDArray) -> NDArray:
        """The vector that is stored and compared."""
        return self.metric.embed(coefficients[None])[0].astype("<f4")

    def _embed_scan(self, scan: Scan) -> NDArray:
        return self.embed(sample(scan, self.settings, self.template).coefficients)


def is_same(stored: NDArray, fresh: NDArray) -> bool:
    """Whether two embeddings differ by rounding alone."""
    return bool(np.linalg.norm(fresh - stored) <= ROUNDING * np.linalg.norm(stored))


def stored_settings(parts: dict[str, bytes]) -> Settings:
    """The settings among a gallery's parts."""
    return Settings().replace(**json.loads(parts["settings"]))


def new_parts() -> dict[str, bytes]:
    """Today's encoding, to be stored. Its witness is a simulated scan, with its embedding."""
    from shface.datasets.simulated import cohort

    encoding = Encoding(Settings.preset("tuned"), builtin_template(), builtin_metric())
    steps = np.floor(cohort(people=1).records[0].load().xyz[::3, ::3] / WITNESS_STEP_MM)
    xyz = ((steps + 0.5) * WITNESS_STEP_MM).astype(np.float32)
    witness = io.BytesIO()
    np.savez_compressed(witness, xyz=xyz, embedding=encoding._embed_scan(Scan(xyz)))
    return {
        "release": __version__.encode(),
        "settings": json.dumps(encoding.settings.to_dict()).encode(),
        "template": encoding.template.to_bytes(),
        "metric": encoding.metric.to_bytes(),
        "witness": witness.getvalue(),
    }


def _refusal(parts: dict[str, bytes]) -> InputError:
    release = parts.get("release", b"unknown").decode(errors="replace")
    return InputError(
        f"shface {__version__} would encode faces differently from those enrolled, or the gallery "
        f"is damaged; use the release that made it ({release}), or enrol again"
    )
