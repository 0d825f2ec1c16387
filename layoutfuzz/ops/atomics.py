"""Atomics on global memory. One thread acts for all that hold an element, and must tell the others its result."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import require
from layoutfuzz.ops.global_memory import MaskedLoad, MaskedStore, load_mask
from layoutfuzz.program.data import Span
from layoutfuzz.program.features import Feature
from layoutfuzz.program.ports import Direction
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter

WORDS = (Element.I32, Element.U32, Element.I64, Element.U64)


class Update(StrEnum):
    ADD = "add"
    XOR = "xor"
    MAX = "max"
    EXCHANGE = "xchg"

    def apply(self, old: Array, new: Array) -> Array:
        return {Update.ADD: old + new, Update.XOR: old ^ new, Update.MAX: np.maximum(old, new)}.get(self, new)


def require_words(key: str, element: Element) -> None:
    require(element in WORDS, key, element, "it must be a 32- or 64-bit integer")


@dataclass(frozen=True)
class Atomic(Step, tag="atomic"):
    """Updates each word of memory once. The result is what was there."""

    operation = "global"

    result: Result
    source: Name
    update: Update = Update.ADD

    def infer(self, scope: Scope) -> None:
        tensor = scope.tensor(self.source)
        require_words("source", tensor.element)
        scope.define(self.result, tensor)
        scope.output(f"words_{self.result}", self.source, direction=Direction.IN | Direction.OUT)

    def emit(self, kernel: KernelWriter) -> None:
        tensor = kernel.scope.tensor(self.source)
        pointers = kernel.pointers(f"words_{self.result}", tensor.shape, tensor.layout)
        kernel.assign(self.result, f"gl.atomic_{self.update}", pointers, self.source)

    def evaluate(self, values: Values) -> None:
        old = values.input(f"words_{self.result}")
        values.output(f"words_{self.result}")[...] = self.update.apply(old, values[self.source])
        values[self.result] = old

    def traits(self, scope: Scope) -> Iterable[str]:
        return (self.tag,)

    def simpler(self, scope: Scope) -> Iterator[Step]:
        if self.update is not Update.ADD:
            yield replace(self, update=Update.ADD)


def takes_atomic_access(element: Element) -> bool:
    return element.is_integer or element.is_float


@dataclass(frozen=True)
class AtomicLoad(MaskedLoad, tag="atomic-load"):
    def infer(self, scope: Scope) -> None:
        require(takes_atomic_access(self.element), "element", self.element, "it must be an integer or a float")
        super().infer(scope)

    def emit(self, kernel: KernelWriter) -> None:
        mask, pointers = kernel.fresh("mask"), kernel.pointers(f"in_{self.result}", self.shape, self.layout)
        kernel.line(f"{mask} = {load_mask(kernel, self.result, kernel.scope.tensor(self.result))}")
        # What is masked off is unspecified.
        kernel.assign(self.result, "gl.where", mask, kernel.call("gl.atomic_load", pointers, mask), 1)

    def needs(self, scope: Scope) -> Feature:
        return Feature.ATOMIC_ACCESS


@dataclass(frozen=True)
class AtomicStore(MaskedStore, tag="atomic-store"):
    function = "gl.atomic_store"

    def infer(self, scope: Scope) -> None:
        element = scope.tensor(self.source).element
        require(takes_atomic_access(element), "source", element, "it must be an integer or a float")
        super().infer(scope)

    def needs(self, scope: Scope) -> Feature:
        return Feature.ATOMIC_ACCESS


@dataclass(frozen=True)
class AtomicPoll(Step, tag="atomic-poll"):
    """With no time to wait, each word is read once, so the result says where memory equals `source`."""

    operation = "global"
    flags = Span(0, 1)

    result: Result
    source: Name

    @staticmethod
    def accepts(element: Element) -> bool:
        return element.is_integer and element.bits >= 16

    def infer(self, scope: Scope) -> None:
        tensor = scope.tensor(self.source)
        require(self.accepts(tensor.element), "source", tensor.element, "it must be an integer of 16 bits or more")
        scope.define(self.result, replace(tensor, element=Element.BOOL))
        scope.input(f"flags_{self.result}", tensor.element, tensor.shape, self.flags)

    def emit(self, kernel: KernelWriter) -> None:
        tensor = kernel.scope.tensor(self.source)
        pointers = kernel.pointers(f"flags_{self.result}", tensor.shape, tensor.layout)
        kernel.assign(self.result, "gl.atomic_poll", pointers, self.source, timeout_ns=0)

    def evaluate(self, values: Values) -> None:
        values[self.result] = (values.input(f"flags_{self.result}") == values[self.source]).astype(Element.BOOL.dtype)

    def needs(self, scope: Scope) -> Feature:
        return Feature.ATOMIC_ACCESS

    def traits(self, scope: Scope) -> Iterable[str]:
        return (self.tag,)
