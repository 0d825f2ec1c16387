"""What came of a case."""

from dataclasses import dataclass
from enum import StrEnum

from layoutfuzz.program.step import Step


class Verdict(StrEnum):
    PASSED = "passed"
    COMPILED = "compiled"
    REJECTED = "rejected"
    UNSUPPORTED = "unsupported"
    FAILED = "failed"

    @property
    def is_pass(self) -> bool:
        return self in (Verdict.PASSED, Verdict.COMPILED)

    @property
    def is_unchecked(self) -> bool:
        return self in (Verdict.REJECTED, Verdict.UNSUPPORTED)


class Kind(StrEnum):
    WRONG_RESULT = "wrong-result"
    FAULT = "fault"
    RACE = "race"
    CRASH = "crash"
    HANG = "hang"
    DISAGREEMENT = "disagreement"
    FALSE_ALARM = "false-alarm"
    MISSED_RACE = "missed-race"


SANITIZER_KINDS = (Kind.FALSE_ALARM, Kind.MISSED_RACE)
COMPILER, EMULATOR, GPU = "compile", "emulator", "gpu"
_TRAPPED = ("misaligned address", "device assertion")  # by every GPU


@dataclass(frozen=True)
class Failure:
    kind: Kind
    symptom: str  # free of numbers and names, so that one cause gives one symptom
    detail: str
    engines: tuple[str, ...]  # those that showed it
    steps: tuple[Step, ...] = ()  # those that it points to, if any
    round: int = 0  # which of the case's inputs showed it
    assembled: bool = False  # whether it takes the assembler to show it
    in_shared: bool = False  # whether only the bytes of shared memory show it
    element: tuple[str, int] | None = None  # the first wrong one: its parameter, and its place there

    def is_like(self, other: "Failure | None") -> bool:
        return other is not None and (self.kind, self.symptom) == (other.kind, other.symptom)

    @property
    def is_compiler_hang(self) -> bool:
        return self.kind is Kind.HANG and self.engines == (COMPILER,)

    @property
    def needs_emulator(self) -> bool:
        """Whether a GPU may well overlook it."""
        untrapped = self.kind is Kind.FAULT and self.symptom not in _TRAPPED and GPU not in self.engines
        return self.kind is Kind.RACE or self.in_shared or untrapped


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    message: str = ""  # why it was rejected or is unsupported, or what its mode made of it
    failure: Failure | None = None
    comparison: str | None = None  # what the emulator and the GPU each made of it, where both ran

    @classmethod
    def failed(cls, failure: Failure) -> "Outcome":
        return cls(Verdict.FAILED, failure=failure)
