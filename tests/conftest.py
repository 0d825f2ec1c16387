"""Settings and fixtures for every test."""

import os
import tempfile

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

# Hypothesis keeps caches even with no database. The variable reaches the processes that tests start, too.
_storage = tempfile.TemporaryDirectory(prefix="layoutfuzz-hypothesis-")
os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = _storage.name

settings.register_profile(
    "quick", max_examples=40, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_unconfigure():
    _storage.cleanup()


@pytest.fixture(scope="session")
def bench():
    """The installed Triton in a real compiler worker, and the emulator: `bench.check(case)` gives the outcome."""
    from tests.support.bench import Bench

    with Bench() as started:
        yield started


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """A folder for `--triton`, whose faults the variable PLANTED switches on."""
    from tests.support.planted import make_planted_build

    return make_planted_build(tmp_path_factory.mktemp("planted"))
