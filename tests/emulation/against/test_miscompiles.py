"""Kernels that Triton gets wrong, with no assertion on their results."""

import json

import numpy as np
import pytest
import triton
import triton.language as tl

import layoutfuzz
from layoutfuzz.compiler.builds import locate
from tests.support import command
from tests.support.planted import make_planted_build

ON_3_9 = pytest.mark.skipif(triton.__version__ != "3.9.0", reason="these are bugs of Triton 3.9.0")


@triton.jit
def pell(out, count):
    last = tl.load(out)
    this = last
    for _ in range(count):
        following = 2 * this + last
        last = this
        this = following
    tl.store(out, this)


@triton.jit
def scaled_by_sums(rows, out, count):
    at = tl.arange(0, 32)
    result = tl.full([32], 1.0, tl.float32)
    for step in range(count):
        result *= tl.sum(tl.load(rows + (step * 32 + at[:, None]) * 128 + tl.arange(0, 128)[None, :]), 1)
    tl.store(out + at, result)


@triton.jit
def buckets(out, start):
    at = tl.arange(0, 1024)
    tl.store(out + at, (at + start) // 8)


@triton.jit
def half_sum(x, out):
    tl.store(out, tl.sum(tl.load(x + tl.arange(0, 32))))


@triton.jit
def overrun(x):
    tl.store(x + tl.arange(0, 8), 1)


@ON_3_9
def test_a_wrong_integer_is_named_and_leaves_a_script(against):
    with against() as tally:
        pell[(1,)](np.ones(1, np.int32), 3)
        pell[(1,)](np.ones(1, np.int32), 0)
    (alarm,) = tally.alarms.values()
    assert (alarm.kind, alarm.passes, alarm.triton) == ("wrong-result", [], "3.9.0")
    assert "and should be 17; 1 element wrong" in alarm.detail
    assert tally.rows["pell"].launches == {"differs": 1, "same": 1}
    done = command.script(alarm.script)
    assert (done.returncode, "should be 17" in done.stdout) == (1, True), done.stdout + done.stderr


@ON_3_9
@pytest.mark.slow
def test_a_wrong_float_is_blamed_on_its_pass(against):
    rows = np.random.default_rng(0).uniform(size=(2, 32, 128)).astype(np.float32)
    with against() as tally:
        scaled_by_sums[(1,)](rows, np.zeros(32, np.float32), 2)
    assert "tritongpu-optimize-thread-locality" in tally.alarms["scaled_by_sums", "wrong-result", False].passes


@ON_3_9
def test_a_suppressed_difference_is_listed_and_fails_nothing(against):
    with against(suppress=("buck*:wrong-result",)) as tally:
        buckets[(1,)](np.zeros((4, 256), np.int32), -512)
    (alarm,) = tally.alarms.values()
    assert alarm.detail.startswith("out[0, 1] is -64, and should be -63")
    assert (tally.has_failed, alarm.script) == (False, None)


@triton.jit
def pell_through_a_table(table, count):
    pell(tl.load(table).to(tl.pointer_type(tl.int32)), count)


@ON_3_9
def test_memory_behind_a_table_of_pointers_is_compared(against):
    out = np.ones(1, np.int32)
    with against() as tally:
        for count in (0, 3):
            pell_through_a_table[(1,)](np.array([out.ctypes.data]), count)
    (alarm,) = tally.alarms.values()
    assert tally.rows[alarm.kernel].launches == {"differs": 1, "same": 1}
    assert "an array of int32 with shape [1]" in alarm.detail and "should be 17" in alarm.detail


@triton.jit
def racing_pell(out, last, count):
    tl.store(last, tl.program_id(0))
    pell(out + tl.program_id(0), count)


@ON_3_9
def test_a_suppressed_race_hides_no_wrong_result(against):
    with against(suppress=("racing_pell:race",)) as tally:
        racing_pell[(2,)](np.ones(2, np.int32), np.zeros(1, np.int32), 3)
    assert list(tally.alarms) == [("racing_pell", "race", True), ("racing_pell", "wrong-result", False)]


def test_a_kernel_that_faults_on_both_sides_is_left_to_its_program(against):
    with against() as tally, pytest.raises(layoutfuzz.KernelFault):
        overrun[(1,)](np.zeros(7, np.int32))
    assert (tally.rows["overrun"].verdict, tally.alarms) == ("faults", {})


@pytest.mark.slow
@pytest.mark.sweep
def test_the_build_that_the_interpreter_disagrees_with_is_the_suspect(against, tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTED", "shuffle")
    x = np.random.default_rng(0).normal(size=32).astype(np.float16)
    with against(other=make_planted_build(tmp_path)) as tally:
        half_sum[(1,)](x, np.zeros(1, np.float16), num_warps=1)
    (alarm,) = tally.alarms.values()
    assert "+" in alarm.triton
    assert alarm.notes == [f"the expected value is that of Triton {triton.__version__}, and the interpreter agrees"]


FLATTENED = """
import numpy as np
import triton
import triton.language as tl

@triton.jit
def visits(out, outer, begin, end):
    seen = 0
    for _ in tl.range(outer, flatten=True):
        for _ in range(begin, end):
            seen += 1
    tl.store(out, seen)

@triton.jit
def newer(out):
    tl.atomic_store(out, 1)

visits[(1,)](np.zeros(1, np.int32), 2, 5, 3)
newer[(1,)](np.zeros(1, np.int32))
"""


@ON_3_9
@pytest.mark.slow
def test_a_move_between_releases(tmp_path):
    locate("3.8.0", print)
    (tmp_path / "app.py").write_text(FLATTENED)
    options = ["--target", "sm90", "--triton", "3.8.0", "--against", "3.9.0", "--json", "out.json"]
    status, out = command.emulate(tmp_path, *options, "app.py")
    report = json.loads((tmp_path / "out.json").read_text())
    assert (status, report["triton"], report["against"]) == (1, "3.8.0", "3.9.0")
    assert {row["name"]: row["verdict"] for row in report["kernels"]} == {
        "visits": "differs",
        "newer": "no longer compiles",
    }
    assert "tritongpu-fuse-nested-loops" in report["alarms"][0]["passes"]
    assert "Compared 1 of 2 launches: Triton 3.8.0 against Triton 3.9.0" in out
    assert command.script(tmp_path / report["alarms"][0]["script"]).returncode == 0  # on the release that is right
