"""From a data set to results: the cached parallel run, `evaluate`, `Results` and its report."""

import lazy_loader

# The stub lists the names. Encoding a data set need not wait for pandas and scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
