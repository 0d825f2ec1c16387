"""Which of Triton's passes are at fault. A crash names its pass; any other failure is compiled without each in turn."""

import math
import time
from dataclasses import dataclass

from layoutfuzz.case import Case
from layoutfuzz.check.checker import Checker
from layoutfuzz.compiler.messages import Binary, Crash
from layoutfuzz.compiler.passes import without_enablers
from layoutfuzz.outcome import Failure, Kind, Verdict


@dataclass(frozen=True)
class Blame:
    """With no `passes`, the suspects are the front end, an analysis, or one of the `unsure`."""

    passes: tuple[str, ...] = ()  # the one that crashes, or those without which the case is right
    unsure: tuple[str, ...] = ()  # without these it cannot be compiled or run, or fails in another way


def blame(checker: Checker, case: Case, failure: Failure, deadline: float = math.inf) -> Blame:
    # Where two engines differ on the same code, a pass can only hide that by changing the code.
    if failure.is_compiler_hang or failure.kind is Kind.DISAGREEMENT:
        return Blame()
    stepwise = checker.without().ask_compiler(case, case.kernel(checker.setup.features), failure.assembled)
    if isinstance(stepwise, Crash):
        return Blame((stepwise.in_pass.name,) if stepwise.in_pass else ())
    if not isinstance(stepwise, Binary) or failure.kind is Kind.CRASH:
        return Blame()
    cures, unsure = [], []
    for name in stepwise.passes:
        cured = None if time.monotonic() > deadline else is_cured(checker.without(name), case, failure)
        cures += [name] * (cured is True)
        unsure += [name] * (cured is None)

    def at_work_without(name: str) -> tuple[str, ...] | None:
        rest = checker.without(name).ask_compiler(case, case.kernel(checker.setup.features), assemble=False)
        return rest.passes if isinstance(rest, Binary) else None

    return Blame(without_enablers(cures, at_work_without), tuple(unsure))


def is_cured(checker: Checker, case: Case, failure: Failure) -> bool | None:
    outcome = checker.check(case, assemble=failure.assembled, spare_gpu=not failure.assembled)
    if outcome.failure and outcome.failure.kind is failure.kind:
        return False
    return outcome.verdict is Verdict.PASSED or None
