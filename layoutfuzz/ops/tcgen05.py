"""Blackwell's matrix product, which accumulates in tensor memory."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import require
from layoutfuzz.layouts import TensorMemory
from layoutfuzz.ops.asynchronous import BLACKWELL, MBARRIER_FLAWS, awaited, fence_for_async_proxy
from layoutfuzz.ops.mma import DEPTH_BITS, can_sum, exact_product, factor_traits, held, shared_operand
from layoutfuzz.ops.tmem import TmemStep, cells_of, one_stage
from layoutfuzz.program.flaws import Flaw
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Step, Synchronised
from layoutfuzz.program.types import BufferType, MemoryType, TmemType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter
from layoutfuzz.targets import Target

MIN_COLUMNS = 16  # of one instruction
TCGEN05_MMA = f"{BLACKWELL}.tcgen05_mma"


def check_tcgen05(left: MemoryType, right: BufferType, total: TmemType) -> None:
    """Any of the three may be a stack, of which one stage at a time is used."""
    (rows, depth), (own_depth, columns), tiling = left.shape[-2:], right.shape[-2:], total.tiling
    fits = (rows, columns) == total.shape[-2:] and depth == own_depth >= DEPTH_BITS // left.element.bits
    require(fits, "accumulator", total.shape, f"the operands are {list(left.shape)} and {list(right.shape)}")
    summable = can_sum(left.element, right.element, total.element)
    require(summable, "accumulator", total.element, f"it cannot sum {left.element} times {right.element}")
    # TCGen5MMAOp::verify
    tiled = isinstance(tiling, TensorMemory) and min(tiling.block[1], columns) >= MIN_COLUMNS
    unpacked = isinstance(tiling, TensorMemory) and tiling.col_stride * total.element.bits == 32
    require(tiled and unpacked, "accumulator", tiling, f"its blocks need {MIN_COLUMNS} columns, one for each element")
    if isinstance(left, TmemType):
        packed = isinstance(left.tiling, TensorMemory) and left.tiling.col_stride == 1
        in_line = cells_of(left).rows == cells_of(total).rows and not any(row[1] for row in cells_of(total).rows)
        require(packed and in_line, "left", left.tiling, "it must be packed, in the rows of the accumulator")


def tcgen05_lacks(target: Target, total: TmemType) -> str | None:
    if not target.has_tmem:
        return "tensor memory"
    return "tcgen05's products of integers" if total.element is Element.I32 and not target.has_tmem_int8 else None


@dataclass(frozen=True)
class TensorMma(Synchronised, TmemStep, tag="tensor-mma"):
    """Adds `left @ right` to `accumulator`, or `overwrites` it, and waits. `left` is a buffer or tensor memory."""

    operation = "mma"

    left: Name
    right: Name
    accumulator: Name
    overwrites: bool = False
    commits: bool = False  # whether a commit of its own reports to the mbarrier

    def infer(self, scope: Scope) -> None:
        in_tmem = isinstance(scope.lookup(self.left), TmemType)
        left = scope.tmem(self.left) if in_tmem else shared_operand(scope, self.left, 0)
        right = shared_operand(scope, self.right, 1)
        require(not left.stages and not right.stages, "left", self.left, "each operand must be one stage")
        require(self.left != self.accumulator, "left", self.left, "it must not be the accumulator")
        check_tcgen05(left, right, one_stage(scope, self.accumulator))

    def emit(self, kernel: KernelWriter) -> None:
        fence_for_async_proxy(kernel, self.flaw)
        with awaited(kernel, self.operands, self.flaw) as barrier:
            reports = {} if self.commits else {"mbarriers": f"[{barrier}]"}
            kernel.line(self.call(kernel, use_acc=not self.overwrites, **reports))
            if self.commits:
                kernel.line(f"{BLACKWELL}.tcgen05_commit({barrier})")

    def call(self, kernel: KernelWriter, **options: object) -> str:
        return kernel.call(TCGEN05_MMA, *self.operands, **options)

    def evaluate(self, values: Values) -> None:
        total, element = values.buffers[self.accumulator], values.scope.tmem(self.accumulator).element
        start = np.zeros(()) if self.overwrites else total.read()
        total.write(exact_product([held(values, self.left)], held(values, self.right), start, element))

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        return tcgen05_lacks(target, scope.tmem(self.accumulator))

    def flaws(self, scope: Scope) -> tuple[Flaw, ...]:
        return *MBARRIER_FLAWS, Flaw.NO_FENCE

    def traits(self, scope: Scope) -> Iterator[str]:
        yield "tcgen05"
        yield from factor_traits(scope.types[self.left].element)
        if isinstance(scope.types[self.left], TmemType):
            yield "an operand in tensor memory"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield from [replace(self, overwrites=True)] * (not self.overwrites)
        yield from [replace(self, commits=False)] * self.commits

    def describe(self, scope: Scope) -> str:
        left, right, total = (scope.types[name] for name in (self.left, self.right, self.accumulator))
        return f"product of {left} and {right} into {total}"
