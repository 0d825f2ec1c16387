"""A cause: one bug, as far as the evidence can tell, with its entry in a corpus."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from layoutfuzz.case import Case
from layoutfuzz.check.setup import Setup
from layoutfuzz.check.verdicts import WRONG_OUTPUT
from layoutfuzz.outcome import Kind
from layoutfuzz.store.corpus import Saved
from layoutfuzz.store.entry import Entry, Finding, Record, Status
from layoutfuzz.triage.failing import FailingCase
from layoutfuzz.triage.signatures import Signature


@dataclass(eq=False)
class Cause:
    signature: Signature
    saved: Saved
    target: str  # on which its entry fails
    known: bool = False
    confirm_on: str | None = None  # the release whose record makes it known, if that is not the build under test
    unconfirmable: str | None = None  # why that release cannot be had; the cause is then neither known nor new
    is_new: bool = False  # whether this run wrote its entry
    pending: bool = False  # whether its first shrink is yet to come
    cases: int = 0
    found_at: float = math.inf  # when the first failure that proved to be its own was seen
    engines: set[str] = field(default_factory=set)
    example: FailingCase | None = None
    waiting: list[FailingCase] = field(default_factory=list)
    sampled_traits: set[str] = field(default_factory=set)
    forms: list[Signature] = field(default_factory=list)  # of the failures that this run has shrunk to this cause

    @property
    def is_open(self) -> bool:
        """Whether meeting it fails a run."""
        return not self.known and not self.unconfirmable

    @property
    def plain_forms(self) -> list[Signature]:
        """Those that need no more than its entry does."""
        return [form for form in self.forms if form.needs_the_same_as(self.signature)]

    def evidence_on(self, target: str) -> tuple[Case | None, Signature]:
        """With the case that shows whether a build still has it, if that fails on `target`."""
        return self.saved.entry.case if target == self.target else None, self.signature

    def admits(self, failing: FailingCase) -> bool:
        """Whether the builds that have `failing` are those that have this cause. No signature outweighs that."""
        if not failing.elsewhere:
            return not (self.known and self.confirm_on)
        if self.known and self.confirm_on:
            return self.confirm_on in failing.shared_with
        records = (record for record in self.saved.entry.verdicts if record.target == self.target)
        return not any(
            record.build in failing.shared_with
            if record.verdict.is_pass
            else record.build in failing.passed_by and record.symptom in self.signature.symptoms
            for record in records
        )

    def covers(self, failing: FailingCase) -> bool:
        return any(map(failing.signature.may_be, (*self.forms, self.signature))) and self.admits(failing)

    def add_forms(self, forms: Iterable[Signature]) -> None:
        self.forms = list(dict.fromkeys([*self.forms, *forms]))

    def count(self, failing: FailingCase, cases: int = 1) -> None:
        self.cases += cases
        self.engines.update(failing.failure.engines)
        self.example = self.example or failing


def causes_in(entries: Sequence[Saved], setup: Setup, ignore_known: bool) -> list[Cause]:
    """The entries that this build is expected to fail. With `ignore_known`, all that ever failed, and none is known."""
    causes, others, build, target = [], [], setup.build.name, setup.target.name
    for saved in entries:
        entry = saved.entry
        record = entry.record_for(build, target)
        seen = record if record and record.kind else entry.finding if ignore_known else None
        known = entry.status is Status.KNOWN and not ignore_known
        if seen and target in entry.targets:
            causes.append(_cause(saved, seen, target, build, known))
        elif known and entry.case.scope.arrays and (there := _failure_anywhere(entry, build)):
            others.append(_cause(saved, there, there.target, build, known))
    titles = {cause.saved.entry.cause for cause in causes if cause.known} - {""}
    return causes + [cause for cause in others if cause.saved.entry.cause in titles or _names_its_place(cause)]


def _cause(saved: Saved, seen: Record | Finding, target: str, build: str, known: bool) -> Cause:
    case, finding = saved.entry.case, saved.entry.finding
    assert seen.kind
    if finding and (finding.kind, finding.symptom) == (seen.kind, seen.symptom):
        signature = Signature.of_finding(case, finding)
    else:
        signature = Signature.of(case, seen.kind, seen.symptom)
    return Cause(signature, saved, target, known, seen.build if known and seen.build != build else None)


def _failure_anywhere(entry: Entry, build: str) -> Record | None:
    """The compiler lays a computed case out anew for each target, so it may miss a bug that another case meets."""
    found = entry.finding
    records = filter(None, (entry.record_for(build, target) for target in entry.targets))
    return next((each for each in records if found and (each.kind, each.symptom) == (found.kind, found.symptom)), None)


def _names_its_place(cause: Cause) -> bool:
    signature = cause.signature
    return signature.kind is Kind.CRASH and signature.names_a_check and bool(signature.passes)


def candidates(causes: Iterable[Cause], failing: FailingCase) -> list[Cause]:
    """The entries that might explain a failure. Open ones come first, since one that is met must fail the run."""
    symptoms = {failing.failure.symptom, *[WRONG_OUTPUT] * failing.may_hide_a_wrong_value}
    alike = (cause for cause in causes if not symptoms.isdisjoint(cause.signature.symptoms))
    return sorted(alike, key=lambda cause: (not cause.is_open, -len(cause.signature.traits)))
