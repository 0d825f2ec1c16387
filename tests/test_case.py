import pickle
from dataclasses import replace

import numpy as np
import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import AMDWMMA, Blocked, Slice
from layoutfuzz.ops import Barrier, Convert, Loop, Reduce, Store
from layoutfuzz.targets import TARGETS
from tests.support.cases import blocked, case, load, refused

STEPS = load("x", (64,)), Convert("y", "x", blocked(1, per_thread=2)), Loop(2, (Reduce(("z",), ("y",), 0), Store("z")))


def test_operations_leave_out_what_only_feeds_or_watches():
    assert case(*STEPS).operations == ("convert", "loop", "reduce")
    assert case(load("x", (4,)), Store("x")).operations == ("global",)


def test_it_crosses_a_process_boundary_without_its_data():
    program = case(*STEPS, seed=3, overflow_checks=True)
    before = pickle.dumps(program)
    assert program.scope.ports and program.traits
    assert pickle.dumps(program) == before
    assert pickle.loads(before) == program


def test_an_input_depends_on_the_seed_and_not_on_other_steps():
    def data(program):
        return program.rounds[0].inputs["in_x"]

    assert np.array_equal(data(case(*STEPS)), data(case(load("w", (8,)), STEPS[0])))
    assert not np.array_equal(data(case(*STEPS)), data(replace(case(*STEPS), seed=1)))


def test_two_inputs_of_one_type_differ():
    inputs = case(load("x", (8,)), load("y", (8,))).rounds[0].inputs
    assert not np.array_equal(inputs["in_x"], inputs["in_y"])


@pytest.mark.parametrize(
    ("steps", "options", "message"),
    [
        ([], {}, "steps is 0 long"),
        ([Barrier()] * 1000, {}, "steps is 1000 long"),
        (STEPS, {"warps": 64}, "num_warps is 64"),
        (STEPS, {"ctas": 3}, "num_ctas is 3"),
        (STEPS, {"seed": -1}, "seed is -1"),
        ([load("x", (512, 256))], {}, "the limit is 65536 elements"),
        ([load("x", (8192, 1))], {}, "8192 registers deep"),
        ([load("x", (4,)), load("x", (4,))], {}, "steps[1] defines x a second time"),
    ],
)
def test_limits_are_stated(steps, options, message):
    with refused(message):
        case(*steps, **options)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (case(load("x", (4,), layout=blocked(1, cga=((1,),))), ctas=2), "2 CTAs"),
        (case(load("x", (4,), Element.FP8E4NV)), "fp8e4nv, which sm80 lacks"),
        (case(load("x", (4,), layout=Blocked((1,), (64,), (1,), (0,)))), "64 lanes"),
        (
            case(load("x", (16,), layout=Slice(0, AMDWMMA(2, False, (1, 1), (16, 16, 16))))),
            "amd-wmma, which sm80 lacks",
        ),
    ],
)
def test_a_target_refuses_what_it_lacks(program, message):
    with refused(message):
        program.check_target(TARGETS["sm80"])
