"""Small cases and corpus entries for the tests of the store, the campaign and the command line."""

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Blocked, Padded
from layoutfuzz.ops import Allocate, Reduce, SharedLoad, Store
from layoutfuzz.outcome import Kind, Verdict
from layoutfuzz.program.data import Span
from layoutfuzz.store.entry import Entry, Finding, Record, Status
from tests.support.cases import case, load

# Floats, since integers are summed by `redux` and not by shuffles.
SUM = case(load("x0", (32,), Element.FP32, span=Span(1, 32)), Reduce(("x1",), ("x0",), 0), Store("x1"))
MISALIGNED = case(
    load("x0", (8,)),
    Allocate("s0", Element.I32, (8,), Padded(((2, 1),), ((1,), (2,), (4,)), (), (8,)), "x0"),
    SharedLoad("x1", "s0", Blocked((2,), (32,), (1,), (0,))),
    Store("x1"),
)


def record(build, kind=None, target="sm90", verdict=None, symptom=""):
    return Record(build, target, verdict or (Verdict.FAILED if kind else Verdict.PASSED), kind, symptom)


def entry(*verdicts, program=SUM, kind=Kind.WRONG_RESULT, status=Status.KNOWN, identifier="e1", **facts):
    facts = {"engines": ("compile",) if kind is Kind.CRASH else ("emulator",), "detail": "detail"} | facts
    facts.setdefault("symptom", "wrong output" if kind is Kind.WRONG_RESULT else "symptom")
    finding = Finding(kind, "reduce", "3.6.0", "sm90", layoutfuzz="0.1.0", **facts)
    return Entry(identifier, status, program, finding, verdicts)


def write_entry(folder, saved):
    (folder / saved.id).mkdir(parents=True)
    (folder / saved.id / "case.json").write_text(saved.to_text())
    return folder / saved.id
