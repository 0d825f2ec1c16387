"""What a worker prepares for the report of a shrunk failure."""

import math
import time
from dataclasses import dataclass

from layoutfuzz.case import Case
from layoutfuzz.check.checker import Checker
from layoutfuzz.compiler.messages import Crash
from layoutfuzz.outcome import Failure, Kind
from layoutfuzz.store.regression import lit_text
from layoutfuzz.triage.simple_data import with_simple_data


@dataclass(frozen=True)
class Exhibits:
    ir: str = ""  # of the whole kernel
    lit_test: str = ""  # of a crash inside a pass
    simplest: tuple[Case, Failure] | None = None  # the case on the simplest data that it fails on


def prepare_exhibits(checker: Checker, case: Case, failure: Failure, deadline: float = math.inf) -> Exhibits:
    if time.monotonic() > deadline:
        return Exhibits(checker.ttgir(case))
    return Exhibits(
        checker.ttgir(case), _lit_test(checker, case, failure), with_simple_data(checker, case, failure, deadline)
    )


def _lit_test(checker: Checker, case: Case, failure: Failure) -> str:
    if failure.kind is not Kind.CRASH or failure.assembled:
        return ""
    crash = checker.without().ask_compiler(case, case.kernel(checker.setup.features), assemble=False)
    if not isinstance(crash, Crash) or not crash.in_pass:
        return ""
    ir = checker.ir_before(case, crash.in_pass)
    return ir and lit_text(crash.in_pass, ir)
