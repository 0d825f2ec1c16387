from types import SimpleNamespace

from layoutfuzz.campaign.bisecting import with_range
from layoutfuzz.outcome import Kind
from tests.support.entries import entry, record


def test_a_release_that_fails_in_another_way_is_not_the_first_bad_one():
    symptoms = {"3.6.0": "another", "3.7.0": "its own", "3.8.0": "its own"}
    records = [*(record(build, Kind.CRASH, symptom=each) for build, each in symptoms.items()), record("3.9.0")]
    ranged = with_range(entry(kind=Kind.CRASH, symptom="its own"), [SimpleNamespace(record=each) for each in records])
    assert (ranged.first_bad, ranged.first_fixed) == ("3.7.0", "3.9.0")
