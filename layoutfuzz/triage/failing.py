"""A failing case, with what has been found out about it."""

import math
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

from layoutfuzz.case import Case
from layoutfuzz.check.checker import Checker
from layoutfuzz.outcome import Failure, Kind, Outcome
from layoutfuzz.store.entry import Record
from layoutfuzz.triage.blame import Blame
from layoutfuzz.triage.exhibits import Exhibits
from layoutfuzz.triage.signatures import Signature, blamed_operation


@dataclass(frozen=True)
class FailingCase:
    case: Case
    failure: Failure
    exhibits: Exhibits = Exhibits()  # noqa: RUF009 (it is frozen)
    elsewhere: tuple[Record, ...] = ()  # what the reference builds do with this very case
    other_symptoms: tuple[str, ...] = ()  # that shrinking met in cases with the same traits
    blame: Blame | None = None
    presumed: Signature | None = None  # the cause that it is counted under without having been isolated
    found_at: float = math.inf  # seconds into the run

    @cached_property
    def signature(self) -> Signature:
        own = Signature.of(self.case, self.failure.kind, self.failure.symptom, self.failure.detail)
        own = replace(own, other_symptoms=frozenset(self.other_symptoms))
        return self.presumed or (own.blaming(self.blame.passes, self.blame.unsure) if self.blame else own)

    @cached_property
    def op(self) -> str:
        among = self.presumed.operations if self.presumed else None
        return blamed_operation(self.case, self.failure.steps, among)

    @property
    def shared_with(self) -> frozenset[str]:
        """The builds that fail it in the same way."""
        own = self.failure.kind, self.failure.symptom
        return frozenset(record.build for record in self.elsewhere if (record.kind, record.symptom) == own)

    @property
    def passed_by(self) -> frozenset[str]:
        """A build that refuses the case, or fails it in another way, is in neither set: it cannot tell."""
        return frozenset(record.build for record in self.elsewhere if record.verdict.is_pass)

    @property
    def may_hide_a_wrong_value(self) -> bool:
        return self.failure.kind is Kind.FAULT and self.signature.is_computed

    def stamped(self, seconds: float) -> "FailingCase":
        """Unlike `replace`, this keeps what has been worked out."""
        stamped = copy(self)
        object.__setattr__(stamped, "found_at", seconds)
        return stamped

    def __getstate__(self) -> dict[str, object]:
        # Worked out before it is sent, since one process files the failures of all.
        return self.__dict__ | {"signature": self.signature, "op": self.op}


def look_for(failure: Failure, checker: Checker, case: Case) -> Outcome:
    """Checks `case` with no more than it takes to show `failure`.

    A fault costs a GPU its process, so the emulator stands in wherever it shows the failure too.
    """
    return checker.check(case, assemble=failure.assembled, spare_gpu=not failure.assembled)
