"""Integers of more than 64 bits, which LLVM makes for the upper half of a product and for sums over a loop.

Each takes several columns, the lowest word first, and is computed with as one of Python's own integers.
"""

import operator
from functools import reduce

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.llvm.integers import I1, ORDERS, PREDICATES
from layoutfuzz.emulator.llvm.table import Statement, instruction
from layoutfuzz.emulator.llvm.types import Type
from layoutfuzz.emulator.llvm.values import Value, masked

_OPERATORS = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}
_SHIFTS = {"shl": operator.lshift, "lshr": operator.rshift, "ashr": operator.rshift}


def _whole(bits: Array, kind: Type, is_signed: bool = False) -> Array:
    words = bits.astype(object).reshape(len(bits), -1, kind.words)
    whole = sum(words[..., index] << 64 * index for index in range(kind.words))
    return np.asarray(whole - (whole >> kind.width - 1 << kind.width) * is_signed)


def _columns(whole: Array, kind: Type) -> Array:
    whole = whole & (1 << kind.width) - 1
    words = [(whole >> 64 * index & kind.mask).astype(np.uint64) for index in range(kind.words)]
    return np.stack(words, axis=2).reshape(len(whole), -1)


def _result(whole: Array, kind: Type, unsure: Array) -> Value:
    return masked(_columns(whole, kind), _columns(unsure, kind))


def _any_unsure(kind: Type, *values: Value) -> Array:
    """All bits set in each element that has an undefined one."""
    unsure = reduce(operator.or_, (_whole(value.unsure(), kind) for value in values))
    return np.where(unsure != 0, -1, 0).astype(object)


@instruction(*_OPERATORS, form="W W", flags="nuw nsw disjoint")
def combine(this: Statement, first: Value, second: Value) -> Value:
    kind = this.type
    exact = _OPERATORS[this.name](_whole(first.bits, kind), _whole(second.bits, kind))
    return _result(exact, kind, _any_unsure(kind, first, second))


@instruction(*_SHIFTS, form="W W", flags="nuw nsw exact")
def shift(this: Statement, value: Value, distance: Value) -> Value:
    kind, by = this.type, _whole(distance.bits, this.type)
    exact, unsure = (
        _SHIFTS[this.name](_whole(each, kind, this.name == "ashr"), by % kind.width)
        for each in (value.bits, value.unsure())
    )
    return _result(exact, kind, np.where(by >= kind.width, -1, unsure | _any_unsure(kind, distance)))


@instruction("icmp", form="W W", flags=PREDICATES)
def compare(this: Statement, first: Value, second: Value) -> Value:
    kind, predicate = this.source, this.flags[-1]
    holds = ORDERS[predicate[-2:]](*(_whole(each.bits, kind, predicate[0] == "s") for each in (first, second)))
    return _result(holds.astype(np.int64).astype(object), I1, _any_unsure(kind, first, second))


@instruction("zext", "sext", form="I|W -> W", flags="nneg")
@instruction("trunc", form="W -> I|W", flags="nuw nsw")
def resize(this: Statement, value: Value) -> Value:
    exact, unsure = (_whole(each, this.source, this.name == "sext") for each in (value.bits, value.unsure()))
    return _result(exact, this.type, unsure)
