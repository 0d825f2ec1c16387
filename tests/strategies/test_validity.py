"""Cases are valid by construction."""

from collections import Counter
from random import Random

import pytest

from layoutfuzz.outcome import Verdict
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.programs import choose_operations, draw_case
from layoutfuzz.targets import TARGETS
from tests.support.drawing import sample_cases

NVIDIA = [name for name, target in TARGETS.items() if target.backend == "cuda"]


@pytest.mark.parametrize("count", [80, pytest.param(500, marks=[pytest.mark.slow, pytest.mark.sweep])])
@pytest.mark.parametrize("target", NVIDIA)
def test_every_case_suits_its_target_and_has_an_exact_answer(target, count):
    for case in sample_cases(count, target):
        case.check_target(TARGETS[target])
        assert all(values.expected for values in case.rounds)


@pytest.mark.parametrize("operation", choose_operations(None, TARGETS["sm90"]))
def test_asking_for_an_operation_gives_it(operation):
    cases = sample_cases(20, operations=(operation,))
    assert sum(operation in case.operations for case in cases) >= 15


def test_ampere_gets_no_wgmma_layouts():
    def drawn(target):
        return any("version=(3, 0)" in repr(case) for case in sample_cases(80, target))

    assert drawn("sm90")
    assert not drawn("sm80")


@pytest.mark.slow
@pytest.mark.parametrize("target", ["sm90", pytest.param("sm100", marks=pytest.mark.sweep)])
def test_triton_refuses_at_most_3_percent(bench, target):
    """Between them, these targets have every operation of the others."""
    outcomes = [bench.check(case, target) for case in sample_cases(100, target)]
    messages = Counter(outcome.message for outcome in outcomes if outcome.verdict is Verdict.REJECTED)
    assert messages.total() <= 3, messages


class Greatest(Chooser):
    """Mostly takes the last option, which is the largest."""

    def __init__(self, seed):
        self._random = Random(seed)

    def below(self, count):
        return count - 1 if self._random.random() < 0.7 else self._random.randrange(count)


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_the_largest_choices_stay_within_the_limits(target):
    for operation in choose_operations(None, target):
        for seed in range(2):
            draw_case(Greatest(seed), target, (operation,)).check_target(target)
