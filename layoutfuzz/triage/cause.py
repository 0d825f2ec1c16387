"""A cause: one bug, as far as the evidence can tell, with its entry in a corpus."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from layoutfuzz.check.setup import Setup
from layoutfuzz.check.verdicts import WRONG_OUTPUT
from layoutfuzz.store.corpus import Saved
from layoutfuzz.store.entry import Status
from layoutfuzz.triage.failing import FailingCase
from layoutfuzz.triage.signatures import Signature


@dataclass(eq=False)
class Cause:
    signature: Signature
    saved: Saved
    target: str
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


def causes_in(entries: Iterable[Saved], setup: Setup, ignore_known: bool) -> list[Cause]:
    """The entries that this build is expected to fail. With `ignore_known`, all that ever failed, and none is known."""
    causes, build, target = [], setup.build.name, setup.target.name
    for saved in entries:
        entry, finding = saved.entry, saved.entry.finding
        record = entry.record_for(build, target)
        seen = record if record and record.kind else finding if ignore_known else None
        if seen and seen.kind and target in entry.targets:
            as_found = finding and (finding.kind, finding.symptom) == (seen.kind, seen.symptom)
            signature = Signature.of(entry.case, seen.kind, seen.symptom)
            signature = Signature.of_finding(entry.case, finding) if finding and as_found else signature
            known = entry.status is Status.KNOWN and not ignore_known
            confirm_on = seen.build if known and seen.build != build else None
            causes.append(Cause(signature, saved, target, known, confirm_on))
    return causes


def candidates(causes: Iterable[Cause], failing: FailingCase) -> list[Cause]:
    """The entries that might explain a failure. Open ones come first, since one that is met must fail the run."""
    symptoms = {failing.failure.symptom, *[WRONG_OUTPUT] * failing.may_hide_a_wrong_value}
    alike = (cause for cause in causes if not symptoms.isdisjoint(cause.signature.symptoms))
    return sorted(alike, key=lambda cause: (not cause.is_open, -len(cause.signature.traits)))
