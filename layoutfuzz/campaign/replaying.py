"""Runs saved entries again, and holds each verdict against the one expected."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from layoutfuzz.campaign.listener import QUIET, Listener
from layoutfuzz.campaign.references import is_checkout_of
from layoutfuzz.campaign.settings import ReplaySettings, default_jobs
from layoutfuzz.check.setup import Setup
from layoutfuzz.check.verdicts import RIGHT_ON_EMULATOR
from layoutfuzz.errors import Invalid, Killed, ToolError
from layoutfuzz.outcome import COMPILER, EMULATOR, GPU, Failure, Kind, Outcome, Verdict
from layoutfuzz.store import corpus
from layoutfuzz.store.corpus import Saved
from layoutfuzz.store.entry import Entry, Record, Status
from layoutfuzz.targets import TARGETS, Target, find_target
from layoutfuzz.workers.servers import Servers
from layoutfuzz.workers.tasks import CheckCase


class Change(StrEnum):
    PASSING = "passing"
    STILL_FAILING = "still-failing"
    FIXED = "fixed"
    NEWLY_FAILING = "newly-failing"
    NOT_CHECKED = "not-checked"


class _Unsettled(Outcome):
    """The machine's trouble, which says nothing about the case."""


@dataclass(frozen=True)
class Replayed:
    saved: Saved
    target: str
    setup: Setup | None  # None if the case cannot be put to this target
    expected: Record | None  # None is a pass
    outcome: Outcome
    change: Change

    @property
    def known(self) -> bool:
        return self.change is Change.STILL_FAILING and self.saved.entry.status is Status.KNOWN

    @property
    def is_alarm(self) -> bool:
        return self.change in (Change.NEWLY_FAILING, Change.STILL_FAILING) and not self.known

    @property
    def has_gone_unchecked(self) -> bool:
        """It had a verdict, and now an engine cannot run it, or a checkout has lost one of its features."""
        if not self.setup or self.outcome.verdict is not Verdict.UNSUPPORTED:
            return False
        entry, build = self.saved.entry, self.setup.build.name
        recorded = entry.record_for(build, self.target)  # even under --ignore-known
        if not recorded or recorded.verdict.is_unchecked:
            return False
        return entry.case.needs <= self.setup.features or is_checkout_of(build, recorded.build)

    @property
    def is_out_of_reach(self) -> bool:
        """It is a user's own case, for which the build has all it needs, and an engine cannot run it."""
        entry = self.saved.entry
        is_imported = bool(entry.target) and not entry.finding and not entry.verdicts
        could = self.setup is not None and entry.case.needs <= self.setup.features
        return is_imported and could and self.outcome.verdict is Verdict.UNSUPPORTED

    @property
    def record(self) -> Record | None:
        if not self.setup:
            return None
        # A build that has dropped a feature must not hand an older one's failure on to later builds.
        inherited = self.saved.entry.record_for(self.setup.build.name, self.target)
        dropped = inherited and inherited.kind and self.saved.entry.case.needs - self.setup.features
        if self.change is Change.NOT_CHECKED and not dropped:
            return None
        # Compiling is all that is asked of a case that used to crash the compiler.
        outcome = Outcome(Verdict.PASSED) if self.outcome.verdict is Verdict.COMPILED else self.outcome
        return Record.of(self.setup.build.name, self.target, outcome)


@dataclass(frozen=True)
class ReplayResult:
    entries: list[Replayed]  # one for each entry and target
    seconds: float
    damaged: list[str]  # a line for each entry that could not be read
    error: str | None  # why the replay is incomplete

    @property
    def alarms(self) -> list[Replayed]:
        return [each for each in self.entries if each.is_alarm]


def replay_entries(
    settings: ReplaySettings, listener: Listener = QUIET, on_entry: Callable[[Replayed], None] = lambda _: None
) -> ReplayResult:
    target = None if settings.target is None else find_target(settings.target)
    loaded, results = corpus.load(settings.paths), []
    listener.complain(*loaded.problems)
    started, error = time.monotonic(), None
    with Servers(settings.engine, settings.jobs or default_jobs(), listener.say) as servers:
        try:
            for result in replay_on(servers, settings.triton, loaded.entries, target, settings.ignore_known):
                results.append(result)
                on_entry(result)
        except ToolError as stopped:
            if not results:
                raise
            error = str(stopped)  # the verdicts so far stand
    for saved in loaded.entries if settings.record else ():
        entry = with_records(saved.entry, [result for result in results if result.saved is saved])
        if entry != saved.entry:
            corpus.update(saved, entry)
    error = error or why_unchecked(settings.paths, loaded, results)
    return ReplayResult(results, time.monotonic() - started, loaded.problems, error)


def why_unchecked(paths: Sequence[Path], loaded: corpus.Loaded, results: Sequence[Replayed]) -> str | None:
    if not results:
        return None if loaded.problems else f"nothing was checked: {corpus.nothing_in(paths)}"
    if all(result.change is Change.NOT_CHECKED for result in results):
        return f"nothing was checked: {results[0].outcome.message or 'this engine cannot show these failures'}"
    for result in results:
        if isinstance(result.outcome, _Unsettled) or result.is_out_of_reach:
            return f"{result.saved.path} could not be checked on {result.target}: {result.outcome.message}"
        if result.has_gone_unchecked:
            return f"{result.saved.path} can no longer be checked on {result.target}: {result.outcome.message}"
    return None


def _can_show(engines: tuple[str, ...], kind: Kind, entry: Entry) -> bool:
    finding = entry.finding if entry.finding and entry.finding.kind is kind else None
    if kind is Kind.CRASH or (finding and finding.engines == (COMPILER,)):
        return True
    if kind is Kind.DISAGREEMENT:
        return {GPU, EMULATOR} <= set(engines)
    if kind is Kind.RACE or (finding and finding.needs_emulator):
        return EMULATOR in engines
    if finding and finding.needs_gpu:
        return GPU in engines
    return engines != (COMPILER,)


def _is_as_recorded(entry: Entry, expected: Record, failure: Failure) -> bool:
    """A GPU and the emulator have different words for one fault, so only like is compared with like."""
    by_gpu_alone = expected.on_gpu and entry.finding is not None and entry.finding.engines == (GPU,)
    comparable = expected.symptom and (failure.engines == (GPU,)) == by_gpu_alone
    return not comparable or failure.symptom == expected.symptom


def _is_new_to_the_emulator(entry: Entry, failure: Failure) -> bool:
    """The entry's own failure takes a GPU, and the emulator had no part in it."""
    finding = entry.finding
    if not finding or EMULATOR not in failure.engines:
        return False
    if finding.kind is Kind.DISAGREEMENT:
        return failure.kind is not Kind.WRONG_RESULT or finding.detail.startswith(RIGHT_ON_EMULATOR)
    return finding.needs_gpu


def classify(entry: Entry, expected: Record | None, outcome: Outcome, engines: tuple[str, ...]) -> Change:
    failed_with = expected.kind if expected else None
    if outcome.verdict is Verdict.UNSUPPORTED:
        return Change.NOT_CHECKED
    if expected and outcome.failure and outcome.failure.kind is failed_with:
        return Change.STILL_FAILING if _is_as_recorded(entry, expected, outcome.failure) else Change.NEWLY_FAILING
    if outcome.verdict is Verdict.REJECTED:
        if failed_with is Kind.CRASH:
            return Change.FIXED
        # An imported case has never been seen to pass, so a refusal of it is no change.
        if entry.target and not entry.finding and not expected:
            return Change.NOT_CHECKED
        return Change.PASSING if expected and expected.verdict is Verdict.REJECTED else Change.NEWLY_FAILING
    if outcome.failure and _is_new_to_the_emulator(entry, outcome.failure):
        return Change.NEWLY_FAILING
    # A race can surface on a GPU as a wrong result, which is then no change of kind.
    ran = not outcome.failure or outcome.failure.engines != (COMPILER,)
    if failed_with and ran and not _can_show(engines, failed_with, entry):
        return Change.NOT_CHECKED
    if outcome.failure:
        return Change.NEWLY_FAILING
    if failed_with:
        return Change.FIXED
    watched = entry.finding.kind if entry.finding else Kind.WRONG_RESULT
    return Change.PASSING if _can_show(engines, watched, entry) else Change.NOT_CHECKED


class _Replay(CheckCase):
    """A compiler that is killed from outside costs this entry its verdict, and no other."""

    def perform(self) -> Outcome:
        try:
            return super().perform()
        except Killed as error:
            return _Unsettled(Verdict.UNSUPPORTED, str(error))


def replay_on(
    servers: Servers, triton: str | None, entries: Sequence[Saved], target: Target | None, ignore_known: bool
) -> Iterator[Replayed]:
    """On `target`, or else on each entry's own targets."""
    tasks = []
    for saved in entries:
        for name in [target.name] if target else saved.entry.targets or ["sm90"]:
            try:
                if name not in TARGETS:
                    raise Invalid(f"this layoutfuzz has no target {name}")
                saved.entry.case.check_target(TARGETS[name])
            except Invalid as error:
                yield Replayed(saved, name, None, None, Outcome(Verdict.UNSUPPORTED, str(error)), Change.NOT_CHECKED)
            else:
                tasks.append((saved, _Replay(servers.setup(triton, TARGETS[name]), saved.entry.case)))
    for (saved, task), outcome in zip(tasks, servers.pool.map(task for _, task in tasks), strict=True):
        setup, entry = task.setup, saved.entry
        expected = None if ignore_known else entry.record_for(setup.build.name, setup.target.name)
        change = classify(entry, expected, outcome, setup.engines)
        # "Does my fix work?" A clean refusal is a fix for a crash.
        if ignore_known and outcome.verdict is Verdict.REJECTED and entry.finding and entry.finding.kind is Kind.CRASH:
            change = Change.FIXED
        yield Replayed(saved, setup.target.name, setup, expected, outcome, change)


def with_records(entry: Entry, results: Sequence[Replayed]) -> Entry:
    for result in results:
        if record := result.record:
            entry = entry.with_record(record)
    return entry
