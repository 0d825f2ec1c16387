"""With bugs that the pinned Triton has."""

from layoutfuzz.elements import Element
from layoutfuzz.ops import Arange, Assign, Copy, ExpandDims, FlatArray, Fold, For, Full, Offset, Read, Scalar
from layoutfuzz.outcome import Kind
from layoutfuzz.program.data import Span
from layoutfuzz.triage.blame import blame
from tests.support.computed import op, plain, storing

TILE = (
    FlatArray("src", Element.FP32, Span(1, 2)),
    Arange("r", (2,)),
    Arange("c", (128,)),
    ExpandDims("r1", "r", 1),
    ExpandDims("c1", "c", 0),
    op("r2", "*", "r1", 128),
    op("j", "+", "r2", "c1"),
    Offset("p", "src", "j"),
)


def blamed(bench, case):
    failure = bench.check(case).failure
    assert failure.kind is Kind.WRONG_RESULT
    return blame(bench.checker(), case, failure)


def test_the_pass_without_which_the_result_is_right_is_named(bench):
    body = Offset("q", "p", "i"), Read("x", "q"), Fold("s", "x", 1), op("y", "*", "acc", "s"), Assign(("acc",), ("y",))
    steps = *TILE, Scalar("n", (2,)), Full("acc", Element.FP32, (2,), "1"), For("i", "n", body)
    found = blamed(bench, plain(*steps, *storing("acc", 2, Element.FP32)))
    assert found.passes == ("tritongpu-optimize-thread-locality",)
    assert "convert-triton-gpu-to-llvm" in found.unsure
    assert "canonicalize" not in found.passes + found.unsure


def test_no_pass_is_blamed_for_a_mistake_of_the_front_end(bench):
    body = op("t", "+", "a", "b"), Assign(("a",), ("b",)), Assign(("b",), ("t",))
    steps = Scalar("n", (5,)), Full("a", Element.I32, (2,), "1"), Copy("b", "a"), For("i", "n", body)
    assert blamed(bench, plain(*steps, *storing("b", 2))).passes == ()
