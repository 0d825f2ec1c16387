"""TMA: a block of a tensor in global memory, to or from a shared buffer, through a descriptor made in the kernel."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import require
from layoutfuzz.layouts import NVMMAShared, Shape
from layoutfuzz.layouts.bases import replaced, split_over_ctas
from layoutfuzz.ops.asynchronous import HOPPER, MBARRIER, MBARRIER_FLAWS, TMA, awaited, fence_for_async_proxy
from layoutfuzz.ops.shared import plain_filling
from layoutfuzz.ops.view import IndexView
from layoutfuzz.program.features import Feature
from layoutfuzz.program.flaws import Flaw
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Program, Step, Synchronised
from layoutfuzz.program.types import BufferType, describe
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter
from layoutfuzz.targets import Target

ROW_ALIGNMENT = 16  # bytes, of a row's length and of where a block starts in it
BLOCK_ALIGNMENT = 128  # bytes, of a block in shared memory
MAX_SIDE = 1 << 18


def check_block(scope: Scope, name: str) -> BufferType:
    """One whole stage, in a layout that a descriptor can hold."""
    buffer = scope.buffer(name)
    layout = buffer.layout
    suits = isinstance(layout, NVMMAShared) and not layout.transposed and layout.element_bits == buffer.element.bits
    require(suits, "buffer", name, "it needs an untransposed tensor-core layout")
    require(set(buffer.views) <= {IndexView.tag}, "buffer", name, "it must be a whole buffer, or one of its stages")
    require(buffer.element.storage is buffer.element, "buffer", name, f"TMA is not tried on {buffer.element}")
    wide = _part(buffer)[-1] * buffer.element.bytes >= ROW_ALIGNMENT and _part_bytes(buffer) >= BLOCK_ALIGNMENT
    require(wide, "buffer", name, f"it needs {BLOCK_ALIGNMENT} bytes, in rows of {ROW_ALIGNMENT} or more")
    return buffer


def _part(buffer: BufferType) -> Shape:
    """What one CTA holds of one stage."""
    assert isinstance(buffer.layout, NVMMAShared)
    return split_over_ctas(buffer.shape[buffer.stages :], buffer.layout.cga)[0]


def _part_bytes(buffer: BufferType) -> int:
    return prod(_part(buffer)) * buffer.element.bytes


def _require_aligned(key: str, numbers: Shape, element: Element) -> None:
    aligned = numbers == _with_whole_rows(numbers, element)
    require(aligned, key, numbers, f"its last must be a multiple of {ROW_ALIGNMENT} bytes")


def _with_whole_rows(extent: Shape, element: Element) -> Shape:
    """What a tensor takes up in memory, where a ragged row is followed by a gap."""
    return (*extent[:-1], extent[-1] + -extent[-1] % (ROW_ALIGNMENT // element.bytes))


def make_descriptor(kernel: KernelWriter, base: str, shape: Shape, buffer: BufferType, block: Shape = ()) -> str:
    name, whole = kernel.fresh("descriptor"), _with_whole_rows(shape, buffer.element)
    strides = tuple(prod(whole[dim + 1 :]) for dim in range(len(shape)))
    block = block or buffer.shape[buffer.stages :]
    kernel.assign(name, f"{TMA}.make_tensor_descriptor", base, shape, strides, block, buffer.layout)
    return name


def expect_block(kernel: KernelWriter, barrier: str, buffer: BufferType) -> None:
    kernel.line(f"{MBARRIER}.expect({barrier}, {_part_bytes(buffer)})")


def emit_load(kernel: KernelWriter, *arguments: object, **options: object) -> None:
    load = kernel.renamed(TMA, "async_load", "async_copy_global_to_shared", alias="tma_load")
    kernel.line(kernel.call(load, *arguments, **options))


def emit_store(kernel: KernelWriter, *arguments: object) -> None:
    store = kernel.renamed(TMA, "async_store", "async_copy_shared_to_global", alias="tma_store")
    kernel.line(kernel.call(store, *arguments))


def wait_for_stores(kernel: KernelWriter, flaw: Flaw | None) -> None:
    if flaw is not Flaw.NO_WAIT:
        kernel.line(f"{TMA}.store_wait({int(flaw is Flaw.HIGH_COUNT)})")


@dataclass(frozen=True)
class Transfer(Synchronised):
    """The block has the buffer's shape, starts at `start` in a tensor of `extent`, and may overhang it."""

    operation = "tma"

    number: int  # tells its parameter of the kernel from those of other steps
    buffer: Name
    extent: Shape
    start: tuple[int, ...]

    def checked(self, scope: Scope, lowest: int) -> BufferType:
        buffer = check_block(scope, self.buffer)
        require(self.number >= 0, "number", self.number, "it must not be negative")
        require(not buffer.stages, "buffer", self.buffer, "one of its stages must be chosen first")
        for key, numbers, least in (("extent", self.extent, 1), ("start", self.start, lowest)):
            fits = len(numbers) == len(buffer.shape) and all(least <= each <= MAX_SIDE for each in numbers)
            require(fits, key, numbers, f"it needs {len(buffer.shape)} numbers from {least} to {MAX_SIDE}")
        _require_aligned("start", self.start, buffer.element)
        return buffer

    @property
    def port(self) -> str:
        return f"tensor{self.number}"

    def overlap(self, block: Shape) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        """What the block and the tensor have in common, as a part of each."""
        ends = [
            np.clip((at, at + side), 0, size) for at, side, size in zip(self.start, block, self.extent, strict=True)
        ]
        in_block = (
            slice(low - at, high - at) if high > low else slice(0)
            for (low, high), at in zip(ends, self.start, strict=True)
        )
        return tuple(in_block), tuple(slice(*each) for each in ends)

    def descriptor(self, kernel: KernelWriter) -> str:
        return make_descriptor(kernel, kernel.base(self.port), self.extent, kernel.scope.buffer(self.buffer))

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        return None if target.has_tma else "TMA"

    def needs(self, scope: Scope) -> Feature | None:
        return Feature.CLUSTER_TMA if scope.num_ctas > 1 else None

    def traits(self, scope: Scope) -> Iterator[str]:
        yield self.tag
        sides = zip(self.start, scope.buffer(self.buffer).shape, self.extent, strict=True)
        if any(at < 0 or at + side > size for at, side, size in sides):
            yield "a block that overhangs"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        for dim, (at, size) in enumerate(zip(self.start, self.extent, strict=True)):
            for extent in (1 << size.bit_length(), 1 << (size - 1).bit_length() >> 1 or 1):
                yield replace(self, extent=replaced(self.extent, dim, extent))
            if at:
                yield replace(self, start=replaced(self.start, dim, 0))

    def describe(self, scope: Scope) -> str:
        buffer = scope.buffer(self.buffer)
        return f"{self.tag} of {buffer}, at {list(self.start)} in {describe(self.extent, buffer.element)}"


@dataclass(frozen=True)
class TmaLoad(Transfer, tag="tma-load"):
    """Elements outside the tensor become 0."""

    weight = 2

    fenced: bool = False  # which the author owes if threads have used this very buffer
    multicast: bool = False  # one CTA loads for all that hold the same part

    def infer(self, scope: Scope) -> None:
        buffer = self.checked(scope, -MAX_SIDE)
        require(not self.multicast or 0 in buffer.block, "multicast", "true", "no two CTAs hold the same part")
        scope.input(self.port, buffer.element, _with_whole_rows(self.extent, buffer.element))

    def emit(self, kernel: KernelWriter) -> None:
        descriptor = self.descriptor(kernel)
        with awaited(kernel, [self.buffer], self.flaw) as barrier:
            if self.fenced:
                fence_for_async_proxy(kernel, self.flaw)
            if self.multicast:
                # Every peer must have made its mbarrier, and be done with the buffer.
                kernel.line(f"{HOPPER}.cluster.barrier()")
            expect_block(kernel, barrier, kernel.scope.buffer(self.buffer))
            self.emit_transfer(kernel, descriptor, barrier)

    def emit_transfer(self, kernel: KernelWriter, descriptor: str, barrier: str) -> None:
        emit_load(kernel, descriptor, self.start, barrier, self.buffer, **{"multicast": True} if self.multicast else {})

    def evaluate(self, values: Values) -> None:
        buffer = values.buffers[self.buffer]
        require(self.fenced or not buffer.written.any(), "fenced", "false", "the buffer has been used before")
        buffer.write(self.loaded(values, np.zeros(buffer.offsets.shape, buffer.dtype)))

    def loaded(self, values: Values, block: Array) -> Array:
        inside, part = self.overlap(block.shape)
        block[inside] = values.input(self.port)[part]
        return block

    def flaws(self, scope: Scope) -> tuple[Flaw, ...]:
        return MBARRIER_FLAWS + (Flaw.NO_FENCE,) * self.fenced

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from super().traits(scope)
        if self.multicast:
            yield "multicast"
        if self.extent != _with_whole_rows(self.extent, scope.buffer(self.buffer).element):
            yield "ragged rows"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield from super().simpler(scope)
        yield replace(self, extent=_with_whole_rows(self.extent, scope.buffer(self.buffer).element))
        if self.multicast:
            yield replace(self, multicast=False)

    def fallback(self, scope: Scope) -> Program:
        return plain_filling(scope, self.buffer)


@dataclass(frozen=True)
class TmaStore(Transfer, tag="tma-store"):
    """Elements outside the tensor are dropped, and the rest of the tensor must stay untouched."""

    def infer(self, scope: Scope) -> None:
        # The hardware takes no negative coordinate for a store.
        element = self.checked(scope, 0).element
        # It writes whole runs of 16 bytes, even past the end of a ragged row.
        _require_aligned("extent", self.extent, element)
        scope.plain_output(self.port, element, self.extent)

    def emit(self, kernel: KernelWriter) -> None:
        descriptor = self.descriptor(kernel)
        fence_for_async_proxy(kernel, self.flaw)
        self.emit_transfer(kernel, descriptor)
        wait_for_stores(kernel, self.flaw)
        kernel.line(f"{self.buffer}._keep_alive()")

    def emit_transfer(self, kernel: KernelWriter, descriptor: str) -> None:
        emit_store(kernel, descriptor, self.start, self.buffer)

    def evaluate(self, values: Values) -> None:
        block = values.buffers[self.buffer].read()
        inside, part = self.overlap(block.shape)
        values.output(self.port)[part] = block[inside]

    def flaws(self, scope: Scope) -> tuple[Flaw, ...]:
        return Flaw.NO_WAIT, Flaw.HIGH_COUNT, Flaw.NO_FENCE
