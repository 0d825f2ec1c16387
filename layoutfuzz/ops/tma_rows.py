"""TMA's gather and scatter: each row of the block has a row number of its own in the tensor."""

from dataclasses import dataclass, field

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import require
from layoutfuzz.layouts import NVMMAShared
from layoutfuzz.ops.asynchronous import BLACKWELL
from layoutfuzz.ops.tma import TmaLoad, TmaStore, Transfer, make_descriptor
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter
from layoutfuzz.targets import Target

MIN_ROWS = 8


@dataclass(frozen=True)
class _ByRows(Transfer):
    """The tensor `rows` takes the place of the first number of `start`, which is 0."""

    rows: Name = field(kw_only=True)

    def infer(self, scope: Scope) -> None:
        buffer, rows = scope.buffer(self.buffer), scope.tensor(self.rows)
        swizzled = isinstance(buffer.layout, NVMMAShared) and buffer.layout.swizzle_bytes and len(buffer.shape) == 2
        require(swizzled and not buffer.block, "buffer", self.buffer, "it must be a swizzled matrix, in one CTA")
        require(buffer.element.bits <= 32, "buffer", self.buffer, "its elements may have at most 32 bits")
        require(self.start[:1] == (0,), "start", self.start, "its first number must be 0")
        fits = (rows.shape, rows.element) == (buffer.shape[:1], Element.I32) and rows.size >= MIN_ROWS
        require(fits, "rows", self.rows, f"it needs an i32 for each row of the buffer, and {MIN_ROWS} or more")
        # One instruction moves 4 rows, for a whole warp.
        grouped = rows.linear.flat("register")[:2] == [1, 2] and not any(rows.linear.flat("lane"))
        require(grouped, "rows", self.rows, "each warp must hold runs of 4, the same in every lane")
        super().infer(scope)  # type: ignore[safe-super]

    def descriptor(self, kernel: KernelWriter) -> str:
        buffer = kernel.scope.buffer(self.buffer)
        return make_descriptor(kernel, kernel.base(self.port), self.extent, buffer, (1, buffer.shape[1]))

    def within(self, values: Values) -> Array:
        return np.asarray((values[self.rows] >= 0) & (values[self.rows] < self.extent[0]))

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        return None if target.has_tmem else "TMA's gather and scatter"


@dataclass(frozen=True)
class TmaGather(_ByRows, TmaLoad, tag="tma-gather"):
    def emit_transfer(self, kernel: KernelWriter, descriptor: str, barrier: str) -> None:
        gather = f"{BLACKWELL}.tma.async_gather"
        kernel.line(kernel.call(gather, descriptor, self.rows, self.start[1], barrier, self.buffer))

    def loaded(self, values: Values, block: Array) -> Array:
        (inside, part), within = self.overlap(block.shape), self.within(values)
        block[within, inside[1]] = values.input(self.port)[values[self.rows][within], part[1]]
        return block


@dataclass(frozen=True)
class TmaScatter(_ByRows, TmaStore, tag="tma-scatter"):
    def emit_transfer(self, kernel: KernelWriter, descriptor: str) -> None:
        kernel.line(kernel.call(f"{BLACKWELL}.tma.async_scatter", descriptor, self.rows, self.start[1], self.buffer))

    def evaluate(self, values: Values) -> None:
        block, rows, within = values.buffers[self.buffer].read(), values[self.rows], self.within(values)
        settled = len(set(rows.tolist())) == len(rows) and rows.min() >= 0
        require(settled, "rows", self.rows, "its numbers must be distinct, and none negative")
        inside, part = self.overlap(block.shape)
        values.output(self.port)[rows[within], part[1]] = block[within, inside[1]]
