"""Variations of seed cases."""

from collections import Counter
from functools import cache
from pathlib import Path

import pytest

from layoutfuzz.elements import Element
from layoutfuzz.importing.drafts import pair_case
from layoutfuzz.importing.harvest import Harvest
from layoutfuzz.layouts import NVMMA, Blocked, DotOperand, NVMMAShared, Swizzled
from layoutfuzz.ops import Load
from layoutfuzz.outcome import Verdict
from layoutfuzz.strategies.near import draw_near
from layoutfuzz.targets import TARGETS
from tests.support.drawing import Dice, sample_cases, share
from tests.support.ttgir import SAMPLE

SM90 = TARGETS["sm90"]
MMA, BLOCKED, SWIZZLED = (
    NVMMA((2, 0), (2, 1), (16, 8)),
    Blocked((1, 4), (4, 8), (2, 1), (1, 0)),
    Swizzled(8, 2, 4, (1, 0)),
)


@cache
def variations():
    found = Harvest()
    found.add_text(SAMPLE, Path("sample.ttgir"), SM90)
    return [draw_near(Dice(seed), SM90, [case for _, case in found.cases]) for seed in range(200)]


def layouts(case):
    return {step.layout for step in case.steps if hasattr(step, "layout")}


def test_most_keep_a_layout_of_the_users_and_all_else_varies():
    own, cases = {MMA, BLOCKED, SWIZZLED, DotOperand(0, MMA, 2), DotOperand(1, MMA, 2)}, variations()
    assert share(cases, lambda case: layouts(case) & own) >= 95
    assert share(cases, lambda case: layouts(case) - own) >= 50
    assert len({case.steps for case in cases}) >= 180
    assert len({case.steps[0].shape for case in cases}) >= 10
    assert len({case.steps[0].element for case in cases}) >= 10
    assert len({each for case in cases for each in layouts(case) if isinstance(each, Swizzled)}) >= 8
    assert {"convert", "shared", "reduce", "scan"} <= {name for case in cases for name in case.operations}


def test_a_large_seed_gives_cases_that_are_cheap_to_compile():
    seed = pair_case(NVMMA((3, 0), (4, 1), (16, 64, 16)), NVMMAShared(128, 16), (256, 256), Element.FP16, SM90)
    cases = [draw_near(Dice(index), SM90, [seed]) for index in range(25)]
    sizes = [case.scope.tensor(step.result).size for case in cases for step in case.steps if isinstance(step, Load)]
    assert max(sizes) <= 64 * 128


@pytest.mark.parametrize("target", ["sm90", "gfx942", "gfx1200"])
def test_any_case_can_be_a_seed(target):
    for index, seed in enumerate(sample_cases(30, target)):
        case = draw_near(Dice(index), TARGETS[target], [seed])
        case.check_target(TARGETS[target])
        assert all(values.expected for values in case.rounds)


@pytest.mark.slow
def test_triton_refuses_at_most_3_percent(bench):
    outcomes = [bench.check(case) for case in variations()[:70]]
    messages = Counter(outcome.message for outcome in outcomes if outcome.verdict is Verdict.REJECTED)
    assert messages.total() <= 2, messages
