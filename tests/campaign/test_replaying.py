import pytest

from layoutfuzz.campaign.replaying import classify
from layoutfuzz.outcome import Failure, Kind, Outcome, Verdict
from tests.support.entries import entry, record

EMULATOR, GPU, COMPILE = ("emulator",), ("gpu",), ("compile",)
WRONG, CRASH, RACE = Kind.WRONG_RESULT, Kind.CRASH, Kind.RACE
PASSED, REJECTED, COMPILED, UNSUPPORTED = Verdict.PASSED, Verdict.REJECTED, Verdict.COMPILED, Verdict.UNSUPPORTED


@pytest.mark.parametrize(
    ("before", "now", "engines", "change"),
    [
        (PASSED, PASSED, EMULATOR, "passing"),
        (PASSED, WRONG, EMULATOR, "newly-failing"),
        (PASSED, REJECTED, EMULATOR, "newly-failing"),
        (PASSED, COMPILED, COMPILE, "not-checked"),
        (PASSED, UNSUPPORTED, EMULATOR, "not-checked"),
        (REJECTED, REJECTED, EMULATOR, "passing"),
        (WRONG, WRONG, GPU, "still-failing"),
        (WRONG, PASSED, EMULATOR, "fixed"),
        (WRONG, CRASH, COMPILE, "newly-failing"),
        (WRONG, COMPILED, COMPILE, "not-checked"),
        (WRONG, REJECTED, EMULATOR, "newly-failing"),
        (CRASH, REJECTED, EMULATOR, "fixed"),
        (CRASH, COMPILED, COMPILE, "fixed"),
        (CRASH, WRONG, EMULATOR, "newly-failing"),
        (RACE, PASSED, GPU, "not-checked"),
        (RACE, WRONG, GPU, "not-checked"),
        (RACE, PASSED, EMULATOR, "fixed"),
        (Kind.DISAGREEMENT, PASSED, EMULATOR, "not-checked"),
    ],
)
def test_outcomes(before, now, engines, change):
    expected = record("3.9.0", before) if isinstance(before, Kind) else record("3.9.0", verdict=before)
    failure = Failure(now, "", "", COMPILE if now is CRASH else engines) if isinstance(now, Kind) else None
    outcome = Outcome.failed(failure) if failure else Outcome(now)
    assert classify(entry(expected, kind=expected.kind or WRONG), expected, outcome, engines) == change


@pytest.mark.parametrize(
    ("symptom", "engines", "change"),
    [("a", EMULATOR, "still-failing"), ("b", EMULATOR, "newly-failing"), ("b", GPU, "still-failing")],
)
def test_another_symptom_is_a_new_failure_unless_another_engine_words_it(symptom, engines, change):
    expected, now = record("3.9.0", Kind.FAULT, symptom="a"), Failure(Kind.FAULT, symptom, "", engines)
    assert classify(entry(expected, kind=Kind.FAULT), expected, Outcome.failed(now), engines) == change
