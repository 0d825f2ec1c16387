"""Blackwell's product over a pair of CTAs. Each holds half of both factors, and half of the accumulator's rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid, require
from layoutfuzz.layouts import Bases, Distributed, NVMMAShared
from layoutfuzz.layouts.bases import split_over_ctas
from layoutfuzz.ops.asynchronous import BLACKWELL, HOPPER, awaited
from layoutfuzz.ops.mma import DEPTH_BITS, can_sum, exact_product, factor_traits, held, shared_operand
from layoutfuzz.ops.tcgen05 import TCGEN05_MMA
from layoutfuzz.ops.tmem import TMEM_WARPS
from layoutfuzz.program.features import Feature
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.types import TensorType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter
from layoutfuzz.targets import Target

ROWS = (64, 128)  # in each CTA
MIN_COLUMNS, MAX_COLUMNS = 32, 256  # of one instruction
# By how the cluster splits the two factors, how it splits their product. TCGen5MMAOp::verify
SPLITS: dict[tuple[Bases, Bases], Bases] = {
    (((1, 0),), ((0, 1),)): ((1, 0),),
    (((1, 0), (2, 0)), ((0, 1), (0, 0))): ((1, 0), (2, 0)),
    (((1, 0), (0, 0)), ((0, 1), (0, 2))): ((1, 0), (0, 1)),
}


@dataclass(frozen=True)
class PairMma(Step, tag="pair-mma"):
    """`left @ right + start`, from two buffers. It brings its own tensor memory: no other step has any in a cluster."""

    operation = "mma"

    result: Result
    left: Name
    right: Name
    element: Element
    layout: Distributed
    start: Name | None = None

    def infer(self, scope: Scope) -> None:
        if scope.num_warps < TMEM_WARPS or scope.depth:
            raise Invalid(f"needs {TMEM_WARPS} warps or more, outside any call or loop")
        left, right = shared_operand(scope, self.left, 0), shared_operand(scope, self.right, 1)
        require(not left.stages and not right.stages, "left", self.left, "each operand must be one stage")
        deep = left.shape[1] == right.shape[0] >= DEPTH_BITS // left.element.bits
        require(deep, "right", right, f"its K must be that of {left}, and fill an instruction")
        summable = can_sum(left.element, right.element, self.element) and self.element is not Element.I32
        require(summable, "element", self.element, f"it cannot sum {left.element} times {right.element}")
        total = TensorType(self.element, (left.shape[0], right.shape[1]), self.layout)
        (rows, columns), _ = split_over_ctas(total.shape, self._split(scope))
        fits = rows in ROWS and MIN_COLUMNS <= columns <= MAX_COLUMNS
        require(fits, "left", left, f"no instruction makes {rows} x {columns} in each CTA")
        if self.start:
            start = scope.tensor(self.start)
            require((start.element, start.shape) == (total.element, total.shape), "start", start, f"it must be {total}")
        scope.define(self.result, total)

    def _split(self, scope: Scope) -> Bases:
        left, right = (scope.buffer(name).layout for name in (self.left, self.right))
        assert isinstance(left, NVMMAShared) and isinstance(right, NVMMAShared)
        require((left.cga, right.cga) in SPLITS, "right", right, "pairs of CTAs must split its columns and left's rows")
        return SPLITS[left.cga, right.cga]

    def emit(self, kernel: KernelWriter) -> None:
        shape, split = kernel.scope.tensor(self.result).shape, self._split(kernel.scope)
        block, total = split_over_ctas(shape, split)[0], kernel.fresh("total")
        stride, cga = 32 // self.element.bits, [list(basis) for basis in split]
        tiling = f"{BLACKWELL}.TensorMemoryLayout({block}, {stride}, {cga}, two_ctas=True)"
        kernel.assign(total, f"{BLACKWELL}.allocate_tensor_memory", self.element, shape, tiling)
        if self.start:
            kernel.line(f"{total}.store(gl.convert_layout({self.start}, {total}.get_reg_layout()))")
        with awaited(kernel, [self.left, self.right], None) as barrier:
            # One CTA of the pair issues it, so the other's factors, accumulator and mbarrier must be ready.
            kernel.line(f"{HOPPER}.fence_async_shared(cluster=True)")
            kernel.line(f"{HOPPER}.cluster.barrier()")
            options = {"use_acc": bool(self.start), "mbarriers": f"[{barrier}]"}
            kernel.line(kernel.call(TCGEN05_MMA, self.left, self.right, total, **options))
        kernel.assign(self.result, "gl.convert_layout", f"{total}.load()", self.layout)

    def evaluate(self, values: Values) -> None:
        start = values[self.start] if self.start else np.zeros(())
        values[self.result] = exact_product([held(values, self.left)], held(values, self.right), start, self.element)

    def needs(self, scope: Scope) -> Feature | None:
        return Feature.PAIR_PRODUCTS

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        return None if target.has_tmem else "tensor memory"

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from ("tcgen05", "a pair of CTAs")
        yield from factor_traits(scope.types[self.left].element)

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, start=None)

    def describe(self, scope: Scope) -> str:
        return f"product of {scope.types[self.left]} and {scope.types[self.right]} over pairs of CTAs"
