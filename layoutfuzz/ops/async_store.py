"""st.async: threads store to shared memory, and an mbarrier counts the bytes that land."""

from collections.abc import Iterable
from dataclasses import dataclass

from layoutfuzz.errors import require
from layoutfuzz.ops.asynchronous import HOPPER, MBARRIER, awaited
from layoutfuzz.ops.shared import SharedStore, check_access
from layoutfuzz.program.features import Feature
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Program, Step
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter
from layoutfuzz.targets import Target

MIN_STORE_BYTES = 4


@dataclass(frozen=True)
class AsyncStore(Step, tag="async-store"):
    """Each CTA fills its own part of the buffer, and waits for it."""

    operation = "async-copy"

    buffer: Name
    source: Name

    def infer(self, scope: Scope) -> None:
        tensor = scope.tensor(self.source)
        check_access(scope, self.buffer, tensor)
        require(scope.num_ctas > 1, "buffer", self.buffer, "it must be in a cluster")
        wide = tensor.element.bytes >= MIN_STORE_BYTES
        require(wide, "source", tensor.element, f"it needs elements of {MIN_STORE_BYTES} bytes or more")

    def emit(self, kernel: KernelWriter) -> None:
        tensor = kernel.scope.tensor(self.source)
        own_bytes = tensor.size * tensor.element.bytes >> sum(map(any, tensor.linear.block))
        with awaited(kernel, [self.buffer], None) as barrier:
            kernel.line(f"{MBARRIER}.expect({barrier}, {own_bytes})")
            kernel.line(kernel.call(f"{HOPPER}.async_store", self.buffer, self.source, barrier))

    def evaluate(self, values: Values) -> None:
        values.buffers[self.buffer].write(values[self.source])

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        return None if target.has_async_store else "asynchronous stores"

    def needs(self, scope: Scope) -> Feature:
        return Feature.ASYNC_STORE

    def traits(self, scope: Scope) -> Iterable[str]:
        return (self.tag,)

    def describe(self, scope: Scope) -> str:
        return f"{super().describe(scope)} from {scope.tensor(self.source).layout}"

    def fallback(self, scope: Scope) -> Program:
        return (SharedStore(self.buffer, self.source),)
