"""A launch as plain data, which another process can repeat with another Triton."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from layoutfuzz.compiler.interpreter.footprint import Footprint
from layoutfuzz.compiler.messages import Binary
from layoutfuzz.compiler.numbers import numpy_type
from layoutfuzz.elements import Array
from layoutfuzz.errors import KernelFault
from layoutfuzz.program.language import Language
from layoutfuzz.targets import Target

Memory = Mapping[int, Array]  # the bytes of each region, by its address
TENSORS = "tensors"  # the list that the arguments' source takes its tensors from


@dataclass(frozen=True)
class Program:
    """All that a compile needs. The strings are Python source; the expressions are for the module's namespace."""

    module: str
    kernel: str
    signature: str
    constants: str  # by their paths among the arguments
    attributes: str  # what is known of the arguments, such as their alignment
    options: tuple[tuple[str, Any], ...]  # those that are not the default
    target: Target
    language: Language


@dataclass(frozen=True)
class Tensor:
    name: str
    element: str  # the name of its `tl.dtype`
    address: int
    size: int  # the bytes from its first element to the end of its last
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype = numpy_type(self.element)
        return np.dtype(np.uint8) if dtype in (None, bool) else np.dtype(dtype)

    def region_in(self, memory: Memory) -> int:
        return max(start for start in memory if start <= self.address)

    def values_in(self, memory: Memory) -> Array:
        """A flat view, with any gaps between its rows."""
        start = self.region_in(memory)
        return memory[start][self.address - start :][: self.size].view(self.dtype)

    def element_name(self, offset: int) -> str:
        """`out[3, 5]` for an offset into the flat view."""
        index, rest = [0] * len(self.shape), offset
        for dim in sorted(range(len(self.shape)), key=lambda dim: -self.strides[dim]):
            if self.strides[dim] > 0 and self.shape[dim] > 1:
                index[dim], rest = divmod(rest, self.strides[dim])
        if rest or not self.shape or any(at >= size for at, size in zip(index, self.shape, strict=True)):
            return f"the element at offset {offset} from {self.name}"
        return f"{self.name}[{', '.join(map(str, index))}]"


@dataclass(frozen=True)
class Recording:
    program: Program
    arguments: tuple[str, ...]  # an expression for each parameter
    tensors: tuple[Tensor, ...]
    grid: tuple[int, int, int]
    memory: Memory  # as it was before the launch
    ignores_races: bool = False  # a kernel runs on after one, so its result can still be compared
    has_addresses: bool = False  # whether its memory or its numbers hold addresses that the kernel follows

    def with_memory(self, memory: Memory) -> "Recording":
        return replace(self, memory=memory)


@dataclass(frozen=True)
class Question:
    """For a worker. Without a recording, it asks only whether the program compiles and fits."""

    program: Program
    recording: Recording | None = None
    run: int = 0  # for the interpreter: see `Freedom`
    programs: Array | None = None  # likewise: those to run, if not all
    left_out: frozenset[str] | None = None  # passes; with a set, they are run one by one
    seen: frozenset[int] = frozenset()  # hashes of code that need not be run again


@dataclass(frozen=True)
class Answer:
    memory: Memory | None = None  # after a launch that ran to its end, with no fault
    fault: KernelFault | None = None
    obstacle: str = ""  # why there is neither
    contended: bool = False  # from the interpreter: whether two atomics met at one address
    footprint: Footprint | None = None  # likewise
    passes: tuple[str, ...] = ()  # from a compile with `left_out`: those that changed the IR
    code: int = 0  # likewise: a hash of the assembly


def hash_of(binary: Binary) -> int:
    return hash((binary.assembly, binary.shared_bytes))
