import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.books"]

# Seeded, and without deadlines, which the first call of a compiled function would miss.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share costly fixtures, so they stay in one process."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep every test, and every process it starts, away from the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHFACE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def outside_data():
    """The folder that holds `rap3df`, `meshes` and `ict-facekit`: see data/README.md."""
    if not os.environ.get("SHFACE_TEST_DATA"):
        pytest.skip("SHFACE_TEST_DATA does not name a folder of outside data")
    return Path(os.environ["SHFACE_TEST_DATA"]).resolve()
