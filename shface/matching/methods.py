"""The table of methods. It imports none of them, so that listing them is quick."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from shface.errors import choose


@dataclass(frozen=True)
class Method:
    """An estimator, as `module:Class` within `shface.matching`, and what it needs.

    `reads` is `vectors` (of any kind), `coefficients` (of any mapping), `residual` (coefficients
    of that mapping alone) or `depth` (images). A method that learns how one person varies needs
    2 `gallery_scans` each.
    """

    estimator: str
    parameters: dict[str, Any] = field(default_factory=dict)
    reads: str = "coefficients"
    gallery_scans: int = 1


THESIS = {
    "sht-euc": Method("distance:DistanceMatcher", reads="vectors"),
    "psd-euc": Method("distance:DistanceMatcher", {"features": "psd", "metric": "manhattan"}),
    "sht-maha": Method("distance:DistanceMatcher", {"whitening": "diagonal"}, reads="vectors"),
    "psd-maha": Method("distance:DistanceMatcher", {"features": "psd", "whitening": "diagonal"}),
    "sht-lda": Method("lda:LdaMatcher", gallery_scans=2),
    "psd-lda": Method("lda:LdaMatcher", {"features": "psd"}, gallery_scans=2),
    "sht-svm": Method("svm:SvmMatcher"),
    "psd-svm": Method("svm:SvmMatcher", {"features": "psd"}),
}
BASELINES = {
    "eigenface": Method("baselines:Eigenface", reads="depth"),
    "fisherface": Method("baselines:Fisherface", reads="depth", gallery_scans=2),
    "ica": Method("baselines:Ica", reads="depth"),
    "nmf": Method("baselines:Nmf", reads="depth"),
    "kernel-pca": Method("baselines:Eigenface", {"kernel": "rbf"}, reads="depth"),
    "kernel-fisher": Method(
        "baselines:Fisherface", {"kernel": "rbf"}, reads="depth", gallery_scans=2
    ),
}
METHODS = {
    **THESIS,
    **BASELINES,
    "tuned": Method("tuned:TunedMatcher", reads="residual"),
    "nearest": Method("distance:DistanceMatcher", reads="vectors"),
}


def method(name: str) -> Method:
    """A row of the table."""
    return choose(METHODS, name, "method")


def make_matcher(name: str, **changes: Any) -> Any:
    """A method's scikit-learn estimator, unfitted, with any of its parameters changed."""
    row = method(name)
    return resolve_name(f"shface.matching.{row.estimator}")(**row.parameters | changes)
