"""AMD's buffer loads and stores: one base pointer and a tensor of offsets, with a mask turned into a range check."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.ops.global_memory import Load, declare_mask, from_storage, load_mask, mask_of, to_storage
from layoutfuzz.program.edits import Role
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Step
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter
from layoutfuzz.targets import Target

# Every generation's module that has these builtins takes them from this one.
_HOME = "gl.amd.cdna3"


@dataclass(frozen=True)
class BufferLoad(Load, tag="buffer-load"):
    """With `masked`, a random half of the elements are loaded, and the rest are 1."""

    operation = "buffer"
    role = Role.OTHER

    masked: bool = False

    def infer(self, scope: Scope) -> None:
        super().infer(scope)
        if self.masked:
            declare_mask(scope, self.result, self.shape)

    def emit(self, kernel: KernelWriter) -> None:
        mask = (load_mask(kernel, self.result, kernel.scope.tensor(self.result)), 1) if self.masked else ()
        base, offsets = kernel.base(f"in_{self.result}"), kernel.offsets(self.shape, self.layout)
        loaded = kernel.call(f"{_HOME}.buffer_load", base, offsets, *mask)
        kernel.line(f"{self.result} = {from_storage(loaded, self.element)}")

    def evaluate(self, values: Values) -> None:
        super().evaluate(values)
        if self.masked:
            values[self.result] = np.where(
                mask_of(values, self.result), values[self.result], self.element.dtype.type(1)
            )

    def counts(self, scope: Scope) -> bool:
        return True

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        return None if target.is_amd else "buffer accesses"

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from (self.tag, *super().traits(scope))
        if self.masked:
            yield "a mask"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield Load(self.result, self.element, self.shape, self.layout, self.span)
        if self.masked:
            yield replace(self, masked=False)


@dataclass(frozen=True)
class BufferStore(Step, tag="buffer-store"):
    """With `masked`, a random half of the elements are stored, and the rest of the output must stay untouched."""

    operation = "buffer"

    source: Name
    masked: bool = False

    def infer(self, scope: Scope) -> None:
        shape = scope.tensor(self.source).shape
        if self.masked:
            declare_mask(scope, f"buffer_{self.source}", shape)
        scope.output(f"buffer_{self.source}", self.source)

    def emit(self, kernel: KernelWriter) -> None:
        tensor, port = kernel.scope.tensor(self.source), f"buffer_{self.source}"
        mask = (load_mask(kernel, port, tensor),) if self.masked else ()
        stored, offsets = to_storage(self.source, tensor.element), kernel.offsets(tensor.shape, tensor.layout)
        kernel.line(kernel.call(f"{_HOME}.buffer_store", stored, kernel.base(port), offsets, *mask))

    def evaluate(self, values: Values) -> None:
        port = f"buffer_{self.source}"
        np.copyto(values.output(port), values[self.source], where=mask_of(values, port) if self.masked else True)

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        return None if target.is_amd else "buffer accesses"

    def traits(self, scope: Scope) -> Iterator[str]:
        yield self.tag
        if self.masked:
            yield "a mask"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.masked:
            yield replace(self, masked=False)
