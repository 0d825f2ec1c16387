"""The evidence that failures are grouped by. A signature can say only that two failures look alike."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

from layoutfuzz.case import Case
from layoutfuzz.check.modes import mode_behind
from layoutfuzz.compiler.passes import CHOOSE_LAYOUTS
from layoutfuzz.outcome import Kind
from layoutfuzz.program.language import Language
from layoutfuzz.program.step import Step
from layoutfuzz.program.traits import FLOATS, INCIDENTAL, OTHER_WIDTH
from layoutfuzz.store.entry import Finding

# A finding is named after one of these if it needs one, whatever operations that holds or serves.
_CONTEXTS = ("call", "loop", "view")
_BUFFER_USERS = {"mma", "async-copy", "tma", "tmem", "pipeline"}
_INDEXING = {"index"}  # no computed case does without
_EVERYWHERE = {*_INDEXING, "arithmetic"}
_OF_ELEMENTS = {FLOATS, OTHER_WIDTH}
_WORDLESS = re.compile("killed by|exit status|out of memory")
_PTX_ACCESS = re.compile(r"`(?:@\S+ )?(?!fence)(\w+\.[\w:]+)")  # as a race's detail quotes it, less its width


@dataclass(frozen=True)
class Signature:
    kind: Kind
    symptom: str
    operations: frozenset[str]
    traits: frozenset[str]  # of a shrunk case, what it cannot do without; its operations are among them
    language: Language
    is_computed: bool  # whether the case computes its indices and values, and so tests analyses more than layouts
    other_symptoms: frozenset[str] = frozenset()  # of cases that differ from it only in size or layout
    passes: frozenset[str] | None = None  # that are at fault; None if that has not been tried
    unsure: frozenset[str] = frozenset()  # passes that could not be left out
    accesses: tuple[str, ...] = ()  # the opcodes of the two that race, if both are known

    @classmethod
    def of(cls, case: Case, kind: Kind, symptom: str, detail: str = "") -> Self:
        telling = mode_behind(kind).telling_traits(case, kind)
        traits = case.traits if telling is None else telling.union(case.operations)
        operations = frozenset(case.operations)
        own = cls(kind, symptom, operations - _INDEXING, traits - _INDEXING, case.language, bool(case.scope.arrays))
        accesses = tuple(sorted(_PTX_ACCESS.findall(detail)))
        return replace(own, accesses=accesses) if kind is Kind.RACE and own.is_computed and len(accesses) == 2 else own

    @classmethod
    def of_finding(cls, case: Case, finding: Finding) -> Self:
        signature = cls.of(case, finding.kind, finding.symptom, finding.detail)
        signature = replace(signature, other_symptoms=frozenset(finding.other_symptoms))
        return signature.blaming(finding.passes, finding.unsure) if finding.passes or finding.unsure else signature

    def blaming(self, passes: Iterable[str], unsure: Iterable[str] = ()) -> Self:
        """Another choice of layouts can cure any bug of an analysis or a lowering, so such a cure says nothing."""
        telling = frozenset(passes).difference(() if self.kind is Kind.CRASH else CHOOSE_LAYOUTS)
        return replace(self, passes=telling, unsure=frozenset(unsure))

    @property
    def symptoms(self) -> frozenset[str]:
        return self.other_symptoms | {self.symptom}

    @property
    def unusual(self) -> frozenset[str]:
        return self.traits - self.operations - INCIDENTAL

    @property
    def names_a_check(self) -> bool:
        """An assertion or a kind of fault says what went wrong. A wrong value or a bare signal could be any bug."""
        return self.kind in (Kind.CRASH, Kind.FAULT, Kind.RACE) and not _WORDLESS.search(self.symptom)

    def blames_alike(self, other: "Signature") -> bool:
        """Each language has its own passes. One that only tidies can cure a bug of a layout by chance."""
        if self.passes is None or other.passes is None or self.language is not other.language:
            return True
        if self.passes <= other.unsure and other.passes <= self.unsure:
            return True  # neither has cleared a pass that the other names
        if self.passes and other.passes:
            return not self.passes.isdisjoint(other.passes)
        return not self.is_computed

    def has_all_of(self, cause: "Signature") -> bool:
        alike = (self.kind, self.symptom) == (cause.kind, cause.symptom)
        return alike and self.traits >= cause.traits and self.blames_alike(cause)

    @property
    def has_many_ways_in(self) -> bool:
        """Whether a case that needs all of this, and more, only takes a longer way to the same bug.

        That is so where the symptom names the check that failed. It is also so where the bug needs something
        particular in a computed case, whose other steps just compute the values for it.
        """
        is_particular = bool(self.unusual - _OF_ELEMENTS) or len(self.operations - _EVERYWHERE) > 1
        return self.names_a_check or (self.is_computed and is_particular)

    def needs_the_same_as(self, other: "Signature") -> bool:
        """One bug has many smallest cases, so either may have kept further traits, if they are incidental."""
        fewer, more = sorted((self.traits, other.traits), key=len)
        return fewer <= more and more - fewer <= INCIDENTAL

    def may_be(self, cause: "Signature") -> bool:
        """For a case that is not shrunk: whether `cause` would explain it."""
        return self.has_all_of(cause) and (cause.has_many_ways_in or self.operations == cause.operations)

    def matches(self, cause: "Signature") -> bool:
        """For a shrunk case: whether it has `cause`."""
        if cause.has_many_ways_in and (self.has_all_of(cause) or self._has_most_of(cause)):
            return True
        return self.symptom in cause.symptoms and self.needs_the_same_as(cause) and self.blames_alike(cause)

    def _has_most_of(self, cause: "Signature") -> bool:
        """A computed case has many ways to make its values, so the more else agrees, the less its traits must."""
        if not (self.is_computed and cause.is_computed and (self.kind, self.symptom) == (cause.kind, cause.symptom)):
            return False
        both_blame = (self.passes or frozenset()) & (cause.passes or frozenset())
        has_one_job = any(name not in CHOOSE_LAYOUTS and not name.endswith("-to-llvm") for name in both_blame)
        if self.names_a_check and (has_one_job or self._lacks_only_the_width_of(cause)):
            return True
        needed = cause.traits - _EVERYWHERE - _OF_ELEMENTS - INCIDENTAL
        share = len(needed & self.traits) / max(len(needed), 1)
        race_alike = bool(self.accesses) and self.accesses == cause.accesses and self.blames_alike(cause)
        return (bool(both_blame) or race_alike) and (share >= 0.5 if self.names_a_check else share > 0.5)

    def _lacks_only_the_width_of(self, cause: "Signature") -> bool:
        """A bug that needs few bytes shrinks to narrow elements or to few, by chance."""
        return bool(cause.unusual - _OF_ELEMENTS) and self.has_all_of(
            replace(cause, traits=cause.traits - {OTHER_WIDTH})
        )

    def is_kin_of(self, other: "Signature") -> bool:
        """One mistake can trip another check for each family of layouts, or give a wrong value and a fault by turns.

        Either shrinking met a symptom of the other, or both are crashes that need just the same unusual things.
        """
        no_coincidence = self.kind is other.kind is Kind.CRASH and len(self.unusual) > 1
        alike = no_coincidence or not self.symptoms.isdisjoint(other.symptoms)
        return alike and self.needs_the_same_as(other) and self.blames_alike(other)


def blamed_operation(case: Case, steps: tuple[Step, ...], among: frozenset[str] | None = None) -> str:
    """What a finding is named after. An operation on buffers comes before the steps that make, fill and read them."""
    suspects = set(case.operations).intersection(among or ()) or set(case.operations)
    suspects = suspects - _EVERYWHERE or suspects - _INDEXING or suspects
    if suspects & {"mma", "pipeline"}:
        suspects.discard("tmem")
    if suspects & _BUFFER_USERS:
        suspects -= {"shared", "view"}
    return next(
        name for name in (*_CONTEXTS, *(step.operation for step in steps), *case.operations) if name in suspects
    )
