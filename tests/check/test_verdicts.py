from dataclasses import replace

import numpy as np
import pytest

from layoutfuzz.check.launches import initial_memory
from layoutfuzz.check.verdicts import WRONG_OUTPUT, judge, reconcile
from layoutfuzz.elements import Element
from layoutfuzz.engines.runs import Run
from layoutfuzz.layouts import Blocked, Swizzled
from layoutfuzz.ops import Allocate, Convert, Inspect, Store
from layoutfuzz.outcome import Failure, Kind
from tests.support.cases import blocked, case, load

PAIRS = Blocked((2,), (32,), (2,), (0,))


def judged(program, spoil, shared=None):
    """What is said of a run that is right but for what `spoil` does to its memory."""
    (values,) = program.rounds
    memory = {name: data.copy().view(np.int32) for name, data in initial_memory(values).items()}
    for name, expected in values.expected.items():
        memory[name][:] = expected.ravel()
    spoil(memory)
    run = Run({name: data.view(np.uint8) for name, data in memory.items()}, shared=shared)
    return judge("emulator", [values], [run], {})


def conversion(size, copies=False):
    return case(load("x0", (size,), layout=blocked(1, 2)), Convert("x1", "x0", PAIRS), Store("x1", copies), warps=2)


def test_right_outputs_pass():
    assert judged(conversion(128), lambda memory: None) is None


def test_a_wrong_value_names_its_holder_and_its_origin():
    failure = judged(conversion(128), lambda memory: memory["out_x1"].put([71, 90], memory["in_x0"][3]))
    assert failure.detail.startswith("2 of 128 elements wrong; first out_x1[71] (register 1, lane 3, warp 1)")
    assert failure.detail.endswith("that is the value of in_x0[3]")
    assert [step.tag for step in failure.steps] == ["convert"]


def test_a_wrong_copy_names_the_warp_that_holds_it():
    failure = judged(conversion(64, copies=True), lambda memory: memory["out_x1"].put(64 + 5, -0x5A5A5A5B))
    assert "1 of 128 copies wrong; first out_x1[5] (register 1, lane 2, warp 1)" in failure.detail
    assert failure.detail.endswith("it was never written")


def test_a_changed_input_fails():
    assert "changed its input" in judged(conversion(128), lambda memory: memory["in_x0"].put(0, 0)).detail


def test_bytes_must_lie_where_the_layout_says():
    program = case(
        load("x0", (2, 2)), Allocate("s0", Element.I32, (2, 2), Swizzled(1, 1, 2, (1, 0)), "x0"), Inspect("s0")
    )
    a, b, c, d = program.rounds[0].inputs["in_x0"].ravel()
    right, unswizzled = (np.array([row], np.int32).view(np.uint8) for row in ([0, a, b, d, c], [0, a, b, c, d]))
    assert judged(program, lambda memory: None, right) is None
    assert "2 of 4 elements misplaced" in judged(program, lambda memory: None, unswizzled).detail


EMULATED = Failure(Kind.WRONG_RESULT, WRONG_OUTPUT, "", ("emulator",))
REAL = replace(EMULATED, engines=("gpu",))
RACE = Failure(Kind.RACE, "no barrier", "", ("emulator",))


@pytest.mark.parametrize(
    ("emulated", "real", "repeatable", "alike", "kind", "engines"),
    [
        (EMULATED, REAL, True, True, "wrong-result", 2),
        (EMULATED, REAL, True, False, "disagreement", 2),
        (EMULATED, REAL, False, False, "wrong-result", 2),
        (None, REAL, True, False, "disagreement", 2),
        (EMULATED, None, True, False, "disagreement", 2),
        (RACE, None, False, True, "race", 1),
        (RACE, REAL, False, False, "race", 2),
    ],
)
def test_two_engines_give_one_failure(emulated, real, repeatable, alike, kind, engines):
    failure = reconcile(emulated, real, repeatable, alike)
    assert (failure.kind, len(failure.engines)) == (kind, engines)
