from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.outcome import EMULATOR, Failure, Kind, Outcome, Verdict
from layoutfuzz.program.patterns import Edges
from layoutfuzz.store.example import Example
from layoutfuzz.targets import TARGETS
from layoutfuzz.triage.simple_data import with_simple_data
from tests.support.computed import loading, op, plain, storing

WRONG = Failure(Kind.WRONG_RESULT, "wrong output", "", (EMULATOR,))
ARRAY, *LOAD = loading("a", Element.I32, 256)
NEGATING = plain(replace(ARRAY, span=None, edges=Edges.ANY), *LOAD, op("x", "-", 0, "a"), *storing("x", 256))


def lines(fails):
    """Of the script, for a bug that shows wherever `fails` holds of the input, the output before, and the answer."""

    def check(case, **_):
        values = case.rounds[0]
        is_shown = fails(values.initial("a0"), values.initial("dst"), values.expected["dst"])
        return Outcome.failed(WRONG) if is_shown else Outcome(Verdict.PASSED)

    case, failure = with_simple_data(SimpleNamespace(check=check), NEGATING, WRONG)
    example = Example(case, failure, "3.9.0", TARGETS["sm90"], frozenset())
    return [*example.set_up(lambda data, _: data), *example.assertion()]


def test_any_data_gives_way_to_a_ramp_and_a_long_answer_to_a_checksum():
    first, second, assertion = lines(lambda *_: True)
    assert (first, second) == ("a0 = range(1, 257)", "dst = [0] * 256")
    assert "[-1, -2, -3, -4]" in assertion and "crc32" in assertion


def test_the_one_value_that_matters_is_kept():
    assert lines(lambda data, *_: (data == np.iinfo(np.int32).min).any())[0] == "a0 = [-2147483648] * 256"


def test_an_output_does_not_start_as_what_would_hide_the_bug():
    assert lines(lambda _, before, __: before.any())[1] == "dst = [96] * 256"
