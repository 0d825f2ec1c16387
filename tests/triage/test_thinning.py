from pathlib import Path

import pytest

from layoutfuzz.outcome import Kind
from layoutfuzz.store.corpus import Saved
from layoutfuzz.triage import thinning
from layoutfuzz.triage.signatures import Signature
from tests.support.entries import entry, record

WRONG = Kind.WRONG_RESULT


def repeats(*entries):
    return [saved.entry.id for saved, _ in thinning.repeats(Saved(each, Path(each.id)) for each in entries)]


@pytest.mark.parametrize(
    "make",
    [
        lambda number: entry(record("3.9.0", WRONG), symptom=f"symptom {number}", identifier=f"e{number}"),
        lambda number: entry(record(f"3.9.0+{number}", WRONG), identifier=f"e{number}"),
        lambda number: entry(record("3.9.0", WRONG), identifier=f"e{number}"),
    ],
)
def test_an_entry_is_not_held_against_every_other(make, monkeypatch):
    compared, matches = [], Signature.matches
    monkeypatch.setattr(Signature, "matches", lambda *both: compared.append(both) or matches(*both))
    monkeypatch.setattr("layoutfuzz.store.entry.Entry.__eq__", lambda *both: compared.append(both))
    repeats(*map(make, range(200)))
    assert len(compared) <= 200


def test_a_regression_does_not_repeat_the_old_bug_that_it_looks_like():
    old = entry(record("3.9.0", WRONG), record("3.9.0+a", WRONG), identifier="old")
    assert repeats(old, entry(record("3.9.0"), record("3.9.0+a", WRONG), identifier="new")) == []
    assert repeats(old, entry(record("3.9.0+a", WRONG), identifier="again")) == ["again"]
