"""Runs saved entries again, and holds each verdict against the one expected."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from packaging.version import Version

from layoutfuzz.check.setup import Setup
from layoutfuzz.errors import Invalid
from layoutfuzz.outcome import COMPILER, EMULATOR, GPU, Kind, Outcome, Verdict
from layoutfuzz.store.corpus import Saved
from layoutfuzz.store.entry import Entry, Record, Status
from layoutfuzz.targets import TARGETS, Target
from layoutfuzz.workers.servers import Servers
from layoutfuzz.workers.tasks import CheckCase


class Change(StrEnum):
    PASSING = "passing"
    STILL_FAILING = "still-failing"
    FIXED = "fixed"
    NEWLY_FAILING = "newly-failing"
    NOT_CHECKED = "not-checked"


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


def classify(entry: Entry, expected: Record | None, outcome: Outcome, engines: tuple[str, ...]) -> Change:
    failed_with = expected.kind if expected else None
    if outcome.verdict is Verdict.UNSUPPORTED:
        return Change.NOT_CHECKED
    if outcome.failure and outcome.failure.kind is failed_with:
        return Change.STILL_FAILING
    if outcome.verdict is Verdict.REJECTED:
        if failed_with is Kind.CRASH:
            return Change.FIXED
        # An imported case has never been seen to pass, so a refusal of it is no change.
        if entry.target and not entry.finding and not expected:
            return Change.NOT_CHECKED
        return Change.PASSING if expected and expected.verdict is Verdict.REJECTED else Change.NEWLY_FAILING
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


def replay(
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
                tasks.append((saved, CheckCase(servers.setup(triton, TARGETS[name]), saved.entry.case)))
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


def with_range(entry: Entry, results: Sequence[Replayed]) -> Entry:
    """Names the first bad build, and the first after the last bad one that is good. `results` are oldest first.

    Releases that were not tried again keep their place, from the entry's records for the same target.
    """
    records = [record for result in results if (record := result.record)]
    if not records:
        return entry
    tried = {record.build for record in records}
    kept = [each for each in entry.verdicts if each.target == records[0].target and each.is_release]
    for record in (each for each in kept if each.build not in tried):
        later = (at for at, each in enumerate(records) if Version(each.build) > Version(record.build))
        records.insert(next(later, len(records)), record)
    kinds = [record.kind for record in records if record.kind]
    kind = entry.finding.kind if entry.finding else next(iter(kinds), None)
    bad = [index for index, record in enumerate(records) if record.kind and record.kind is kind]
    good = [record.build for record in records[bad[-1] + 1 :] if not record.kind] if bad else []
    return replace(entry, first_bad=records[bad[0]].build if bad else None, first_fixed=next(iter(good), None))
