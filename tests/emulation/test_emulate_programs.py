"""Whole programs on the emulator: `layoutfuzz emulate` and `pytest --emulate`."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from layoutfuzz.compiler.builds import locate
from layoutfuzz.store import corpus
from tests.support.command import COMMAND, ROOT, environment, layoutfuzz

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="torch is not installed")
KERNEL = """
import numpy as np
import triton
import triton.language as tl

@triton.jit
def run(y, TEXT: tl.constexpr):
    at = tl.arange(0, 128)
    tl.store(y + at, tl.inline_asm_elementwise(TEXT, "=r,r", [at], tl.int32, is_pure=False, pack=1))

def launch(text, count=128):
    y = np.zeros(count, np.int32)
    run[(1,)](y, text)
    return y
"""
DOUBLE = '"add.s32 $0, $1, $1;"'


def python(folder, *arguments, **variables):
    variables.setdefault("PYTHONPATH", os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])))
    return subprocess.run(arguments, cwd=folder, env=environment(**variables), capture_output=True, text=True)


def emulate(folder, lines, *arguments):
    (folder / "kernels.py").write_text(KERNEL)
    (folder / "a script.py").write_text(f"import sys\nfrom kernels import launch\n{lines}\n")
    return python(ROOT, *COMMAND, "emulate", "--target", "sm90", folder / "a script.py", *arguments)


def run_pytest(folder, *arguments, **variables):
    plugin = ("-p", "layoutfuzz.pytest_plugin", "-p", "no:cacheprovider")
    return python(
        folder, sys.executable, "-m", "pytest", *plugin, *arguments, PYTEST_DISABLE_PLUGIN_AUTOLOAD=1, **variables
    )


def test_a_script_gets_its_arguments_and_gives_its_status(tmp_path):
    done = emulate(tmp_path, f"print(__name__, sys.argv[1:])\nsys.exit(int(launch({DOUBLE})[21]))", "--target", "-h")
    assert (done.returncode, done.stdout) == (42, "__main__ ['--target', '-h']\n"), done.stderr


def test_a_script_that_launches_no_kernel_is_no_pass(tmp_path):
    done = emulate(tmp_path, "sys.exit(0)")
    assert (done.returncode, "launched no kernel" in done.stderr) == (3, True)


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        pytest.param(f"launch({DOUBLE}, count=100)", 1, "out-of-bounds access", marks=pytest.mark.slow),
        ('launch("fns.b32 $0, $1, $1, $1;")', 3, "Unsupported: the PTX instruction fns.b32"),
    ],
)
def test_an_uncaught_error_is_shown_from_the_script_on(tmp_path, line, status, said):
    done = emulate(tmp_path, line)
    assert done.returncode == status
    assert said in done.stderr
    assert "a script.py" in done.stderr.partition("Traceback")[2].splitlines()[1]


def test_bad_usage_gets_one_line(tmp_path):
    layoutfuzz(tmp_path, "emulate", "--target", "sm90", "absent.py").assert_one_line(2, "absent.py")
    layoutfuzz(tmp_path, "emulate", "--target", "sm91", __file__).assert_one_line(2, "did you mean sm90")
    done = run_pytest(tmp_path, "--emulate", "sm91")
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert done.stderr.startswith("ERROR: --emulate: unknown target 'sm91'; did you mean sm90")


def test_without_its_option_the_plugin_loads_nothing(tmp_path):
    heavy = "{'numpy', 'torch', 'triton'}"
    (tmp_path / "test_it.py").write_text(f"import sys\ndef test_it(): assert not {heavy} & set(sys.modules)")
    done = run_pytest(tmp_path)
    assert done.returncode == 0, done.stdout
    assert "layoutfuzz:" not in done.stdout


@pytest.mark.torch
def test_the_plugin_starts_before_a_conftest_and_fails_a_test_that_faults(tmp_path):
    asks = "import triton\nassert triton.runtime.driver.active.get_current_target().arch == 80\n"
    if find_spec("torch"):
        asks += "from triton._internal_testing import *\nassert is_ampere_or_newer() and not is_hopper_or_newer()\n"
    (tmp_path / "conftest.py").write_text(asks)
    tests = f"def test_right(): assert launch({DOUBLE})[4] == 8\ndef test_short(): launch({DOUBLE}, 100)\n"
    (tmp_path / "test_it.py").write_text(KERNEL + tests)
    done = run_pytest(tmp_path, "--emulate", "a100")
    for said in ("the emulator of sm80", "out-of-bounds access", "FAILED test_it.py::test_short", "1 failed, 1 passed"):
        assert said in done.stdout, done.stdout + done.stderr


MARKED = """
import pytest
import layoutfuzz

@triton.jit
def buckets(y, start):
    tl.store(y + tl.arange(0, 1024), (tl.arange(0, 1024) + start) // 8)

def test_right(): buckets[(1,)](np.zeros(1024, np.int32), 512)
def test_wrong(): buckets[(1,)](np.zeros(1024, np.int32), -512)
@pytest.mark.xfail(raises=layoutfuzz.KernelFault, strict=True)
def test_expected(): test_wrong()
@pytest.mark.emulate_suppress("buckets:wrong-result")
def test_marked(): test_wrong()
def test_in_the_file(): launch("mov.b32 $0, $1;", 100)
"""


@pytest.mark.slow
@pytest.mark.parametrize("workers", [(), pytest.param(("-p", "xdist", "-n", "2"), marks=pytest.mark.sweep)])
def test_a_difference_fails_its_test_unless_a_mark_or_pyproject_says_otherwise(tmp_path, workers):
    (tmp_path / "pyproject.toml").write_text('[tool.layoutfuzz.emulate]\nsuppress = ["run:fault"]\n')
    (tmp_path / "test_it.py").write_text(KERNEL + MARKED)
    done = run_pytest(tmp_path, "--emulate", "sm90", "--emulate-against", "interpreter", *workers)
    table = "buckets         4  differs (3 differs, 1 same)"
    for said in ("FAILED test_it.py::test_wrong", "1 failed, 3 passed, 1 xfailed", table, "fault  run  suppressed"):
        assert said in done.stdout, done.stdout + done.stderr


@pytest.mark.slow
def test_a_run_that_compared_nothing_is_no_success(tmp_path):
    (tmp_path / "test_it.py").write_text(f"{KERNEL}\ndef test_it(): launch({DOUBLE})\ntest_it()")
    done = run_pytest(tmp_path, "--emulate", "sm90", "--emulate-against", "interpreter")
    assert (done.returncode, "nothing was checked" in done.stdout) == (3, True), done.stdout
    done = python(tmp_path, *COMMAND, "emulate", "--target", "sm90", "--against", "interpreter", "test_it.py")
    assert (done.returncode, "no launch was compared" in done.stderr) == (3, True), done.stderr


@pytest.mark.slow
@needs_torch
@pytest.mark.parametrize(
    ("name", "target", "status", "said"),
    [
        ("wrong-result-reduce-linear-564b2cf8", "gfx942", 1, "Items are not equal"),
        ("fault-shared-padded-4bd0ef54", "sm90", 1, "misaligned address"),
        ("disagreement-mma-dot-operand-8ded5c83", "sm90", 2, "only a real GPU shows this"),
    ],
)
def test_a_reproducer_takes_the_emulator_for_its_gpu_unless_that_would_hide_the_bug(name, target, status, said):
    (saved,) = corpus.load([corpus.shipped_folder() / name]).entries
    path = [locate(saved.entry.newest_failure.build, print), ROOT, *filter(None, [os.environ.get("PYTHONPATH")])]
    command = [*COMMAND, "emulate", "--target", target, saved.path / corpus.REPRO_FILE]
    done = python(ROOT, *command, PYTHONPATH=os.pathsep.join(map(str, path)))
    assert (done.returncode, said in done.stdout + done.stderr) == (status, True), done.stdout + done.stderr
