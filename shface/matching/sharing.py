"""Several classifiers on the same coefficients, with each kind of feature made only once."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from shface.errors import choose
from shface.matching.distance import DistanceMatcher
from shface.matching.features import FEATURES
from shface.matching.lda import LdaMatcher
from shface.matching.svm import SvmMatcher

BLOCK_ROWS = 1000


def with_features(
    classifiers: Iterable[tuple[Any, Any]], values: NDArray, use_up: bool = False
) -> Iterator[tuple[Any, Any, NDArray]]:
    """Each key, with a classifier and rows that give `run_trial` the same result, but sooner.

    Those that read the `values` themselves come first. With `use_up`, the values, of which there
    must be no view, are then emptied as the features are made.
    """
    later = {}
    for key, classifier in classifiers:
        kind = "sht"
        if type(classifier) in (DistanceMatcher, LdaMatcher, SvmMatcher):
            kind, classifier = classifier.features, clone(classifier).set_params(features="sht")
            classifier._copy = False  # a trial hands it copies
        if kind == "sht":
            yield key, classifier, values
        else:
            later[key] = kind, classifier
    classifier = None  # a fitted one holds its gallery
    made = _features({kind for kind, _ in later.values()}, values, use_up)
    while later:
        kind, classifier = later.pop(key := next(iter(later)))
        yield key, classifier, made[kind]


def _features(kinds: set[str], values: NDArray, use_up: bool) -> dict[str, NDArray]:
    extracts = {kind: choose(FEATURES, kind, "features") for kind in kinds}
    if not use_up:
        return {kind: extract(values) for kind, extract in extracts.items()}
    blocks: dict[str, list[NDArray]] = {kind: [] for kind in kinds}
    for start in reversed(range(0, len(values), BLOCK_ROWS)):
        for kind, extract in extracts.items():
            blocks[kind].insert(0, extract(values[start:]).copy())
        values.resize((start, values.shape[1]), refcheck=False)
    return {kind: np.concatenate(blocks.pop(kind)) for kind in kinds}
