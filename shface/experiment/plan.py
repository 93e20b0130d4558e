"""What `evaluate` was asked for, checked and spelt out before any scan is read."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from shface.datasets.dataset import Dataset
from shface.errors import InputError
from shface.evaluation import ROLES
from shface.evaluation.protocols import Split, split, split_by_role, supported
from shface.experiment.batch import Task
from shface.experiment.encoding import Encoder, depth_task, vector_task
from shface.matching.methods import THESIS, Method, make_matcher, method
from shface.settings import PRESETS, Settings, name_of

# These name arrays of their own in scores.npz.
RESERVED_NAMES = ("probes", "people", "mates", "strangers")
OWN_CLASSIFIER = Method("", reads="vectors")


@dataclass(frozen=True)
class Entry:
    """One `method` on one kind of features: the `encoder` that is named `settings`.

    `classifier` is the name of one of the package's methods, or the user's estimator.
    """

    settings: str
    encoder: Encoder
    method: str
    classifier: Any

    @property
    def needs(self) -> Method:
        return method(self.classifier) if isinstance(self.classifier, str) else OWN_CLASSIFIER

    @property
    def full_name(self) -> str:
        is_its_own = self.method in (self.settings, self.settings.partition(" ")[0])
        return self.settings if is_its_own else f"{self.method} on {self.settings}"

    @property
    def origin(self) -> dict[str, Any]:
        """The cells that say what made a row of results. What had no bearing on it is empty."""
        if not isinstance(self.encoder, Settings):
            preset, lmax, features = "", None, "own function"
        elif self.needs.reads == "depth":
            preset, lmax, features = _preset(self.encoder), None, "depth images"
        else:
            preset, lmax, features = _preset(self.encoder), self.encoder.lmax, "coefficients"
        return {"settings": self.settings, "preset": preset, "lmax": lmax, "features": features}

    @property
    def reading(self) -> tuple[str, str]:
        """Equal for entries that read the same rows."""
        return self.settings, self.origin["features"]

    @property
    def task(self) -> Task:
        """What makes those rows."""
        if isinstance(self.encoder, Settings) and self.needs.reads == "depth":
            return depth_task(self.encoder)
        return vector_task(self.encoder)

    def unfitted(self) -> Any:
        """A fresh estimator, so that nothing that was fitted elsewhere comes along."""
        if isinstance(self.classifier, str):
            return make_matcher(
                self.classifier, **({"seen": True} if self.needs.reads == "residual" else {})
            )
        fresh = clone(self.classifier)
        # An SVC set to score pairs of people would not give a score per person.
        shapes = [key for key in fresh.get_params() if key.endswith("decision_function_shape")]
        return fresh.set_params(**dict.fromkeys(shapes, "ovr"))


def plan_entries(settings: Any, methods: Any) -> dict[str, Entry]:
    """Each method on each of the settings that it can read, by the name of its trials."""
    encoders = {name: _encoder(each) for name, each in _named(settings, _label, "settings").items()}
    chosen = _named(methods, name_of, "methods") if methods else {}
    entries: list[Entry] = []
    obstacles: dict[tuple[str, str], str] = {}
    for label, encoder in encoders.items():
        for name, classifier in (chosen or {name: name for name in _defaults(encoder)}).items():
            entry = Entry(label, encoder, name, classifier)
            if obstacle := _obstacle(entry):
                obstacles |= {("method", name): obstacle, ("settings", label): obstacle}
            else:
                entries.append(entry)
    for (kind, name), obstacle in obstacles.items():
        if all(getattr(entry, kind) != name for entry in entries):
            raise InputError(obstacle)
    named = {entry.full_name if len(encoders) > 1 else entry.method: entry for entry in entries}
    if len(named) < len(entries) or not named.keys().isdisjoint(RESERVED_NAMES):
        raise InputError(f"names must differ from each other, and from {', '.join(RESERVED_NAMES)}")
    return named


def plan_splits(dataset: Dataset, protocols: Iterable[str] | str | None) -> dict[str, Split]:
    """The data's own split if it has roles; else the protocols named, or all that it allows."""
    names = [protocols] if isinstance(protocols, str) else list(protocols or [])
    subjects = dataset.subjects
    if not dataset.has_roles:
        return {name: split(subjects, name) for name in names or supported(subjects) or ["T1"]}
    if set(names) - {ROLES}:
        raise InputError(
            f"the data's role column sets the split, and {names[0]} would ignore it; "
            "leave out `protocols`, or rename that column"
        )
    roles = [role.lower() for role in dataset.column("role")]
    for record, role in zip(dataset.records, roles, strict=True):
        if role not in ("gallery", "probe"):
            raise InputError(
                f"{record.path}: its role must be gallery or probe; got {role!r}. "
                "Rename the column if it means something else"
            )
    return {ROLES: split_by_role(subjects, [role == "gallery" for role in roles])}


def plan_trials(
    splits: Mapping[str, Split], entries: Mapping[str, Entry], warn: bool
) -> list[tuple[str, str]]:
    """The (protocol, name) pairs that have enough gallery scans per person."""
    pairs = [
        (protocol, name)
        for protocol, parts in splits.items()
        for name, entry in entries.items()
        if np.bincount(parts.owners).max() >= entry.needs.gallery_scans
    ]
    ran = {entries[name].method for _, name in pairs}
    if left := [*dict.fromkeys(e.method for e in entries.values() if e.method not in ran)]:
        problem = (
            f"{', '.join(left)} needs two gallery scans per person, and {', '.join(splits)} has one"
        )
        if not pairs:
            raise InputError(f"{problem}; choose another method, or enrol more scans, as T2 does")
        if warn:
            warnings.warn(f"{problem}, so it is left out", stacklevel=3)
    return pairs


def _named(given: Any, name: Any, what: str) -> dict[str, Any]:
    """One thing, several, or a dict of them, as a dict."""
    if isinstance(given, Mapping):
        named = {str(key): value for key, value in given.items()}
    else:
        is_one = isinstance(given, str) or hasattr(given, "fit") or not isinstance(given, Iterable)
        several = [given] if is_one else list(given)
        named = {name(each): each for each in several}
        if any(named[name(each)] != each for each in several):
            raise InputError(f"two of the {what} have one name; give a dict that names each")
    if not named:
        raise InputError(f"no {what} were given; give at least one")
    return named


def _encoder(given: Any) -> Encoder:
    if isinstance(given, str):
        return Settings.preset(given)
    if not (isinstance(given, Settings) or callable(given)):
        raise InputError(f"expected Settings, or a function of a scan; got {type(given).__name__}")
    return given


def _preset(settings: Settings) -> str:
    return "tuned" if settings.is_tuned else "thesis"


def _label(given: Any) -> str:
    """A function's name, or a preset's with each change to it."""
    if not isinstance(given, Settings):
        return name_of(given)
    usual = Settings.preset(_preset(given)).to_dict()
    changes = [f"{key}={value}" for key, value in given.to_dict().items() if value != usual[key]]
    return " ".join([_preset(given), *changes])


def _defaults(encoder: Encoder) -> list[str]:
    if not isinstance(encoder, Settings):
        return ["nearest"]
    return ["tuned"] if encoder.is_tuned else list(THESIS)


def _obstacle(entry: Entry) -> str:
    """Why this method cannot read these features, if it cannot."""
    classifier, encoder, reads = entry.classifier, entry.encoder, entry.needs.reads
    if not isinstance(classifier, str) and not _is_classifier(classifier):
        raise InputError(f"{entry.method}: give a method's name, or a scikit-learn classifier")
    is_tuned = isinstance(encoder, Settings) and encoder.is_tuned
    if reads == "residual" and not is_tuned:
        return f"the method {classifier} cannot read {entry.settings}; use the tuned preset"
    if reads == "residual" and entry.origin["lmax"] > (highest := PRESETS["tuned"]["lmax"]):
        raise InputError(
            f"the method {classifier} reads degrees up to {highest}, and would ignore the rest; "
            f"choose `lmax` of {highest} or less, or another method"
        )
    if reads != "vectors" and not isinstance(encoder, Settings):
        return (
            f"the method {classifier} reads {reads}, not the vectors of {entry.settings}; to "
            f"apply it to them all the same, pass make_matcher({classifier!r})"
        )
    return ""


def _is_classifier(given: Any) -> bool:
    return (
        hasattr(given, "__sklearn_tags__") and not isinstance(given, type) and is_classifier(given)
    )
