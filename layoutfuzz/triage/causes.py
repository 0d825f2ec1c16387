"""Groups the failures of a run by cause, keeps one corpus entry for each, and says what to shrink next.

A failure that has every trait of a shrunk case, and its symptom, is counted under that cause. Any other is saved at
once and shrunk. Samples of each cause's failures are shrunk as well, in case another bug hides among them.
"""

import time
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from layoutfuzz.check.setup import Setup
from layoutfuzz.layouts.bases import is_power_of_two
from layoutfuzz.outcome import Kind
from layoutfuzz.program.traits import INCIDENTAL
from layoutfuzz.store import corpus
from layoutfuzz.triage.cause import Cause, candidates
from layoutfuzz.triage.failing import FailingCase
from layoutfuzz.triage.saving import entry_files, new_id
from layoutfuzz.triage.signatures import Signature

MAX_WAITING = 50  # failures kept while one like them is being shrunk; more are only counted


@dataclass(frozen=True)
class Job:
    cause: Cause
    failing: FailingCase
    is_sample: bool


@dataclass(frozen=True)
class Shrunk:
    """What came of a job."""

    failing: FailingCase
    finished: bool
    forms: tuple[Signature, ...]  # the first has the symptom that it came with
    same_as: tuple[int, ...] = ()  # which of the saved cases have its cause
    trouble: str | None = None  # what cut it short, other than the time

    def saved_cause(self, earlier: Sequence[Cause]) -> Cause | None:
        """`earlier` are the causes whose cases the worker was given."""
        return next((earlier[index] for index in self.same_as if earlier[index].admits(self.failing)), None)


def _group(failing: FailingCase) -> object:
    signature = failing.signature
    return signature.kind, signature.symptom, signature.operations, failing.passed_by, failing.shared_with


class Causes:
    def __init__(
        self, setup: Setup, folder: Path, earlier: list[Cause], taken_ids: Iterable[str], baseline: str | None = None
    ) -> None:
        self._setup = setup
        self._folder = folder
        self._causes = earlier
        self._ids = set(taken_ids)
        self._baseline = baseline
        self._old_in_disguise: set[Signature] = set()  # cases that the baseline could judge only once they were shrunk
        self.old: Counter[tuple[str, str]] = Counter()  # failures that the baseline shares, by kind and operation
        self.urgent: deque[Job] = deque()  # failures that no cause explains
        self.samples: deque[Job] = deque()
        self.last_new: float | None = None

    @property
    def findings(self) -> list[Cause]:
        met = (cause for cause in self._causes if cause.cases)
        return sorted(met, key=lambda cause: (not cause.is_open, -cause.cases))

    @property
    def met(self) -> tuple[Signature, ...]:
        return tuple(form for cause in self._causes for form in cause.forms)

    @property
    def blamed(self) -> tuple[Signature, ...]:
        """The causes that leaving out a pass cures."""
        forms = (form for cause in self._causes for form in cause.forms or [cause.signature])
        return tuple(form for form in forms if form.passes and form.kind is not Kind.CRASH)

    def earlier_like(self, failing: FailingCase) -> list[Cause]:
        return candidates((cause for cause in self._causes if not cause.is_new), failing)

    def goals(self, job: Job) -> tuple[Signature, ...]:
        """The signatures at which shrinking may stop."""
        return (*job.cause.forms, job.cause.signature) if job.is_sample else ()

    def decides_the_run(self, job: Job) -> bool:
        """Whether the run would fail for this failure alone, though shrinking may yet show it to be known or old."""
        if job.is_sample or any(cause.is_open and not cause.pending for cause in self.findings):
            return False
        may_be_old = self._baseline or any(cause.known for cause in self.earlier_like(job.failing))
        return bool(may_be_old) and not job.failing.passed_by

    def file(self, failing: FailingCase) -> None:
        signature = failing.signature
        if self._baseline in failing.shared_with or (signature in self._old_in_disguise and not failing.passed_by):
            self.old[signature.kind, failing.op] += 1
            return
        if cause := self._covering(failing):
            cause.count(failing)
            self._consider_sample(cause, failing)
            return
        for cause in self._causes:
            if cause.pending and cause.example and _group(cause.example) == _group(failing):
                cause.count(failing)
                cause.waiting += [failing][: MAX_WAITING - len(cause.waiting)]
                return
        cause = self._add(failing, self._new_id(failing), shrunk=False)
        cause.pending = True
        self.urgent.append(Job(cause, failing, is_sample=False))

    def settle(self, job: Job, result: Shrunk, earlier: Sequence[Cause]) -> None:
        """`earlier` are the causes whose cases the worker was given."""
        before, failing = job.cause, result.failing
        moved = 1 if job.is_sample else before.cases - len(before.waiting)
        if self._baseline in failing.shared_with:
            self.old[failing.failure.kind, failing.op] += moved
            self._old_in_disguise.add(job.failing.signature)
        elif home := self._home(job, result, earlier):
            home.count(failing, moved)
            home.found_at = min(home.found_at, failing.found_at)
            home.example = home.example if home.is_new or home.forms else failing
            if result.finished:
                # With the operations that it came with, so that the next failure like it needs no shrinking.
                home.add_forms([*result.forms, replace(result.forms[0], operations=job.failing.signature.operations)])
                self._absorb_into(home)
        else:
            return
        before.cases -= moved
        if not job.is_sample:
            self._causes.remove(before)
            corpus.remove(before.saved)
            for waiting in before.waiting:
                self.file(waiting)

    def restore(self) -> None:
        """Writes again any entry that a run beside this one, in the same folder, has replaced with its own."""
        for cause in self.findings:
            if cause.example and cause.is_open and not cause.saved.file.exists():
                shrunk = bool(cause.forms)
                files = entry_files(cause.saved.entry.id, cause.example, self._setup, shrunk=shrunk)
                cause.saved = corpus.add(self._folder, *files)

    def _home(self, job: Job, result: Shrunk, earlier: Sequence[Cause]) -> Cause | None:
        """The cause of a shrunk failure, made if need be. None leaves it where it is."""
        failing = result.failing
        settled = (cause for cause in self._causes if cause.admits(failing) and _explains(cause, result.forms))
        if home := _likeliest(settled) or result.saved_cause(earlier):
            return home
        if not result.finished:
            # It ran out of time, so it is judged as a failure that was never shrunk would be.
            return self._covering(failing)
        home = self._add(failing, self._new_id(failing) if job.is_sample else job.cause.saved.entry.id, shrunk=True)
        home.cases = 0
        return home

    def _covering(self, failing: FailingCase) -> Cause | None:
        return _likeliest(cause for cause in self._causes if not cause.pending and cause.covers(failing))

    def _absorb_into(self, cause: Cause) -> None:
        """An entry of this run that `cause` explains was only shrunk less far, or was met in another form."""
        if not cause.is_new:
            return
        for other in [each for each in self._causes if each.is_new and each.forms and each is not cause]:
            if other.example and cause.admits(other.example) and _explains(cause, other.forms):
                self._causes.remove(other)
                corpus.remove(other.saved)
                cause.cases += other.cases
                cause.engines |= other.engines
                cause.found_at = min(cause.found_at, other.found_at)
                cause.add_forms(other.forms)
                self.samples = deque(replace(job, cause=cause) if job.cause is other else job for job in self.samples)
        self._record_symptoms(cause)

    def _record_symptoms(self, cause: Cause) -> None:
        """So that the entry stands for them all in later runs too."""
        entry = cause.saved.entry
        assert entry.finding
        others = tuple(
            sorted({symptom for form in cause.plain_forms for symptom in form.symptoms} - {entry.finding.symptom})
        )
        if others != entry.finding.other_symptoms and cause.saved.file.exists():
            cause.saved = corpus.update(
                cause.saved, replace(entry, finding=replace(entry.finding, other_symptoms=others))
            )

    def _consider_sample(self, cause: Cause, failing: FailingCase) -> None:
        """Failures number 1, 2, 4, 8, ..., and the first with each further trait."""
        extra = failing.signature.traits - cause.signature.traits - INCIDENTAL
        if is_power_of_two(cause.cases) or not extra <= cause.sampled_traits:
            cause.sampled_traits |= extra
            (self.samples.appendleft if cause.cases == 1 else self.samples.append)(Job(cause, failing, is_sample=True))

    def _new_id(self, failing: FailingCase) -> str:
        identifier = new_id(failing, self._setup, self._ids)
        self._ids.add(identifier)
        return identifier

    def _add(self, failing: FailingCase, identifier: str, *, shrunk: bool) -> Cause:
        saved = corpus.add(self._folder, *entry_files(identifier, failing, self._setup, shrunk=shrunk))
        cause = Cause(failing.signature, saved, self._setup.target.name, is_new=True, found_at=failing.found_at)
        cause.count(failing)
        self._causes.append(cause)
        if shrunk:
            self.last_new = time.monotonic()
        return cause


def _explains(cause: Cause, forms: Sequence[Signature]) -> bool:
    """An entry from before this run stands only for the symptoms that it records."""
    if any(form.matches(own) for form in forms for own in cause.forms):
        return True
    return cause.is_new and any(form.is_kin_of(own) for form in forms for own in cause.plain_forms)


def _likeliest(causes: Iterable[Cause]) -> Cause | None:
    return min(causes, key=lambda cause: (-len(cause.signature.traits), not cause.is_open), default=None)
