import math
from types import SimpleNamespace

import pytest

from layoutfuzz.errors import OUT_OF_BOUNDS
from layoutfuzz.ops import Reduce, Scan, Store
from layoutfuzz.outcome import EMULATOR, Failure, Kind, Outcome, Verdict
from layoutfuzz.triage.shrinking import FailingCase, stray_access_behind
from tests.support.cases import case, load

WRONG = Failure(Kind.WRONG_RESULT, "wrong output", "", (EMULATOR,))
BOTH = case(load("x", (32,)), Scan(("a",), ("x",), 0), Store("a"), Reduce(("b",), ("x",), 0), Store("b"))


def checker(symptom_alone):
    """Its scans fail: with a wrong result beside a reduction, and otherwise with a fault."""

    def check(program, **_):
        if "scan" not in program.operations:
            return Outcome(Verdict.PASSED)
        alone = Failure(Kind.FAULT, symptom_alone, "", (EMULATOR,))
        return Outcome.failed(WRONG if "reduce" in program.operations else alone)

    return SimpleNamespace(check=check, ttgir=lambda _: "", setup=SimpleNamespace(engines=(EMULATOR,)))


@pytest.mark.parametrize(
    ("symptom_alone", "kind", "operations"),
    [(OUT_OF_BOUNDS, Kind.FAULT, ("scan",)), ("misaligned address", Kind.WRONG_RESULT, BOTH.operations)],
)
def test_only_a_stray_access_stands_for_a_wrong_result(symptom_alone, kind, operations):
    found = stray_access_behind(checker(symptom_alone), None, FailingCase(BOTH, WRONG), math.inf)
    assert (found.failure.kind, found.case.operations) == (kind, operations)
