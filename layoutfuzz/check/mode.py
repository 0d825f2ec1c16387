"""A mode says what is under test. Ordinarily that is the compiled kernel; it can also be one of Triton's sanitizers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from layoutfuzz.case import Case
from layoutfuzz.outcome import Kind, Outcome
from layoutfuzz.program.writer import KernelText
from layoutfuzz.reduce.reducer import EVERYTHING, Pass

if TYPE_CHECKING:
    from layoutfuzz.check.checker import Checker


@dataclass(frozen=True)
class FollowUps:
    """What came of the further cases that a mode made from one that passed."""

    results: tuple[str, ...] = ()  # a few words on each
    failed: tuple[Case, Outcome] | None = None  # one that failed, which then stands for the case


class Mode(Protocol):
    kinds: tuple[Kind, ...]  # of failure, which no other mode can find
    passes: tuple[Pass, ...]  # that shrink such a failure
    follow_ups_title: str

    def check(
        self, checker: "Checker", case: Case, text: KernelText, engines: tuple[str, ...], assemble: bool
    ) -> Outcome: ...

    def follow_up(self, checker: "Checker", passed: Case) -> FollowUps: ...

    def telling_traits(self, case: Case, kind: Kind) -> frozenset[str] | None:
        """The traits that tell its failures apart, or None to go by the layouts."""

    def summary(self, follow_ups: Mapping[str, int]) -> dict[str, object]:
        """The keys that it adds to the JSON of a run."""


class OrdinaryMode(Mode):
    """The kernel must compute what the reference does, with no fault or race."""

    kinds = ()
    passes = EVERYTHING
    follow_ups_title = ""

    def check(
        self, checker: "Checker", case: Case, text: KernelText, engines: tuple[str, ...], assemble: bool
    ) -> Outcome:
        return checker.compile_and_run(case, text, engines, assemble)

    def follow_up(self, checker: "Checker", passed: Case) -> FollowUps:
        return FollowUps()

    def telling_traits(self, case: Case, kind: Kind) -> None:
        return None

    def summary(self, follow_ups: Mapping[str, int]) -> dict[str, object]:
        return {}
