"""cp.async: copies from global to shared memory that go on while other steps run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.errors import require
from layoutfuzz.layouts import Padded
from layoutfuzz.ops.asynchronous import HOPPER
from layoutfuzz.ops.global_memory import Load, declare_mask, load_mask, mask_of
from layoutfuzz.ops.shared import SharedStore
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Step
from layoutfuzz.program.types import BufferType, TensorType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter
from layoutfuzz.targets import Target

_HOME = f"{HOPPER}.async_copy"
MIN_COPY_BYTES = 4


def copies_whole_words(tensor: TensorType, buffer: BufferType, masked: bool) -> bool:
    """cp.async moves no less than 4 bytes, which a thread must hold in a row, in both memories and under one mask."""
    run = MIN_COPY_BYTES // tensor.element.bytes
    if run <= 1:
        return True
    steps = tuple(1 << bit for bit in range(run.bit_length() - 1))
    rows = buffer.offsets.reshape(-1, run) if buffer.shape[-1] >= run else np.ones((1, run))
    in_a_row = bool((rows == rows[:, :1] // run * run + np.arange(run)).all()) and not isinstance(buffer.layout, Padded)
    return in_a_row and not masked and tuple(tensor.linear.flat("register")[: len(steps)]) == steps


@dataclass(frozen=True)
class AsyncCopy(SharedStore, tag="async-copy"):
    """Copies what the load `source` reads, in its layout, as a commit group of its own. Masked elements become 0."""

    operation = "async-copy"

    masked: bool = False

    def infer(self, scope: Scope) -> None:
        super().infer(scope)
        tensor, port = scope.tensor(self.source), scope.ports.get(f"in_{self.source}")
        plain = type(scope.definitions[self.source]) is Load and tensor.element.storage is tensor.element
        require(plain and port and port.shape[0] == scope.trips, "source", self.source, "it must be a plain load")
        whole = copies_whole_words(tensor, scope.buffer(self.buffer), self.masked)
        require(whole, "source", self.source, f"each thread must copy {MIN_COPY_BYTES} bytes in a row")
        if self.masked:
            declare_mask(scope, f"to_{self.buffer}_{self.source}", tensor.shape)
        scope.in_flight.append(self.buffer)

    def emit(self, kernel: KernelWriter) -> None:
        tensor = kernel.scope.tensor(self.source)
        mask = [load_mask(kernel, f"to_{self.buffer}_{self.source}", tensor)] if self.masked else []
        pointers = kernel.pointers(f"in_{self.source}", tensor.shape, tensor.layout)
        copy = kernel.renamed(_HOME, "async_load", "async_copy_global_to_shared", alias="async_copy")
        kernel.line(kernel.call(copy, self.buffer, pointers, *mask))
        kernel.line(f"{_HOME}.commit_group()")
        kernel.in_flight.append(self.buffer)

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

    def plainer(self) -> Iterator[Step]:
        yield SharedStore(self.buffer, self.source)
        if self.masked:
            yield replace(self, masked=False)

    def describe(self, scope: Scope) -> str:
        return f"{'masked ' * self.masked}asynchronous {super().describe(scope)}"


@dataclass(frozen=True)
class AsyncWait(Step, tag="async-wait"):
    """Waits for the oldest copy in flight, which is to `buffer`, and lets the later ones go on."""

    operation = "async-copy"

    buffer: Name

    def infer(self, scope: Scope) -> None:
        scope.buffer(self.buffer)
        require(scope.in_flight[:1] == [self.buffer], "buffer", self.buffer, "the oldest copy in flight must be to it")
        del scope.in_flight[0]

    def emit(self, kernel: KernelWriter) -> None:
        del kernel.in_flight[0]
        kernel.line(f"{_HOME}.wait_group({len(kernel.in_flight)})")
        # Without a later use the compiler may give the memory to something else before the copy has landed.
        kernel.line(f"{self.buffer}._keep_alive()")

    def evaluate(self, values: Values) -> None:
        values.buffers[self.buffer].set_busy(False)

    def counts(self, scope: Scope) -> bool:
        return False
