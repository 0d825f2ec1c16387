"""Loads and stores through pointers that the program computes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Undefined, require
from layoutfuzz.program.arrays import MAX_OFFSET, locate
from layoutfuzz.program.edits import Edit, Role
from layoutfuzz.program.language import BOTH
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Operand, Result, Step, is_literal
from layoutfuzz.program.types import Numbers, PointerType, broadcast
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter


@dataclass(frozen=True)
class Offset(Step, tag="offset"):
    """Pointers plus integers, or minus them."""

    operation = "index"
    languages = BOTH
    role = Role.PURE
    keeps_zeros = True

    result: Result
    pointer: Name
    index: Operand
    backwards: bool = False

    def infer(self, scope: Scope) -> None:
        loaded = scope.pointers(self.pointer).loaded
        index = scope.operand(self.index, Element.I32) if is_literal(self.index) else scope.numbers(self.index)
        require(index.element.is_integer, "index", index, "it must be an integer")
        scope.define(self.result, PointerType(broadcast(loaded.element, [loaded, index])))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.line(f"{self.result} = {self.pointer} {'-' if self.backwards else '+'} {self.index}")

    def evaluate(self, values: Values) -> None:
        index = values.operand(self.index, Element.I32)
        distance = index.astype(np.int64)
        values[self.result] = addresses = np.asarray(values[self.pointer] + (-distance if self.backwards else distance))
        if np.abs(index.astype(np.float64)).max() >= MAX_OFFSET or np.abs(locate(addresses)[1]).max() >= MAX_OFFSET:
            raise Undefined(f"points {MAX_OFFSET} elements or more into an array", self.index)

    def counts(self, scope: Scope) -> bool:
        return False

    def bypasses(self, scope: Scope) -> Iterator[Edit]:
        yield Edit(names={self.result: self.pointer})

    def traits(self, scope: Scope) -> Iterator[str]:
        if self.backwards:
            yield "a subtraction from a pointer"
        elif not is_literal(self.index) and scope.types[self.index].element.bits < 32:
            yield "a narrow offset"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, backwards=False)


@dataclass(frozen=True)
class Access(Step):
    """What loads, stores and atomics have in common."""

    operation = "index"
    languages = BOTH

    def check_access(self, scope: Scope, pointer: str, mask: str | None, *operands: str | None) -> Numbers:
        """The mask and the operands must broadcast to the pointers. Returns what those point to."""
        loaded = scope.pointers(pointer).loaded
        others = [scope.operand(each, loaded.element) for each in operands if each] + (
            [scope.mask(mask)] if mask else []
        )
        fits = broadcast(loaded.element, [loaded, *others]) == loaded
        require(fits, "pointer", pointer, "the other operands must broadcast to its shape")
        return loaded


def active(values: Values, pointer: str, mask: str | None) -> Array:
    return np.broadcast_to(values[mask] != 0 if mask else True, values[pointer].shape)


class Caching(StrEnum):
    """Options that may change the instruction, and never the result."""

    STREAM = "stream"
    EVICT_FIRST = "evict-first"
    EVICT_LAST = "evict-last"
    VOLATILE = "volatile"

    @property
    def options(self) -> dict[str, object]:
        if self in (Caching.STREAM, Caching.VOLATILE):
            return {"cache_modifier": '".cg"'} if self is Caching.STREAM else {"volatile": True}
        return {"eviction_policy": f'"{self.replace("-", "_")}"'}


@dataclass(frozen=True)
class Read(Access, tag="read"):
    role = Role.PURE
    keeps_zeros = True
    takes_hints = True

    result: Result
    pointer: Name
    mask: Name | None = None
    other: Operand | None = None
    caching: Caching | None = None

    def infer(self, scope: Scope) -> None:
        require(bool(self.mask) == bool(self.other), "other", self.other, "a mask needs one, and nothing else does")
        scope.define(self.result, self.check_access(scope, self.pointer, self.mask, self.other))

    def emit(self, kernel: KernelWriter) -> None:
        masking = {"mask": self.mask, "other": self.other} if self.mask else {}
        kernel.assign(self.result, "tl.load", self.pointer, **masking, **(self.caching.options if self.caching else {}))

    def evaluate(self, values: Values) -> None:
        element, addresses = values.scope.types[self.result].element, values[self.pointer]
        loaded = np.zeros(addresses.shape, element.dtype)
        if self.other:
            loaded[...] = values.operand(self.other, element)
        for array, offsets, part in values.parts(addresses, active(values, self.pointer, self.mask)):
            loaded[part] = array.read(offsets)
        values[self.result] = loaded

    def traits(self, scope: Scope) -> Iterator[str]:
        if self.mask:
            yield "a masked load"
        if self.other == "-0.0":
            yield "a negative zero for masked elements"
        if self.caching:
            yield "a cache option"

    def describe(self, scope: Scope) -> str:
        return f"{'masked ' * bool(self.mask)}load of {scope.types[self.result]}"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, mask=None, other=None)
        yield replace(self, caching=None)
        yield replace(self, other="0")


@dataclass(frozen=True)
class Write(Access, tag="write"):
    role = Role.OUTPUT

    pointer: Name
    source: Operand
    mask: Name | None = None
    caching: Caching | None = None

    def infer(self, scope: Scope) -> None:
        require(self.caching is not Caching.VOLATILE, "caching", self.caching, "only a load has it")
        self.check_access(scope, self.pointer, self.mask, self.source)

    def emit(self, kernel: KernelWriter) -> None:
        options = ({"mask": self.mask} if self.mask else {}) | (self.caching.options if self.caching else {})
        kernel.line(kernel.call("tl.store", self.pointer, self.source, **options))

    def evaluate(self, values: Values) -> None:
        addresses, element = values[self.pointer], values.scope.types[self.pointer].element
        stored = np.broadcast_to(values.operand(self.source, element), addresses.shape)
        for array, offsets, part in values.parts(addresses, active(values, self.pointer, self.mask)):
            array.write(offsets, stored[part])
            array.note_writer(self, self.source in values.scope.loose)

    def traits(self, scope: Scope) -> Iterator[str]:
        if self.mask:
            yield "a masked store"
        if self.caching:
            yield "a cache option"

    def describe(self, scope: Scope) -> str:
        return f"{'masked ' * bool(self.mask)}store of {scope.pointers(self.pointer).loaded}"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, mask=None)
        yield replace(self, caching=None)
