"""The bugs to plant. Each strikes every kernel that makes certain calls."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.planted.hook import calls_in
from layoutfuzz.case import Case
from layoutfuzz.compiler.builds import RELEASES
from layoutfuzz.program.features import Feature
from layoutfuzz.store import corpus

COMMON_SHARE = 0.2  # a call that more of the shipped entries make says nothing about one of them


class Bug(NamedTuple):
    name: str
    target: str
    calls: tuple[str, ...]
    kind: str  # of failure, or "rejected" or "unsupported"
    symptom: str
    sanitizer: str = ""
    operations: tuple[str, ...] = ()  # to fall back on, if a short run with all of them does not meet it


_NEW = "assertion `planted` failed in Planted.cpp"
ELSEWHERE = (
    Bug("assertion in a reduction", "sm90", ("reduce",), "crash", _NEW),
    Bug("assertion in a gather", "gfx942", ("gather",), "crash", _NEW),
    Bug("assertion in a product", "sm90", ("dot",), "crash", _NEW),
    Bug("abort in a conversion", "sm90", ("convert_layout",), "crash", "killed by SIGABRT in ptx"),
    Bug("invalid IR from a scan", "gfx942", ("associative_scan",), "crash", "invalid IR: 'llvm.add' op is planted"),
    Bug("wrong scan", "sm90", ("associative_scan",), "wrong-result", "wrong output"),
    Bug("wrong histogram", "sm90", ("histogram",), "wrong-result", "wrong output"),
    Bug("wrong where", "sm90", ("where",), "wrong-result", "wrong output"),
    Bug("wrong conversion", "gfx942", ("convert_layout",), "wrong-result", "wrong output"),
    Bug("stray store beside a gather", "sm90", ("gather",), "fault", "out-of-bounds access"),
    Bug("misaligned store beside a buffer", "gfx942", ("allocate_shared_memory",), "fault", "misaligned address"),
    Bug("no barrier in a conversion", "sm90", ("convert_layout",), "race", "no barrier within a CTA"),
    Bug("a scan never finishes compiling", "sm90", ("associative_scan",), "hang", ""),
    Bug("no histogram can be lowered", "sm90", ("histogram",), "rejected", "failed to legalize operation"),
    Bug("an unknown instruction in every histogram", "sm90", ("histogram",), "unsupported", ""),
)


def calls_of(case: Case) -> set[str]:
    return calls_in(case.kernel(frozenset(Feature)).body)


def beside_known_causes() -> Iterator[Bug]:
    """For each cause in the newest release, one with its kind and message, in kernels that make its unusual calls."""
    entries = [saved.entry for saved in corpus.load([corpus.shipped_folder()]).entries]
    counts = Counter(call for entry in entries for call in calls_of(entry.case))
    failing = [
        (entry, each) for entry in entries for each in entry.verdicts if each.build == RELEASES[-1] and each.kind
    ]
    failing.sort(key=lambda pair: (pair[1].target != "sm90", len(pair[0].case.traits), pair[0].id), reverse=True)
    for cause, (entry, record) in sorted({entry.cause: (entry, record) for entry, record in failing}.items()):
        calls = sorted(calls_of(entry.case), key=lambda call: (counts[call], call))
        unusual = [call for call in calls if counts[call] <= COMMON_SHARE * len(entries)][:2] or calls[:1]
        sanitizer = str(entry.case.sanitizer or "")
        operations = ("pipeline",) if sanitizer else entry.case.operations
        yield Bug(
            f"beside: {cause}", record.target, tuple(unusual), str(record.kind), record.symptom, sanitizer, operations
        )
