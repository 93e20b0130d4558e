"""Several classifiers on the same coefficients, with each kind of feature made only once."""

from collections.abc import Iterable, Iterator
from typing import Any

from numpy.typing import NDArray
from sklearn.base import clone

from shface.errors import choose
from shface.matching.distance import DistanceMatcher
from shface.matching.features import FEATURES
from shface.matching.lda import LdaMatcher
from shface.matching.svm import SvmMatcher


def with_features(
    classifiers: Iterable[tuple[Any, Any]], values: NDArray
) -> Iterator[tuple[Any, Any, NDArray]]:
    """Each key, with a classifier and rows that give `run_trial` the same result, but sooner.

    Those that read the `values` themselves come first, so that this can then let go of them.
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
    kinds = {kind for kind, _ in later.values()}
    made = {kind: choose(FEATURES, kind, "features")(values) for kind in kinds}
    del values
    while later:
        kind, classifier = later.pop(key := next(iter(later)))
        yield key, classifier, made[kind]
