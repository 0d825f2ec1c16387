"""What goes to a compiler worker, and what comes back."""

from dataclasses import dataclass, field
from enum import Enum, auto

from layoutfuzz.targets import Target


class Stage(Enum):
    """How far to compile."""

    TTGIR = auto()
    ASSEMBLY = auto()  # what the emulator runs
    BINARY = auto()


@dataclass(frozen=True)
class Request:
    module: str  # Python source that defines `kernel`
    signature: dict[str, str]
    target: Target
    num_warps: int
    num_ctas: int = 1
    overflow_checks: bool = False
    until: Stage = Stage.BINARY
    sanitizer: str = ""


@dataclass(frozen=True)
class AllowTracing:
    """The answer is the worker's process id."""

    tracer: int


@dataclass(frozen=True)
class Binary:
    name: str
    target: Target
    num_warps: int
    num_ctas: int
    shared_bytes: int
    assembly: str
    code: bytes | None = field(repr=False)  # None unless the assembler ran
    scratch_bytes: int = 0  # of global memory, for each CTA
    profile_bytes: int = 0  # likewise, for instrumentation


@dataclass(frozen=True)
class Rejection:
    message: str


@dataclass(frozen=True)
class Crash:
    symptom: str
    detail: str
    lines: tuple[int, ...] = ()  # of the kernel's source
    in_assembler: bool = False
    hung: bool = False
