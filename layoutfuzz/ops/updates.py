"""Atomics through computed pointers, in the forms whose outcome does not depend on their order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from layoutfuzz.elements import Array, Element, as_bits
from layoutfuzz.errors import require
from layoutfuzz.ops.access import Access, Write, active
from layoutfuzz.program import numerics
from layoutfuzz.program.edits import Edit
from layoutfuzz.program.language import ONLY_TRITON
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Result, Step
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter


class Rmw(StrEnum):
    ADD = "add"
    MAX = "max"
    MIN = "min"
    AND = "and"
    OR = "or"
    XOR = "xor"
    EXCHANGE = "xchg"
    COMPARE_AND_SWAP = "cas"

    def accepts(self, element: Element) -> bool:
        if element.is_integer:
            return element.bits >= 32
        return element.is_float and (
            self is Rmw.ADD or (self in (Rmw.MAX, Rmw.MIN, Rmw.EXCHANGE) and element.bits >= 32)
        )

    @property
    def commutes(self) -> bool:
        return self in _UFUNCS


_UFUNCS: dict[Rmw, np.ufunc] = {
    Rmw.ADD: np.add,
    Rmw.MAX: np.maximum,
    Rmw.MIN: np.minimum,
    Rmw.AND: np.bitwise_and,
    Rmw.OR: np.bitwise_or,
    Rmw.XOR: np.bitwise_xor,
}


class Ordering(StrEnum):
    RELAXED = "relaxed"
    ACQUIRE = "acquire"
    RELEASE = "release"


def combine_into(values: Values, step: Step, addresses: Array, mask: Array, given: Array, rmw: Rmw) -> None:
    """Any number of these may meet on one element."""
    for array, offsets, part in values.parts(addresses, mask):
        total = array.combine(offsets, given[part], _UFUNCS[rmw])
        if array.element.is_float:
            terms = np.append(given[part], array.peek(offsets)).astype(np.float64)
            numerics.require_exact_sum(array.element, terms, np.array(total if rmw is Rmw.ADD else 0))
        array.note_writer(step, is_loose=True)


@dataclass(frozen=True)
class AtomicUpdate(Access, tag="update"):
    """With a `result`, the old value, each element may be updated only once in a launch. So may it by an exchange."""

    operation = "atomic"
    languages = ONLY_TRITON
    inlines = False
    weight = 2

    rmw: Rmw
    pointer: Name
    source: Name
    mask: Name | None = None
    result: Result | None = None
    expected: Name | None = None  # for compare-and-swap
    ordering: Ordering | None = None

    def infer(self, scope: Scope) -> None:
        swaps = self.rmw is Rmw.COMPARE_AND_SWAP
        require(swaps == bool(self.expected), "expected", self.expected, "cas needs it, and no other takes it")
        require(not (self.mask and (swaps or self.result)), "mask", self.mask, "a masked lane has no result")
        loaded = self.check_access(scope, self.pointer, self.mask, self.source, self.expected)
        require(self.rmw.accepts(loaded.element), "rmw", self.rmw, f"it cannot take {loaded.element}")
        if self.expected:
            alike = scope.numbers(self.source) == scope.numbers(self.expected) == loaded
            require(alike, "source", self.source, "cas does not broadcast")
        if self.result:
            scope.define(self.result, loaded)

    def emit(self, kernel: KernelWriter) -> None:
        options = ({"mask": self.mask} if self.mask else {}) | ({"sem": f'"{self.ordering}"'} if self.ordering else {})
        call = kernel.call(
            f"tl.atomic_{self.rmw}", self.pointer, *filter(None, [self.expected]), self.source, **options
        )
        kernel.line(f"{self.result} = {call}" if self.result else call)

    def evaluate(self, values: Values) -> None:
        addresses, mask = values[self.pointer], active(values, self.pointer, self.mask)
        given = np.broadcast_to(values[self.source], addresses.shape)
        if self.rmw.commutes and not self.result:
            combine_into(values, self, addresses, mask, given, self.rmw)
            return
        old = np.zeros_like(given)
        for array, offsets, part in values.parts(addresses, mask):
            old[part] = array.peek(offsets)
            array.exchange(offsets, self._updated(values, old, given, array.element)[part])
            array.note_writer(self, is_loose=True)
        if self.result:
            values[self.result] = old

    def _updated(self, values: Values, old: Array, given: Array, element: Element) -> Array:
        if self.expected:
            return np.where(as_bits(old) == as_bits(values[self.expected]), given, old)
        if not self.rmw.commutes:
            return given
        if element.is_float:
            terms = np.stack([old, given]).astype(np.float64)
            numerics.require_exact_sum(element, terms, np.abs(terms).sum(0))
        return np.asarray(_UFUNCS[self.rmw](old, given))

    def traits(self, scope: Scope) -> Iterator[str]:
        if self.rmw is not Rmw.ADD:
            yield f"atomic {self.rmw}"
        if self.result:
            yield "an atomic's result"
        if self.mask:
            yield "a masked atomic"

    def describe(self, scope: Scope) -> str:
        return f"atomic {self.rmw} of {scope.pointers(self.pointer).loaded}"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, mask=None)
        yield replace(self, result=None)
        yield replace(self, ordering=None)
        yield replace(self, rmw=Rmw.ADD, expected=None)

    def stand_ins(self, scope: Scope) -> Iterator[Edit]:
        yield Edit((Write(self.pointer, self.source, self.mask),), {self.result: self.source} if self.result else {})
