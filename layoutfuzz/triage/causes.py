"""Groups failures by cause, keeps one corpus entry for each, and says what to shrink next.

A failure that has every trait of a shrunk case, and its symptom, is counted under that cause. Any other is saved at
once and shrunk. Samples of each cause's failures are shrunk as well, in case another bug hides among them.
"""

import math
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from layoutfuzz.check.setup import Setup
from layoutfuzz.layouts.bases import is_power_of_two
from layoutfuzz.outcome import Kind
from layoutfuzz.program.traits import INCIDENTAL
from layoutfuzz.store import corpus
from layoutfuzz.store.corpus import Saved
from layoutfuzz.store.entry import Status
from layoutfuzz.triage.saving import entry_files, new_id
from layoutfuzz.triage.shrinking import FailingCase
from layoutfuzz.triage.signatures import Signature

MAX_WAITING = 50  # failures kept while one like them is being shrunk; more are only counted


@dataclass(eq=False)
class Cause:
    signature: Signature
    saved: Saved
    known: bool = False
    is_new: bool = False  # whether this run wrote its entry
    pending: bool = False  # whether its first shrink is yet to come
    cases: int = 0
    found_at: float = math.inf  # when the first failure that proved to be its own was seen
    engines: set[str] = field(default_factory=set)
    example: FailingCase | None = None
    waiting: list[FailingCase] = field(default_factory=list)
    sampled_traits: set[str] = field(default_factory=set)
    forms: list[Signature] = field(default_factory=list)  # of the failures that this run has shrunk to this cause

    def form_of(self, signature: Signature) -> Signature | None:
        alike = (form for form in (*self.forms, self.signature) if form.operations == signature.operations)
        return next(filter(signature.has_all_of, alike), None)

    def add_forms(self, forms: Iterable[Signature]) -> None:
        self.forms = list(dict.fromkeys([*self.forms, *forms]))

    def count(self, failing: FailingCase, cases: int = 1) -> None:
        self.cases += cases
        self.engines.update(failing.failure.engines)
        self.example = self.example or failing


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
    same_as: int | None  # which of the saved cases has its cause
    form: Signature  # as shrunk with its first symptom


def causes_in(entries: Iterable[Saved], setup: Setup, ignore_known: bool) -> list[Cause]:
    """The entries that this build is expected to fail. With `ignore_known`, all that ever failed, and none is known."""
    causes = []
    for saved in entries:
        entry = saved.entry
        record = entry.record_for(setup.build.name, setup.target.name)
        seen = record if record and record.kind else entry.finding if ignore_known else None
        if seen and seen.kind and setup.target.name in entry.targets:
            known = entry.status is Status.KNOWN and not ignore_known
            causes.append(Cause(Signature.of(entry.case, seen.kind, seen.symptom), saved, known))
    return causes


class Causes:
    def __init__(self, setup: Setup, folder: Path, earlier: list[Cause], taken_ids: Iterable[str]) -> None:
        self._setup = setup
        self._folder = folder
        self._causes = earlier
        self._ids = set(taken_ids)
        self.urgent: deque[Job] = deque()  # failures that no cause explains
        self.samples: deque[Job] = deque()
        self.last_new: float | None = None

    @property
    def findings(self) -> list[Cause]:
        return sorted((cause for cause in self._causes if cause.cases), key=lambda cause: (cause.known, -cause.cases))

    @property
    def met(self) -> tuple[Signature, ...]:
        return tuple(form for cause in self._causes for form in cause.forms)

    def earlier_like(self, failing: FailingCase) -> list[Cause]:
        """Open entries come first: one that is met must fail the run."""
        kind = failing.failure.kind
        kinds = (kind, Kind.FAULT) if kind is Kind.WRONG_RESULT else (kind,)  # it may turn out to be a stray access
        alike = (cause for cause in self._causes if not cause.is_new and cause.signature.kind in kinds)
        return sorted(alike, key=lambda cause: (cause.known, -len(cause.signature.traits)))

    def file(self, failing: FailingCase) -> None:
        signature = failing.signature
        if cause := self._covering(signature):
            cause.count(failing)
            self._consider_sample(cause, failing)
            return
        group = (signature.kind, signature.symptom, signature.operations)
        for cause in self._causes:
            if cause.pending and (cause.signature.kind, cause.signature.symptom, cause.signature.operations) == group:
                cause.count(failing)
                cause.waiting += [failing][: MAX_WAITING - len(cause.waiting)]
                return
        cause = self._add(failing, self._new_id(failing), shrunk=False)
        cause.pending = True
        self.urgent.append(Job(cause, failing, is_sample=False))

    def settle(self, job: Job, result: Shrunk, earlier: list[Cause]) -> None:
        """`earlier` are the causes whose cases the worker was given."""
        old, failing = job.cause, result.failing
        moved = 1 if job.is_sample else old.cases - len(old.waiting)
        old.cases -= moved
        if not job.is_sample:
            self._causes.remove(old)
        home = self._matching(failing.signature) or (None if result.same_as is None else earlier[result.same_as])
        if not home and not result.finished:
            # It ran out of time, so it is judged as a failure that was never shrunk would be.
            home = old if job.is_sample else self._covering(failing.signature)
        if home:
            home.count(failing, moved)
            home.found_at = min(home.found_at, failing.found_at)
            home.example = home.example if home.is_new or home.forms else failing
        elif job.is_sample or result.finished:
            home = self._add(failing, self._new_id(failing) if job.is_sample else old.saved.entry.id, shrunk=True)
            home.cases = moved
            self._absorb_into(home)
        else:
            old.cases += moved
            self._causes.append(old)
            return
        if result.finished:
            # With the operations that it came with, so that the next failure like it needs no shrinking.
            unshrunk = replace(result.form, operations=job.failing.signature.operations)
            home.add_forms([failing.signature, result.form, unshrunk])
        if not job.is_sample:
            corpus.remove(old.saved)
            for waiting in old.waiting:
                self.file(waiting)

    def restore(self) -> None:
        """Writes again any entry that a run beside this one, in the same folder, has replaced with its own."""
        for cause in self.findings:
            if cause.example and not cause.known and not cause.saved.file.exists():
                shrunk = bool(cause.forms)
                files = entry_files(cause.saved.entry.id, cause.example, self._setup, shrunk=shrunk)
                cause.saved = corpus.add(self._folder, *files)

    def _covering(self, signature: Signature) -> Cause | None:
        covering = (cause for cause in self._causes if not cause.pending and cause.form_of(signature))
        return min(covering, key=lambda cause: (-len(cause.signature.traits), cause.known), default=None)

    def _matching(self, signature: Signature) -> Cause | None:
        return next((cause for cause in self._causes if any(map(signature.matches, cause.forms))), None)

    def _absorb_into(self, cause: Cause) -> None:
        """An entry of this run that kept a trait which `cause` does without was only shrunk less far."""
        for other in [each for each in self._causes if each.is_new and not each.pending and each is not cause]:
            if other.signature.matches(cause.signature):
                self._causes.remove(other)
                corpus.remove(other.saved)
                cause.cases += other.cases
                cause.engines |= other.engines
                cause.found_at = min(cause.found_at, other.found_at)
                cause.add_forms(other.forms)
                self.samples = deque(job for job in self.samples if job.cause is not other)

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
        cause = Cause(failing.signature, saved, is_new=True, found_at=failing.found_at)
        cause.count(failing)
        self._causes.append(cause)
        if shrunk:
            self.last_new = time.monotonic()
        return cause
