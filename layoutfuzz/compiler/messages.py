"""What goes to a compiler worker, and what comes back."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from layoutfuzz.program.language import Language
from layoutfuzz.targets import Target

ALIGNED: list[object] = ["tt.divisibility", 16]


class Stage(Enum):
    """How far to compile."""

    IR = auto()  # the IR that the program determines: TTGIR for Gluon, and TTIR for plain Triton
    ASSEMBLY = auto()  # what the emulator runs
    BINARY = auto()


@dataclass(frozen=True)
class Request:
    module: str  # Python source that defines `kernel`
    signature: dict[str, str]  # a "constexpr" is 1, the one value that the JIT makes a constant of
    target: Target
    num_warps: int
    num_ctas: int = 1
    overflow_checks: bool = False
    until: Stage = Stage.BINARY
    sanitizer: str = ""
    language: Language = Language.GLUON
    tuning: dict[str, int] = field(default_factory=dict)  # further options, such as `num_stages`
    attributes: dict[str, list[list[object]]] | None = None  # by parameter; None is that all are aligned
    left_out: frozenset[str] | None = None  # unless None, the passes run one by one, and these not at all
    stop_before: int | None = None  # the number of a pass; the answer is then the IR that it would be given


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
    # How to encode each descriptor from the host, where there is TMA.
    tensor_maps: tuple[dict[str, Any], ...] = field(default=(), hash=False)
    descriptors_round: bool = False  # whether, where there is none, a descriptor says if it rounds to tf32
    passes: tuple[str, ...] = ()  # those that changed the IR, if they ran one by one


@dataclass(frozen=True)
class Rejection:
    message: str


@dataclass(frozen=True)
class PassRun:
    name: str  # as `triton-opt` knows it
    pipeline: str  # the name with its options
    number: int  # counts the passes of one compile


@dataclass(frozen=True)
class Crash:
    symptom: str
    detail: str
    lines: tuple[int, ...] = ()  # of the kernel's source
    in_assembler: bool = False
    hung: bool = False
    in_pass: PassRun | None = None  # if they ran one by one
