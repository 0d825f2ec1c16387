"""What a worker prepares for the report of a shrunk failure."""

import math
import time
from dataclasses import dataclass, replace

from layoutfuzz.case import Case
from layoutfuzz.check.checker import Checker
from layoutfuzz.check.interpreting import second_opinion
from layoutfuzz.compiler.messages import Crash
from layoutfuzz.errors import Invalid
from layoutfuzz.outcome import Failure, Kind
from layoutfuzz.program.language import Language
from layoutfuzz.program.step import Program
from layoutfuzz.store.regression import lit_text
from layoutfuzz.triage.simple_data import with_simple_data


@dataclass(frozen=True)
class Exhibits:
    ir: str = ""  # of the whole kernel
    simplest: tuple[Case, Failure] | None = None  # the case on the simplest data that it fails on
    lit_test: str = ""  # of a crash inside a pass
    interpreter: str = ""  # what it makes of a case in plain Triton
    plain_triton: str = ""  # how plain Triton is known to reach the failure of a case in Gluon


def prepare_exhibits(checker: Checker, case: Case, failure: Failure, deadline: float = math.inf) -> Exhibits:
    if time.monotonic() > deadline:
        return Exhibits(checker.ttgir(case))
    simplest, is_plain = with_simple_data(checker, case, failure, deadline), case.language is Language.TRITON
    return Exhibits(
        checker.ttgir(case),
        simplest,
        _lit_test(checker, case, failure),
        second_opinion(checker.setup, simplest[0]) if is_plain and failure.kind is not Kind.CRASH else "",
        "" if is_plain else _in_plain_triton(checker, case, failure),
    )


def _lit_test(checker: Checker, case: Case, failure: Failure) -> str:
    if failure.kind is not Kind.CRASH or failure.assembled:
        return ""
    crash = checker.without().ask_compiler(case, case.kernel(checker.setup.features), assemble=False)
    if not isinstance(crash, Crash) or not crash.in_pass:
        return ""
    ir = checker.ir_before(case, crash.in_pass)
    return ir and lit_text(crash.in_pass, ir)


def _in_plain_triton(checker: Checker, case: Case, failure: Failure) -> str:
    """A computed case means the same in both languages."""
    if not case.scope.arrays:
        return ""
    try:
        twin = replace(case, language=Language.TRITON, steps=_without_layouts(case.steps))
        again = checker.check(twin, assemble=failure.assembled, spare_gpu=not failure.assembled).failure
    except Invalid:
        return ""
    return "the same program with no layouts fails alike under triton.jit" if again and again.is_like(failure) else ""


def _without_layouts(steps: Program) -> Program:
    return tuple(
        replace(
            step,
            **{key: _without_layouts(body) for key, body in step.bodies.items()},
            **({"layout": None} if step.named_layout else {}),
        )
        for step in steps
    )
