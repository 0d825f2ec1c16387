"""From what the engines did to one verdict."""

from dataclasses import replace

from layoutfuzz.check.comparison import misplaced, wrong_output
from layoutfuzz.engines.runs import Run
from layoutfuzz.errors import KernelFault
from layoutfuzz.outcome import EMULATOR, GPU, Failure, Kind, Verdict
from layoutfuzz.program.step import Step
from layoutfuzz.program.values import Values

WRONG_OUTPUT = "wrong output"
RIGHT_ON_EMULATOR = "right on the emulator"


def judge(engine: str, rounds: list[Values], runs: list[Run], steps: dict[int, Step]) -> Failure | None:
    """A fault comes first, then a wrong value, then a hazard that happened to do no harm. `steps` are by line."""

    def of_fault(fault: KernelFault, index: int) -> Failure:
        blamed = tuple(dict.fromkeys(steps[line] for line in fault.lines if line in steps))
        return Failure(Kind(fault.kind), fault.symptom, str(fault), (engine,), blamed, index)

    if runs[-1].fault:
        return of_fault(runs[-1].fault, len(runs) - 1)
    for index, run in enumerate(runs):
        if wrong := wrong_output(rounds, runs, index):
            (detail, blamed), element = wrong
            detail += f" ({run.hazard})" if run.hazard else ""
            return Failure(Kind.WRONG_RESULT, WRONG_OUTPUT, detail, (engine,), blamed, index, element=element)
    for index, run in enumerate(runs):
        if run.hazard:
            return of_fault(run.hazard, index)
        for placement in rounds[index].placements:
            if run.shared is not None and (found := misplaced(placement, run.shared)):
                return Failure(
                    Kind.WRONG_RESULT, "misplaced bytes", found[0], (engine,), found[1], index, in_shared=True
                )
    return None


def reconcile(emulated: Failure | None, real: Failure | None, repeatable: bool, alike: bool) -> Failure | None:
    """One failure from those of the emulator and of the GPU. `alike` is whether their outputs are equal."""
    if emulated and real:
        both = (GPU, EMULATOR)
        if emulated.symptom == real.symptom == WRONG_OUTPUT and repeatable and not alike:
            return _disagreement(real, f"both are wrong, in different ways: on the GPU, {real.detail}")
        return replace(emulated, engines=both)
    if real and real.kind is Kind.WRONG_RESULT:
        return _disagreement(real, f"{RIGHT_ON_EMULATOR}, but on the GPU {real.detail}")
    if emulated and emulated.symptom == WRONG_OUTPUT and repeatable:
        return _disagreement(emulated, f"right on the GPU, but on the emulator {emulated.detail}")
    return emulated or (real and replace(real, assembled=True))


def _disagreement(failure: Failure, detail: str) -> Failure:
    return replace(failure, kind=Kind.DISAGREEMENT, detail=detail, engines=(GPU, EMULATOR), assembled=True)


def compare_verdicts(emulated: Failure | None, real: Failure | None) -> str:
    first, second = (failure.kind if failure else Verdict.PASSED for failure in (emulated, real))
    if first == second:
        return f"both {first}"
    return f"emulator {first}{f' ({emulated.symptom})' if emulated else ''}, gpu {second}"
