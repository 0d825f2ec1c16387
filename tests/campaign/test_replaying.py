from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from layoutfuzz.campaign.replaying import Change, Replayed, classify, why_unchecked
from layoutfuzz.outcome import Failure, Kind, Outcome, Verdict
from layoutfuzz.store.corpus import Loaded, Saved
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


@pytest.mark.parametrize(
    ("kind", "facts", "now", "change"),
    [
        (Kind.FAULT, {"engines": GPU, "needs_gpu": True}, WRONG, "newly-failing"),
        (Kind.DISAGREEMENT, {"detail": "right on the emulator, but on the GPU 1 is wrong"}, WRONG, "newly-failing"),
        (Kind.DISAGREEMENT, {"detail": "right on the GPU, but on the emulator 1 is wrong"}, WRONG, "not-checked"),
        (Kind.DISAGREEMENT, {"detail": "right on the GPU, but on the emulator 1 is wrong"}, RACE, "newly-failing"),
    ],
)
def test_the_emulator_can_see_a_new_bug_in_an_entry_that_takes_a_gpu(kind, facts, now, change):
    expected, outcome = record("3.9.0", kind), Outcome.failed(Failure(now, "", "", EMULATOR))
    assert classify(entry(expected, kind=kind, **facts), expected, outcome, EMULATOR) == change


class Features(frozenset):
    """Those of a build that has all that a case needs, or not."""

    has_them = True

    def __ge__(self, _):
        return self.has_them


@pytest.mark.parametrize(
    ("saved", "build", "has_features", "is_error"),
    [
        (entry(record("3.9.0")), "3.9.0+a", True, True),
        (entry(record("3.9.0")), "3.9.0+a", False, True),
        (entry(record("3.8.0")), "3.9.0+a", False, False),
        (entry(record("3.8.0")), "3.9.0", False, False),
        (entry(record("3.9.0", verdict=UNSUPPORTED)), "3.9.0+a", True, False),
        (replace(entry(), finding=None, target="sm90"), "3.9.0", True, True),
        (replace(entry(), finding=None, target="sm90"), "3.6.0", False, False),
    ],
)
def test_which_unchecked_entries_leave_a_replay_incomplete(saved, build, has_features, is_error):
    """With nothing expected, as under --ignore-known."""
    features = Features()
    features.has_them = has_features
    setup = SimpleNamespace(build=SimpleNamespace(name=build), features=features)
    unchecked = Replayed(Saved(saved, Path("a")), "sm90", setup, None, Outcome(UNSUPPORTED), Change.NOT_CHECKED)
    passing = replace(unchecked, outcome=Outcome(PASSED), change=Change.PASSING)
    assert bool(why_unchecked([], Loaded(), [passing, unchecked])) == is_error
