"""Fixtures for all tests, and the markers that part the quick tests from the heavy ones."""

import shutil
from fnmatch import fnmatchcase
from importlib.util import find_spec

import pytest

HEAVY = ("torch", "browser", "slow")
# Besides the markers that tests carry themselves.
MARKER_OF_TESTS = {
    "tests/baselines/*": "torch",
    "*::test_in_a_data_loader*": "torch",
    "tests/export/test_huggingface.py::*": "slow",
    "tests/export/test_arrays.py::test_a_forest_*": "slow",
    "tests/flows/test_serve.py::*": "slow",
}
MARKER_OF_FIXTURES = {"chromium": "browser", "hf": "slow", "server": "slow"}
HAS_TORCH = find_spec("torch") is not None


class NeedsTorch(pytest.Module):
    """A file that cannot be imported without PyTorch. It stands as one skipped test."""

    def collect(self):
        return [pytest.Function.from_parent(self, name="all", callobj=lambda: None)]

    def _getobj(self):
        return None


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.parent.name == "baselines" and not HAS_TORCH:
        return NeedsTorch.from_parent(parent, path=module_path)
    return None


def pytest_itemcollected(item):
    for pattern, marker in MARKER_OF_TESTS.items():
        if fnmatchcase(item.nodeid, pattern):
            item.add_marker(marker)
    for fixture, marker in MARKER_OF_FIXTURES.items():
        if fixture in item.fixturenames:
            item.add_marker(marker)
    if item.get_closest_marker("torch") and not HAS_TORCH:
        item.add_marker(pytest.mark.skip(reason="needs PyTorch"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """A quick test that skips for want of a package would run in neither step of CI."""
    report = yield
    is_quick = not any(item.get_closest_marker(marker) for marker in HEAVY)
    if is_quick and report.skipped and "could not import" in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"{report.longrepr[-1]}. Mark the test `slow`, or add to the `test` extra"
    return report


@pytest.fixture(scope="session")
def chromium():
    """The path of a browser for Playwright to drive."""
    pytest.importorskip("playwright")
    path = shutil.which("chromium") or shutil.which("google-chrome")
    return path or pytest.skip("needs Chromium on the PATH")


@pytest.fixture(scope="session", autouse=True)
def cache_of_the_tests(tmp_path_factory):
    """Or scheduled runs would fill the user's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PM_INGEST_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    return tmp_path / "source"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "dataset"
