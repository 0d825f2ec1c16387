from dataclasses import replace

import pytest

from layoutfuzz.emulation.against.blame import known_causes
from layoutfuzz.outcome import Kind
from layoutfuzz.program.language import Language
from tests.support.entries import entry, record

ENTRIES = [
    replace(entry(record("3.8.0", Kind.WRONG_RESULT), record("3.9.0"), passes=passes), cause=cause)
    for cause, passes in {"front end": (), "hoisting": ("licm",)}.items()
]
ALIKE = {"kind": "wrong-result", "passes": ["inline", "licm"], "language": Language.GLUON, "build": "3.8.0"}


@pytest.mark.parametrize(
    ("changed", "causes"),
    [
        ({}, ["hoisting"]),
        ({"passes": []}, ["front end"]),
        ({"passes": ["inline"]}, []),
        ({"kind": "race"}, []),
        ({"language": Language.TRITON}, []),
        ({"build": "3.9.0"}, []),
    ],
)
def test_a_known_cause_has_the_kind_the_passes_the_language_and_the_build(changed, causes):
    assert known_causes(ENTRIES, **ALIKE | changed, target="sm90") == causes
