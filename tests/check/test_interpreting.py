from contextlib import closing
from dataclasses import replace

import pytest

from layoutfuzz.check.interpreting import Agreement, Interpreter, second_opinion
from layoutfuzz.elements import Element
from layoutfuzz.ops import Scalar
from tests.support.computed import loading, op, plain, storing


def adding(element):
    return plain(*loading("a", element, 32), op("x", "+", "a", "a"), *storing("x", 32, element), launches=2)


def test_the_stock_interpreter_is_held_to_every_launch(bench):
    case = plain(Scalar("n", (3, -5)), *loading("a", Element.I32, 8), op("x", "*", "a", "n"), *storing("x", 8))
    case = replace(case, launches=2)
    with closing(Interpreter(bench.setup(), stock=True)) as interpreter:
        assert interpreter.run(case).agreement is Agreement.AGREES
        case.rounds[1].expected["dst"][0, 5] += 1
        result = interpreter.run(case)
    assert result.agreement is Agreement.DIFFERS
    assert "dst[5]" in result.why and "n = -5" in result.why


@pytest.mark.slow
def test_a_fault_of_the_interpreter_is_told_from_one_of_the_reference(bench):
    """It adds the bits of two bf16 as integers."""
    first, second = second_opinion(bench.setup(), adding(Element.BF16)).split(". ")
    assert first.startswith("TRITON_INTERPRET=1 differs")
    assert second.endswith("corrected, the interpreter agrees with the expected value")
