"""What the thesis's classifiers and the baselines share: the scikit-learn contract."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

FLOATS = (np.float64, np.float32)


class Matcher(ClassifierMixin, BaseEstimator, ABC):
    """A scikit-learn classifier that can also score each enrolled person, however few they are."""

    # Whether the rows that it is given must be left as they are.
    _copy = True

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Enrol scans: `X` has a row of coefficients or a depth image for each name in `y`."""
        rows, names = validate_data(self, _flat(X), y, dtype=FLOATS)
        with few_scans_each(), config_context(assume_finite=True, skip_parameter_validation=True):
            check_classification_targets(names)
            self.classes_, owners = np.unique(names, return_inverse=True)
            self.informed_ = len(self.classes_) > 1 and any((row != rows[0]).any() for row in rows)
            if self.informed_:
                self._learn(rows, owners)
        return self

    def similarity(self, X: ArrayLike) -> NDArray:
        """Scores of shape (probes, people), in the order of `classes_`. Higher is more alike.

        A gallery of one person, or of identical scans, gives nothing to learn: all scores tie.
        """
        check_is_fitted(self)
        rows = validate_data(self, _flat(X), dtype=FLOATS, reset=False)
        if not self.informed_:
            return np.zeros((len(rows), len(self.classes_)))
        with config_context(assume_finite=True):
            return self._compare(rows)

    def decision_function(self, X: ArrayLike) -> NDArray:
        """The `similarity` or, for two people, the second's lead, as scikit-learn requires."""
        scores = self.similarity(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray:
        """The best-scoring person for each probe."""
        best = self.similarity(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn's test classes differ by sign and place, which some features discard.
        tags.classifier_tags.poor_score = getattr(self, "features", None) != "sht"
        return tags

    @abstractmethod
    def _learn(self, rows: NDArray, owners: NDArray) -> None:
        """Fit to a gallery whose people are numbered from 0."""

    @abstractmethod
    def _compare(self, rows: NDArray) -> NDArray:
        """Score probes against every person."""


def similarity(classifier: Any, rows: NDArray) -> NDArray:
    """A score per row and class, from the most telling output that any fitted classifier has."""
    if isinstance(classifier, Pipeline):
        *steps, (_, last) = classifier.steps
        return similarity(last, classifier[:-1].transform(rows) if steps else rows)
    if isinstance(classifier, Matcher):
        return classifier.similarity(rows)
    if hasattr(classifier, "decision_function"):
        decisions = classifier.decision_function(rows)
        # Two classes share one score.
        return decisions if decisions.ndim == 2 else np.column_stack([-decisions, decisions])
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(rows)
    return 1.0 * (classifier.predict(rows)[:, None] == classifier.classes_)


@contextmanager
def few_scans_each() -> Iterator[None]:
    """Spare the reader scikit-learn's warning of many small classes, which every gallery has."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")
        yield


def _flat(scans: Any) -> Any:
    scans = np.asarray(scans) if isinstance(scans, list | tuple) else scans
    return scans.reshape(len(scans), -1) if getattr(scans, "ndim", 2) == 3 else scans
