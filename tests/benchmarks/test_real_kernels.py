"""`make real-kernels` on a checkout of our own making."""

import subprocess
import sys

import pytest

from benchmarks.real_kernels.results import Fate, read_results

TESTS = """
import numpy as np, pytest, triton, triton.language as tl

@triton.jit
def fill(x):
    tl.store(x + tl.arange(0, 8), 1)

@pytest.mark.parametrize("number", range(9))
def test_mostly_skipped(number):
    if number != 4:
        pytest.skip()
    fill[(1,)](np.zeros(8, np.int32))

def test_overrun():
    fill[(1,)](np.zeros(7, np.int32))

def test_wrong():
    fill[(1,)](x := np.zeros(8, np.int32))
    assert not x.any()

def test_spelling():
    compiled = fill[(1,)](np.zeros(8, np.int32))
    assert "an instruction of another release" in compiled.asm["llir"]

def test_no_launch():
    pass

def test_other_error():
    import a_library_that_is_missing

def test_endless():
    while True:
        pass
"""


def run_on(checkout, *options):
    for name, text in {
        "test/unit/language/test_core.py": TESTS,
        "triton/_internal_testing.py": "",
        "tutorials/a": "",
    }.items():
        (path := checkout / "python" / name).parent.mkdir(parents=True)
        path.write_text(text)
    command = [sys.executable, "-m", "benchmarks.real_kernels", checkout, "--out", checkout, *options]
    command += ["--suite", "core", "--target", "gfx942", "--each", "1", "--jobs", "1"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.sweep
def test_comparisons_are_counted(tmp_path):
    ran = run_on(tmp_path, "--against", "interpreter", "-k", "mostly_skipped")
    assert (ran.returncode, ran.stdout.split()[-2:]) == (0, ["1", "same"])


@pytest.mark.slow
@pytest.mark.sweep
def test_each_test_gets_its_fate(tmp_path):
    ran = run_on(tmp_path, "--seconds", "4")
    fates = {each.test.partition("::test_")[2]: each.fate for each in read_results(tmp_path / "results.jsonl")}
    assert fates == {
        "mostly_skipped[4]": Fate.RAN,
        "overrun": Fate.ALARM,
        "wrong": Fate.ALARM,
        "spelling": Fate.UNFIT,
        "no_launch": Fate.SKIPPED,
        "other_error": Fate.UNFIT,
        "endless": Fate.TIMED_OUT,
    }
    assert ran.returncode == 1
    assert "1 of 4 ran" in ran.stdout
