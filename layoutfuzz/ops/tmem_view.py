"""Views of tensor memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from layoutfuzz.errors import require
from layoutfuzz.layouts import TensorMemory, TensorScales
from layoutfuzz.layouts.bases import check_power_of_two, flatten, span
from layoutfuzz.ops.asynchronous import BLACKWELL
from layoutfuzz.ops.tmem import TmemAllocate, TmemStep, one_stage
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.types import TmemType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import RUNTIME_ZERO, KernelWriter


@dataclass(frozen=True)
class TmemSlice(TmemStep, tag="tmem-slice"):
    """Some of the columns."""

    result: Result
    memory: Name
    start: int
    length: int

    def infer(self, scope: Scope) -> None:
        memory = one_stage(scope, self.memory)
        require(isinstance(memory.tiling, TensorMemory), "memory", self.memory, "scales cannot be sliced")
        rows, columns = memory.shape
        check_power_of_two("length", self.length, columns)
        require(self.length * memory.element.bits >= 32, "length", self.length, "it must fill a column")
        aligned = self.start in range(0, columns, self.length)
        require(aligned, "start", self.start, f"it must be a multiple of the length, within {columns}")
        scope.define(self.result, replace(memory, shape=(rows, self.length)))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.result, f"{self.memory}.slice", self.start, self.length)

    def evaluate(self, values: Values) -> None:
        memory = values.buffers[self.memory]
        values.buffers[self.result] = memory.viewed(memory.offsets[:, self.start : self.start + self.length])

    def traits(self, scope: Scope) -> Iterator[str]:
        yield self.tag

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.start:
            yield replace(self, start=0)


@dataclass(frozen=True)
class TmemIndex(TmemStep, tag="tmem-index"):
    """One stage. A `dynamic` index is one that the compiler cannot see."""

    result: Result
    memory: Name
    index: int
    dynamic: bool = False

    def infer(self, scope: Scope) -> None:
        memory = scope.tmem(self.memory)
        require(memory.stages and 0 <= self.index < memory.shape[0], "index", self.index, "there is no such stage")
        scope.define(self.result, replace(memory, shape=memory.shape[1:]))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(
            self.result, f"{self.memory}.index", f"{RUNTIME_ZERO} + {self.index}" if self.dynamic else self.index
        )

    def evaluate(self, values: Values) -> None:
        memory = values.buffers[self.memory]
        values.buffers[self.result] = memory.viewed(memory.offsets[self.index])

    def traits(self, scope: Scope) -> Iterator[str]:
        yield self.tag

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.dynamic or self.index:
            yield replace(self, dynamic=False, index=self.index * self.dynamic)


@dataclass(frozen=True)
class TmemCells(TmemStep, tag="tmem-cells"):
    """A whole allocation as the rows and columns of the hardware, which shows where each element, and copy, lies."""

    result: Result
    memory: Name

    @staticmethod
    def allows(scope: Scope, name: str) -> bool:
        memory = one_stage(scope, name)
        rows, columns = memory.tiling.bases(memory.allocated)
        filled = isinstance(memory.tiling, TensorScales) or all(map(any, rows + columns))
        return filled and isinstance(scope.definitions[name], TmemAllocate)

    def infer(self, scope: Scope) -> None:
        require(self.allows(scope, self.memory), "memory", self.memory, "it must be an allocation with no empty cell")
        memory = scope.tmem(self.memory)
        shape = tuple(1 << len(bases) for bases in memory.tiling.bases(memory.shape))
        scope.define(self.result, TmemType(memory.element, shape, TensorMemory(shape), shape))

    def emit(self, kernel: KernelWriter) -> None:
        cells = kernel.scope.tmem(self.result)
        reinterpret = kernel.renamed(f"{BLACKWELL}.tensor_memory_descriptor", "reinterpret", "_reinterpret", "as_cells")
        kernel.assign(self.result, reinterpret, self.memory, cells.element, cells.shape, cells.tiling)

    def evaluate(self, values: Values) -> None:
        memory = values.scope.tmem(self.memory)
        rows, columns = (span(flatten(each, memory.shape) for each in own) for own in memory.tiling.bases(memory.shape))
        values.buffers[self.result] = values.buffers[self.memory].viewed(rows[:, None] ^ columns)

    def traits(self, scope: Scope) -> Iterator[str]:
        yield self.tag
