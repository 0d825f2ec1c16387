"""Pipelines with tensor cores on one side."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from layoutfuzz.errors import require
from layoutfuzz.layouts import Distributed
from layoutfuzz.ops import tma
from layoutfuzz.ops.asynchronous import HOPPER, fence_for_async_proxy
from layoutfuzz.ops.mma import ACCUMULATORS, check_instruction, exact_product, held, is_wgmma_layout, shared_operand
from layoutfuzz.ops.pipeline import load_stage, stacked, tile_pointers
from layoutfuzz.ops.ring import EMPTY, FULL, STAGE, Ring, Side
from layoutfuzz.ops.tcgen05 import TCGEN05_MMA, check_tcgen05, tcgen05_lacks
from layoutfuzz.ops.tmem import check_reach, one_stage
from layoutfuzz.program.data import Span
from layoutfuzz.program.flaws import Flaw
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name
from layoutfuzz.program.types import TensorType, TmemType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter
from layoutfuzz.targets import Target

_FACTORS = Span(-2, 2)


@dataclass(frozen=True)
class TmaToProduct(Ring, tag="tma-to-product"):
    """TMA brings each tile, and tensor cores multiply it by `right`.

    tcgen05 adds them all to an `accumulator` in tensor memory. wgmma adds each to a tensor, and the sum is an output.
    """

    right: Name
    accumulator: Name

    def _on_tcgen05(self, scope: Scope) -> bool:
        return isinstance(scope.types[self.accumulator], TmemType)

    def infer(self, scope: Scope) -> None:
        super().infer(scope)
        tma.check_block(scope, self.buffer)
        ring, right = shared_operand(scope, self.buffer, 0), shared_operand(scope, self.right, 1)
        require(not right.stages, "right", self.right, "one of its stages must be chosen first")
        scope.input(f"into_{self.buffer}", ring.element, stacked(ring.shape[1:], self.tiles), _FACTORS)
        if isinstance(scope.lookup(self.accumulator), TmemType):
            check_tcgen05(ring, right, one_stage(scope, self.accumulator))
            return
        total = scope.tensor(self.accumulator)
        fits = ring.shape[1:] == (total.shape[0], right.shape[0]) and right.shape[1:] == total.shape[1:]
        summable = ring.element is right.element and total.element in ACCUMULATORS.get(ring.element, ())
        require(fits and summable and is_wgmma_layout(total.layout), "accumulator", total, "wgmma cannot add to it")
        check_instruction(total, ring, 0)
        scope.plain_output(f"from_{self.buffer}", total.element, stacked(total.shape, self.tiles))

    def prepare(self, kernel: KernelWriter) -> tuple[Side, Side]:
        ring = kernel.scope.buffer(self.buffer)
        source = tma.make_descriptor(
            kernel, kernel.base(f"into_{self.buffer}"), stacked(ring.shape[1:], self.tiles), ring
        )
        fence_for_async_proxy(kernel, self.flaw)
        output = {} if self._on_tcgen05(kernel.scope) else {"end": kernel.base(f"from_{self.buffer}")}
        return {"end": source}, {"right": self.right, "total": self.accumulator, **output}

    def produce(self, kernel: KernelWriter) -> None:
        load_stage(kernel, kernel.scope.buffer(self.buffer))

    def consume(self, kernel: KernelWriter) -> None:
        if self._on_tcgen05(kernel.scope):
            releases = "" if self.flaw is Flaw.EARLY_RELEASE else f", mbarriers=[{EMPTY}]"
            kernel.line(f"{TCGEN05_MMA}({STAGE}, right, total{releases})")
            return
        kernel.line(f"product = {HOPPER}.warpgroup_mma({STAGE}, right, total, is_async=True)")
        kernel.line(f"product = {HOPPER}.warpgroup_mma_wait(0, [product])")
        self.release(kernel)
        kernel.line(f"gl.store({tile_pointers(kernel, kernel.scope.tensor(self.accumulator))}, product)")

    def evaluate(self, values: Values) -> None:
        stages, element = self.stages_in_turn(values), values.scope.types[self.accumulator].element
        tiles = list(values.input(f"into_{self.buffer}").reshape(self.tiles, *stages[0].offsets.shape))
        for stage, tile in zip(stages, tiles, strict=True):
            stage.write(tile)
        right, start = held(values, self.right), held(values, self.accumulator)
        if self._on_tcgen05(values.scope):
            values.buffers[self.accumulator].write(exact_product(tiles, right, start, element))
        else:
            sums = [exact_product([tile], right, start, element) for tile in tiles]
            values.output(f"from_{self.buffer}")[...] = np.concatenate(sums)

    def flaws(self, scope: Scope) -> tuple[Flaw, ...]:
        return *super().flaws(scope), Flaw.NO_FENCE

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        if self._on_tcgen05(scope):
            return tcgen05_lacks(target, scope.tmem(self.accumulator))
        return None if target.has_wgmma else "wgmma"

    def _pairing(self, scope: Scope) -> str:
        return f"TMA to {'tcgen05' if self._on_tcgen05(scope) else 'wgmma'}"

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from (self._pairing(scope), *super().traits(scope))

    def describe(self, scope: Scope) -> str:
        return f"{self.described(scope, self._pairing(scope))}, times {scope.types[self.right]}"


@dataclass(frozen=True)
class ProductToThreads(Ring, tag="product-to-threads"):
    """The ring is in tensor memory. Each tile is `left` times the next stage of `right`, and is read in `reader`."""

    left: Name
    right: Name
    reader: Distributed

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        return tcgen05_lacks(target, scope.tmem(self.buffer))

    def _tile(self, scope: Scope) -> TensorType:
        ring = scope.tmem(self.buffer)
        return TensorType(ring.element, ring.shape[1:], self.reader)

    def infer(self, scope: Scope) -> None:
        super().infer(scope)
        left, right, tile = shared_operand(scope, self.left, 0), shared_operand(scope, self.right, 1), self._tile(scope)
        require(right.stages and not left.stages, "right", self.right, "it alone must be a stack")
        check_tcgen05(left, right, scope.tmem(self.buffer))
        scope.check(tile)
        check_reach(scope.tmem(self.buffer), tile)
        scope.plain_output(f"from_{self.buffer}", tile.element, stacked(tile.shape, self.tiles))

    def prepare(self, kernel: KernelWriter) -> tuple[Side, Side]:
        fence_for_async_proxy(kernel, self.flaw)
        return {"left": self.left, "right": self.right}, {"end": kernel.base(f"from_{self.buffer}")}

    def produce(self, kernel: KernelWriter) -> None:
        right = f"right.index(tile % {kernel.scope.buffer(self.right).shape[0]})"
        kernel.line(f"{TCGEN05_MMA}(left, {right}, {STAGE}, use_acc=False, mbarriers=[{FULL}])")

    def consume(self, kernel: KernelWriter) -> None:
        kernel.assign("product", f"{STAGE}.load", self.reader)
        self.release(kernel)
        kernel.line(f"gl.store({tile_pointers(kernel, self._tile(kernel.scope))}, product)")

    def evaluate(self, values: Values) -> None:
        left, rights, element = held(values, self.left), held(values, self.right), self._tile(values.scope).element
        tiles = [exact_product([left], rights[at % len(rights)], np.zeros(()), element) for at in range(self.tiles)]
        for stage, tile in zip(self.stages_in_turn(values), tiles, strict=True):
            stage.write(tile)
        values.output(f"from_{self.buffer}")[...] = np.concatenate(tiles)

    def flaws(self, scope: Scope) -> tuple[Flaw, ...]:
        return *super().flaws(scope), Flaw.NO_FENCE

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from ("tcgen05 to threads", *super().traits(scope))

    def describe(self, scope: Scope) -> str:
        return f"{self.described(scope, 'tcgen05 to threads')}, read as {self.reader}"
