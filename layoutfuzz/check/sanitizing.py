"""Puts Triton's concurrency sanitizer to the test: it must be quiet on a correct program, and not on a racy twin."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from enum import StrEnum
from random import Random
from typing import TYPE_CHECKING

from layoutfuzz.case import Case
from layoutfuzz.check.launches import initial_memory
from layoutfuzz.check.mode import FollowUps, Mode
from layoutfuzz.compiler.messages import Binary
from layoutfuzz.emulator.proxy import UNFENCED
from layoutfuzz.emulator.ptx.syntax import parse
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.engines.runs import Run
from layoutfuzz.errors import KernelFault, Unsupported
from layoutfuzz.ops import IndexView, Pairing, TmemIndex
from layoutfuzz.outcome import COMPILER, EMULATOR, GPU, Failure, Kind, Outcome, Verdict
from layoutfuzz.program.flaws import Flaw, Sanitizer
from layoutfuzz.program.step import Step, Synchronised
from layoutfuzz.program.types import MemoryType
from layoutfuzz.program.writer import KernelText
from layoutfuzz.reduce.edits import substituted
from layoutfuzz.reduce.reducer import SYNCHRONISATION

if TYPE_CHECKING:
    from layoutfuzz.check.checker import Checker

ALARM = "device assertion"
SANITIZED_TWINS = 2  # of each program
_BOOKKEEPING = ("mbarrier.", "tensormap.", "tcgen05.dealloc")  # instructions that touch no buffer of the program


class Fate(StrEnum):
    """Of a twin."""

    CAUGHT = "racy, and the sanitizer said so"
    MISSED = "racy, and the sanitizer was silent"
    UNDECIDED = "racy, but not in the sanitized run, or that did not finish"
    UNCLAIMED = "racy, in a way that the sanitizer does not claim to see"
    DEADLOCKED = "deadlocked or faulted on the emulator"
    HARMLESS = "no race on the emulator"


_SANITIZED = (Fate.CAUGHT, Fate.MISSED, Fate.UNDECIDED)


class SanitizerMode(Mode):
    kinds = (Kind.FALSE_ALARM, Kind.MISSED_RACE)
    passes = SYNCHRONISATION
    follow_ups_title = "Twins, each with one synchronisation weakened"

    def __init__(self, sanitizer: Sanitizer) -> None:
        self._sanitizer = sanitizer

    def check(
        self, checker: "Checker", case: Case, text: KernelText, engines: tuple[str, ...], assemble: bool
    ) -> Outcome:
        if engines == (COMPILER,):
            return checker.compile_and_run(case, text, engines, assemble)
        if case.flaws:
            return _check_twin(checker, case, text, engines, assemble)
        # Only a program that the emulator finds correct can have a false alarm.
        plain = checker.compile_and_run(replace(case, sanitizer=None), text, (EMULATOR,), assemble=False)
        if plain.verdict is not Verdict.PASSED:
            return plain
        outcome = checker.compile_and_run(case, text, engines, assemble)
        return replace(outcome, failure=outcome.failure and _as_false_alarm(outcome.failure))

    def follow_up(self, checker: "Checker", passed: Case) -> FollowUps:
        """Goes through the twins in a random order, until enough have been racy."""
        broken = list(twins(passed))
        Random(passed.seed).shuffle(broken)
        fates: list[str] = []
        for twin in broken:
            outcome = checker.check(twin, assemble=False)
            said = outcome.message if outcome.message in list(Fate) else str(outcome.verdict)
            fates.append(said + (f" ({outcome.comparison})" if outcome.comparison else ""))
            if outcome.failure:
                return FollowUps(tuple(fates), (twin, replace(outcome, comparison=None)))
            if sum(fate.startswith(_SANITIZED) for fate in fates) == SANITIZED_TWINS:
                break
        return FollowUps(tuple(fates))

    def telling_traits(self, case: Case, kind: Kind) -> frozenset[str]:
        tags = {step.tag for step in case.all_steps if isinstance(step, Synchronised)}
        # A race that is claimed names no view, though one elsewhere can give the schedule that hides it.
        tags |= {step.tag for step in case.all_steps if step.operation == "view" and kind is Kind.FALSE_ALARM}
        return frozenset(tags | (case.traits & {*Flaw, *Pairing}))

    def summary(self, follow_ups: Mapping[str, int]) -> dict[str, object]:
        return {"sanitizer": {"name": self._sanitizer, "twins": dict(follow_ups)}}


def twins(case: Case) -> Iterator[Case]:
    for place, step in enumerate(case.all_steps):
        for flaw in step.flaws(case.scope) if isinstance(step, Synchronised) else ():
            yield replace(case, steps=substituted(case.steps, place, replace(step, flaw=flaw)))  # type: ignore[call-arg]


def _check_twin(checker: "Checker", twin: Case, text: KernelText, engines: tuple[str, ...], assemble: bool) -> Outcome:
    """The emulator always runs, since only it can say that the twin is racy and will end."""
    memories = [initial_memory(twin.rounds[0])]
    try:
        binary = checker.compile(replace(twin, sanitizer=None), text, assemble=False)
        if isinstance(binary, Outcome):
            return binary
        if fate := _fate_before(twin, run_emulated(binary, memories, reruns=0)[0], text.steps):
            return Outcome(Verdict.PASSED, fate)
        if isinstance(binary := checker.compile(twin, text, assemble or GPU in engines), Outcome):
            return binary
        runs = {EMULATOR: run_emulated(binary, memories, reruns=0)[0]}
        if checker.gpu and GPU in engines and _ends(runs[EMULATOR]):
            runs[GPU] = checker.gpu.run_once(binary, memories)[0]
    except Unsupported as error:
        return Outcome(Verdict.UNSUPPORTED, str(error))
    return _judge_twin(twin, binary, runs, text.steps)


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


def _as_false_alarm(failure: Failure) -> Failure:
    """Of a sanitized program that is known to be correct."""
    if failure.symptom != ALARM:
        return failure
    said = failure.detail.partition(" fails `")[2].partition("`")[0].partition(".")[0]
    return replace(failure, kind=Kind.FALSE_ALARM, symptom=said or ALARM)


def _fate_before(case: Case, run: Run, steps: dict[int, Step]) -> Fate | None:
    """From a run of the twin as it is. None if it should go on to the sanitizer."""
    if run.fault:
        return Fate.DEADLOCKED
    if not run.hazard:
        return Fate.HARMLESS
    return None if _is_claimed(case, run.hazard, steps) else Fate.UNCLAIMED


def _ends(run: Run) -> bool:
    return not run.fault or run.fault.symptom == ALARM


def _judge_twin(case: Case, binary: Binary, runs: dict[str, Run], steps: dict[int, Step]) -> Outcome:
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
