"""Copies from global to shared memory that go on while other steps run: cp.async, and AMD's direct loads."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.errors import require
from layoutfuzz.layouts import Padded, Swizzled
from layoutfuzz.layouts.bases import log2
from layoutfuzz.ops.asynchronous import HOPPER
from layoutfuzz.ops.global_memory import Load, declare_mask, load_mask, mask_of
from layoutfuzz.ops.shared import SharedStore
from layoutfuzz.program.flaws import Flaw
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Step, Synchronised
from layoutfuzz.program.types import BufferType, TensorType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter
from layoutfuzz.targets import Target

_HOME = f"{HOPPER}.async_copy"
_AMD_HOME = "gl.amd.cdna4.async_copy"
MIN_COPY_BYTES = 4


def copies_whole_words(tensor: TensorType, buffer: BufferType, masked: bool) -> bool:
    """cp.async moves no less than 4 bytes, which a thread must hold in a row, in both memories and under one mask."""
    run = MIN_COPY_BYTES // tensor.element.bytes
    if run <= 1:
        return True
    steps = tuple(1 << bit for bit in range(run.bit_length() - 1))
    rows = buffer.offsets.reshape(-1, run) if buffer.shape[-1] >= run else np.ones((1, run))
    in_a_row = bool((rows == rows[:, :1] // run * run + np.arange(run)).all()) and not isinstance(buffer.layout, Padded)
    return (
        in_a_row
        and buffer.layout.settled
        and not masked
        and tuple(tensor.linear.flat("register")[: len(steps)]) == steps
    )


@dataclass(frozen=True)
class AsyncCopy(SharedStore, tag="async-copy"):
    """Copies what the load `source` reads, in its layout, as a commit group of its own. Masked elements become 0."""

    operation = "async-copy"
    home = _HOME

    masked: bool = False

    def infer(self, scope: Scope) -> None:
        super().infer(scope)
        tensor, port = scope.tensor(self.source), scope.ports.get(f"in_{self.source}")
        plain = type(scope.definitions[self.source]) is Load and tensor.element.storage is tensor.element
        require(plain and port and port.shape[0] == scope.trips, "source", self.source, "it must be a plain load")
        self.check_layouts(tensor, scope.buffer(self.buffer))
        if self.masked:
            declare_mask(scope, f"to_{self.buffer}_{self.source}", tensor.shape)
        scope.in_flight.append(self.buffer)

    def check_layouts(self, tensor: TensorType, buffer: BufferType) -> None:
        whole = copies_whole_words(tensor, buffer, self.masked)
        require(whole, "source", self.source, f"each thread must copy {MIN_COPY_BYTES} bytes in a row")

    def emit(self, kernel: KernelWriter) -> None:
        tensor = kernel.scope.tensor(self.source)
        mask = [load_mask(kernel, f"to_{self.buffer}_{self.source}", tensor)] if self.masked else []
        self.emit_copy(kernel, tensor, mask)
        kernel.line(f"{self.home}.commit_group()")
        kernel.in_flight.append(self.home)

    def emit_copy(self, kernel: KernelWriter, tensor: TensorType, mask: list[str]) -> None:
        copy = kernel.renamed(_HOME, "async_load", "async_copy_global_to_shared", alias="async_copy")
        pointers = kernel.pointers(f"in_{self.source}", tensor.shape, tensor.layout)
        kernel.line(kernel.call(copy, self.buffer, pointers, *mask))

    def evaluate(self, values: Values) -> None:
        data, buffer = values[self.source], values.buffers[self.buffer]
        kept = mask_of(values, f"to_{self.buffer}_{self.source}") if self.masked else True
        buffer.write(np.where(kept, data, np.zeros_like(data)))
        buffer.set_busy(True)

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        return "cp.async" if target.is_amd else None

    def traits(self, scope: Scope) -> Iterator[str]:
        if self.masked:
            yield "a mask"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield SharedStore(self.buffer, self.source)
        if self.masked:
            yield replace(self, masked=False)

    def describe(self, scope: Scope) -> str:
        return f"{'masked ' * self.masked}asynchronous {super().describe(scope)}"


def direct_load_bytes(tensor: TensorType, buffer: BufferType) -> int:
    """What each lane moves, if a wave fills one run of the buffer as its direct loads must; else 0."""
    layout, linear = buffer.layout, tensor.linear
    # A swizzle is undone by trading addresses between lanes.
    offset, _ = (replace(layout, max_phase=1) if isinstance(layout, Swizzled) else layout).bases(buffer.shape)
    run = offset.index(linear.lane[0]) if linear.lane[0] in offset else 0
    wave = (*linear.register[:run], *linear.lane)
    in_a_row = linear.flat("register")[:run] == [1 << bit for bit in range(run)]
    if isinstance(layout, Padded):
        unbroken = all(log2(interval) >= len(wave) for interval, _ in layout.intervals)
    else:
        unbroken = isinstance(layout, Swizzled) and (layout.max_phase == 1 or layout.vec >= 1 << run)
        unbroken = unbroken and all(buffer.offsets[basis] < 1 << len(wave) for basis in wave)
    return tensor.element.bytes << run if in_a_row and unbroken and wave == offset[: len(wave)] else 0


@dataclass(frozen=True)
class DirectLoad(AsyncCopy, tag="direct-load"):
    """AMD's form, through pointers or `by_offsets` from one base."""

    home = _AMD_HOME

    by_offsets: bool = False

    def check_layouts(self, tensor: TensorType, buffer: BufferType) -> None:
        size = direct_load_bytes(tensor, buffer) if not buffer.views else 0
        suits = size >= MIN_COPY_BYTES and (not self.masked or size == tensor.element.bytes)
        require(suits, "source", self.source, "each wave must fill one run of the buffer, with a mask for each lane")

    def emit_copy(self, kernel: KernelWriter, tensor: TensorType, mask: list[str]) -> None:
        base, offsets = kernel.base(f"in_{self.source}"), kernel.offsets(tensor.shape, tensor.layout)
        kind, where = ("buffer", [base, offsets]) if self.by_offsets else ("global", [f"{base} + {offsets}"])
        kernel.line(kernel.call(f"{_AMD_HOME}.{kind}_load_to_shared", self.buffer, *where, *mask, *[0] * len(mask)))

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        size = direct_load_bytes(scope.tensor(self.source), scope.buffer(self.buffer))
        return None if size in target.direct_load_bytes else f"direct-to-shared loads of {size} bytes"

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from super().traits(scope)
        if self.by_offsets:
            yield "a buffer resource"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield from super().simpler(scope)
        if self.by_offsets:
            yield replace(self, by_offsets=False)


@dataclass(frozen=True)
class AsyncWait(Synchronised, tag="async-wait"):
    """Waits for the oldest copy in flight, which is to `buffer`, and lets the later ones go on."""

    operation = "async-copy"

    buffer: Name

    def infer(self, scope: Scope) -> None:
        scope.buffer(self.buffer)
        require(scope.in_flight[:1] == [self.buffer], "buffer", self.buffer, "the oldest copy in flight must be to it")
        del scope.in_flight[0]

    def emit(self, kernel: KernelWriter) -> None:
        home = kernel.in_flight.pop(0)
        if self.flaw is not Flaw.NO_WAIT:
            kernel.line(f"{home}.wait_group({len(kernel.in_flight) + (self.flaw is Flaw.HIGH_COUNT)})")
        # Without a later use the compiler may give the memory to something else before the copy has landed.
        kernel.line(f"{self.buffer}._keep_alive()")

    def evaluate(self, values: Values) -> None:
        values.buffers[self.buffer].set_busy(False)

    def flaws(self, scope: Scope) -> tuple[Flaw, ...]:
        return Flaw.NO_WAIT, Flaw.HIGH_COUNT

    def counts(self, scope: Scope) -> bool:
        return False

    def is_idle(self, earlier: Sequence[Step], used: Set[str]) -> bool:
        return not any(isinstance(step, AsyncCopy) and step.buffer == self.buffer for step in earlier)
