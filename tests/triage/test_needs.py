from types import SimpleNamespace

import pytest

from layoutfuzz.ops import Call, Reduce, Scan, Store
from layoutfuzz.outcome import EMULATOR, Failure, Kind, Outcome, Verdict
from layoutfuzz.targets import TARGETS
from layoutfuzz.triage.failing import FailingCase
from layoutfuzz.triage.needs import forms_of
from tests.support.cases import case, load

RACE = Failure(Kind.RACE, "no barrier", "", (EMULATOR,))
REDUCTION, SCAN = Reduce(("a",), ("x",), 0), Scan(("a",), ("x",), 0)


def needs(step, fails):
    def check(program, **_):
        return Outcome.failed(RACE) if fails(set(program.operations)) else Outcome(Verdict.PASSED)

    checker = SimpleNamespace(check=check, setup=SimpleNamespace(target=TARGETS["sm90"]))
    called = Call((load("y", (64,)), Reduce(("z",), ("y",), 0), Store("z")))
    return forms_of(checker, FailingCase(case(load("x", (64,)), step, Store("a"), called), RACE))[-1]


@pytest.mark.parametrize("step", [REDUCTION, SCAN])
def test_a_step_that_only_uses_shared_memory_is_no_part_of_the_cause(step):
    assert needs(step, lambda operations: "call" in operations).traits == {"call", "shared"}


def test_a_step_that_nothing_can_stand_in_for_is():
    assert needs(SCAN, lambda operations: operations >= {"call", "scan"}).operations == {"call", "scan", "shared"}
