"""Puts Triton's concurrency sanitizer to the test: it must be quiet on a correct program, and not on a racy twin."""

from collections.abc import Iterator
from dataclasses import replace
from enum import StrEnum

from layoutfuzz.case import Case
from layoutfuzz.compiler.messages import Binary
from layoutfuzz.emulator.pending import UNFENCED
from layoutfuzz.emulator.ptx.syntax import parse
from layoutfuzz.engines.runs import Run
from layoutfuzz.errors import KernelFault
from layoutfuzz.ops import IndexView, TmemIndex
from layoutfuzz.outcome import EMULATOR, GPU, Failure, Kind, Outcome, Verdict
from layoutfuzz.program.step import Step, Synchronised
from layoutfuzz.program.types import MemoryType
from layoutfuzz.reduce.edits import substituted

ALARM = "device assertion"
_BOOKKEEPING = ("mbarrier.", "tensormap.", "tcgen05.dealloc")  # instructions that touch no buffer of the program


class Fate(StrEnum):
    """Of a twin."""

    CAUGHT = "racy, and the sanitizer said so"
    MISSED = "racy, and the sanitizer was silent"
    UNDECIDED = "racy, but not in the sanitized run, or that did not finish"
    UNCLAIMED = "racy, in a way that the sanitizer does not claim to see"
    DEADLOCKED = "deadlocked or faulted on the emulator"
    HARMLESS = "no race on the emulator"


SANITIZED = (Fate.CAUGHT, Fate.MISSED, Fate.UNDECIDED)


def twins(case: Case) -> Iterator[Case]:
    for place, step in enumerate(case.all_steps):
        for flaw in step.flaws(case.scope) if isinstance(step, Synchronised) else ():
            yield replace(case, steps=substituted(case.steps, place, replace(step, flaw=flaw)))  # type: ignore[call-arg]


def _alarms_in(binary: Binary) -> list[str]:
    """The messages of its device assertions."""
    constants = parse(binary.assembly).constants
    return [text.decode(errors="replace") for name, text in constants.items() if "Message" in name]


def _is_claimed(case: Case, race: KernelFault, steps: dict[int, Step]) -> bool:
    """Every release claims races between two named accesses to one allocation, or to one stage of it.

    Later ones claim scratch memory and other views too, but nothing in a build says so.
    """
    if len(race.lines) != 2 or any(word in text for text in race.instructions for word in _BOOKKEEPING):
        return False
    first, second = (_allocations(case, steps[line]) if line in steps else set() for line in race.lines)
    return bool(first & second)


def _allocations(case: Case, step: Step) -> set[str]:
    def root(name: str) -> str | None:
        maker = case.scope.definitions[name]
        if isinstance(maker, IndexView | TmemIndex):
            return root(maker.operands[0])
        return name if hasattr(maker, "source") else None

    memories = (name for name in (*step.operands, *step.defined) if isinstance(case.scope.types[name], MemoryType))
    return set(filter(None, map(root, memories)))


def as_false_alarm(failure: Failure) -> Failure:
    """Of a sanitized program that is known to be correct."""
    if failure.symptom != ALARM:
        return failure
    said = failure.detail.partition(" fails `")[2].partition("`")[0].partition(".")[0]
    return replace(failure, kind=Kind.FALSE_ALARM, symptom=said or ALARM)


def fate_before(case: Case, run: Run, steps: dict[int, Step]) -> Fate | None:
    """From a run of the twin as it is. None if it should go on to the sanitizer."""
    if run.fault:
        return Fate.DEADLOCKED
    if not run.hazard:
        return Fate.HARMLESS
    return None if _is_claimed(case, run.hazard, steps) else Fate.UNCLAIMED


def ends(run: Run) -> bool:
    return not run.fault or run.fault.symptom == ALARM


def judge_twin(case: Case, binary: Binary, runs: dict[str, Run], steps: dict[int, Step]) -> Outcome:
    """The sanitizer sees one schedule, so its silence counts only against a race in that very run."""
    alarmed = [engine for engine, run in runs.items() if run.fault and run.fault.symptom == ALARM]
    silent = tuple(sorted((engine for engine, run in runs.items() if not run.fault), reverse=True))
    comparison = None
    if len(runs) == 2:
        said = [
            "an alarm" if each in alarmed else "silence" if each in silent else "no end" for each in (EMULATOR, GPU)
        ]
        comparison = "emulator {}, gpu {}".format(*said)
    race = runs[EMULATOR].hazard
    if alarmed or len(silent) < len(runs) or not race or not _is_claimed(case, race, steps):
        return Outcome(Verdict.PASSED, Fate.CAUGHT if alarmed else Fate.UNDECIDED, comparison=comparison)
    # A sanitizer that has no alarm about proxy fences does not claim to check them.
    if race.symptom == UNFENCED and not any("fence" in alarm for alarm in _alarms_in(binary)):
        return Outcome(Verdict.PASSED, Fate.UNCLAIMED, comparison=comparison)
    blamed = tuple(step for step in case.all_steps if isinstance(step, Synchronised) and step.flaw)
    detail = f"no alarm, with {' and '.join(case.flaws)}: {race}"
    failure = Failure(Kind.MISSED_RACE, race.symptom, detail, silent, blamed)
    return Outcome(Verdict.FAILED, Fate.MISSED, failure, comparison)
