"""Tensor memory: allocating, storing, loading, its views, and the copy from a shared buffer."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid, require
from layoutfuzz.layouts import Distributed, NVMMAShared, Shape, TensorMemory, TensorScales, Tiling
from layoutfuzz.layouts.bases import check_sizes
from layoutfuzz.layouts.tensor_memory import TENSOR_COLUMNS, Cells, reaches
from layoutfuzz.ops.asynchronous import BLACKWELL, MBARRIER_FLAWS, awaited, fence_for_async_proxy
from layoutfuzz.ops.shared import MAX_STAGES
from layoutfuzz.program.flaws import Flaw
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step, Synchronised
from layoutfuzz.program.traits import element_traits
from layoutfuzz.program.types import BufferType, TensorType, TmemType
from layoutfuzz.program.values import Buffer, Values
from layoutfuzz.program.writer import KernelWriter
from layoutfuzz.targets import Target

TMEM_WARPS = 4  # it takes so many to reach all the rows


def cells_of(memory: TmemType) -> Cells:
    return memory.tiling.cells(memory.allocated, memory.shape[-2:], memory.element.bits)


def check_reach(memory: TmemType, tensor: TensorType) -> None:
    require(isinstance(memory.tiling, TensorMemory), "memory", memory, "scales are reached only as their cells")
    alike = (memory.shape[-2:], memory.element) == (tensor.shape, tensor.element)
    require(alike and reaches(cells_of(memory), tensor.linear), "memory", memory, f"no warp reaches it as {tensor}")


def one_stage(scope: Scope, name: str) -> TmemType:
    memory = scope.tmem(name)
    require(not memory.stages, "memory", name, "one of its stages must be chosen first")
    return memory


@dataclass(frozen=True)
class TmemStep(Step):
    operation = "tmem"

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        return None if target.has_tmem else "tensor memory"


@dataclass(frozen=True)
class TmemAllocate(TmemStep, tag="tmem-allocate"):
    """A matrix or a stack of them, filled from `source` if there is one."""

    result: Result
    element: Element
    shape: Shape
    tiling: Tiling
    source: Name | None = None

    def infer(self, scope: Scope) -> None:
        if scope.num_warps < TMEM_WARPS or scope.num_ctas > 1 or scope.calls:
            raise Invalid(f"needs {TMEM_WARPS} warps or more, in one CTA and outside any call")
        stack, tile, bits = self.shape[:-2], self.shape[-2:], self.element.bits
        check_sizes("shape", tile, 2)
        require(
            len(stack) < 2 and 1 <= prod(stack) <= MAX_STAGES, "shape", self.shape, f"the limit is {MAX_STAGES} stages"
        )
        require(not stack or isinstance(self.tiling, TensorMemory), "shape", self.shape, "scales have no stages")
        widths = (8,) if isinstance(self.tiling, TensorScales) else (16,) if _is_strided(self.tiling) else (8, 16, 32)
        require(bits in widths, "element", self.element, f"its width must be among {list(widths)}")
        scope.tensor_columns += prod(stack) * self.tiling.columns(tile, bits)
        require(scope.tensor_columns <= TENSOR_COLUMNS, "shape", self.shape, "there is no more tensor memory")
        scope.define(self.result, TmemType(self.element, self.shape, self.tiling, tile))
        if self.source:
            check_reach(one_stage(scope, self.result), scope.tensor(self.source))

    def emit(self, kernel: KernelWriter) -> None:
        filling = [self.source] if self.source else []
        kernel.assign(
            self.result, f"{BLACKWELL}.allocate_tensor_memory", self.element, self.shape, self.tiling, *filling
        )

    def evaluate(self, values: Values) -> None:
        memory = Buffer.allocate(np.arange(prod(self.shape)).reshape(self.shape), self.element.dtype)
        values.buffers[self.result] = memory
        if self.source:
            memory.write(values[self.source])

    def counts(self, scope: Scope) -> bool:
        return self.source is not None

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from element_traits(self.element)
        if not isinstance(self.tiling, TensorMemory):
            yield "scales"
        elif self.tiling.block[0] == 64:
            yield "blocks of 64 rows"
        if _is_strided(self.tiling):
            yield "unpacked columns"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.source:
            yield replace(self, source=None)

    def describe(self, scope: Scope) -> str:
        filled = f"store of {scope.types[self.source]} to " if self.source else ""
        return f"{filled}{scope.types[self.result]}"


def _is_strided(tiling: Tiling) -> bool:
    return isinstance(tiling, TensorMemory) and tiling.col_stride > 1


@dataclass(frozen=True)
class TmemStore(TmemStep, tag="tmem-store"):
    memory: Name
    source: Name

    def infer(self, scope: Scope) -> None:
        check_reach(one_stage(scope, self.memory), scope.tensor(self.source))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.line(f"{self.memory}.store({self.source})")

    def evaluate(self, values: Values) -> None:
        values.buffers[self.memory].write(values[self.source])

    def describe(self, scope: Scope) -> str:
        return f"store of {scope.types[self.source]} to {scope.tmem(self.memory).tiling}"


@dataclass(frozen=True)
class TmemLoad(TmemStep, tag="tmem-load"):
    result: Result
    memory: Name
    layout: Distributed

    def infer(self, scope: Scope) -> None:
        memory = one_stage(scope, self.memory)
        scope.define(self.result, TensorType(memory.element, memory.shape, self.layout))
        check_reach(memory, scope.tensor(self.result))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.result, f"{self.memory}.load", self.layout)

    def evaluate(self, values: Values) -> None:
        values[self.result] = values.buffers[self.memory].read()

    def describe(self, scope: Scope) -> str:
        return f"load of {scope.types[self.memory]} as {self.layout}"


@dataclass(frozen=True)
class TmemCopy(Synchronised, TmemStep, tag="tmem-copy"):
    """From a shared buffer, and waited for. Into scales it is the form that gives every warp a copy."""

    memory: Name
    buffer: Name

    def infer(self, scope: Scope) -> None:
        memory, buffer = one_stage(scope, self.memory), scope.buffer(self.buffer)
        alike = (buffer.shape, buffer.element) == (memory.shape, memory.element)
        require(alike and _can_copy(buffer, memory), "buffer", buffer, f"no descriptor can copy it to {memory}")

    def emit(self, kernel: KernelWriter) -> None:
        fence_for_async_proxy(kernel, self.flaw)
        with awaited(kernel, [self.buffer, self.memory], self.flaw) as barrier:
            kernel.line(f"{BLACKWELL}.tcgen05_copy({self.buffer}, {self.memory})")
            kernel.line(f"{BLACKWELL}.tcgen05_commit({barrier})")

    def evaluate(self, values: Values) -> None:
        values.buffers[self.memory].write(values.buffers[self.buffer].read())

    def flaws(self, scope: Scope) -> tuple[Flaw, ...]:
        return *MBARRIER_FLAWS, Flaw.NO_FENCE

    def traits(self, scope: Scope) -> Iterator[str]:
        yield self.tag

    def describe(self, scope: Scope) -> str:
        return f"copy of {scope.types[self.buffer]} to {scope.tmem(self.memory).tiling}"


def _can_copy(buffer: BufferType, memory: TmemType) -> bool:
    """TMEMCopyOp::verify takes swizzled rows of 32-bit elements, or scales as rows of 16 bytes."""
    if isinstance(memory.tiling, TensorMemory):
        swizzled = (
            isinstance(buffer.layout, NVMMAShared) and buffer.layout.swizzle_bytes and not buffer.layout.transposed
        )
        return bool(swizzled) and memory.element.bits == 32 and memory.tiling.block[0] == 128
    rows, columns = memory.tiling.bases(memory.shape)
    return [buffer.offsets[basis] for basis in (*columns[:4], *rows[:5])] == [1 << bit for bit in range(9)]
