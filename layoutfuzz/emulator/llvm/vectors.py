"""Instructions that move bits within one thread."""

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.llvm.table import Statement, effect, immediate, instruction
from layoutfuzz.emulator.llvm.types import Type
from layoutfuzz.emulator.llvm.values import (
    Value,
    any_undefined,
    chosen,
    frozen,
    moved,
    recast,
    rows,
    side_by_side,
    spoiled,
)
from layoutfuzz.emulator.machine import Machine

_BYTE_PLACES = np.arange(0, 32, 8, dtype=np.uint64)


@instruction("bitcast", form="I|F|P|i128|i256|i512 -> I|F|P|i128|i256|i512")
def reinterpret(this: Statement, value: Value) -> Value:
    return recast(value, this.source, this.type)


@instruction("select", form="I T T")
def select(this: Statement, condition: Value, first: Value, second: Value) -> Value:
    if (words := this.operands[1].type.words) > 1 and this.source.count > 1:
        condition = moved(lambda bits: np.repeat(bits, words, axis=1), condition)
    result = chosen(condition.bits, first, second)
    return result if condition.undefined is None else spoiled(result, condition.undefined != 0, this.operands[1].type)


@effect("freeze", form="T")
def freeze(_: Statement, machine: Machine, value: Value) -> Value:
    return value if value.undefined is None else frozen(machine, value, value.undefined)


def _beyond(index: Value, kind: Type) -> Array:
    return np.logical_or(index.bits >= kind.count, index.unsure())


@instruction("extractelement", form="I|F|P I")
def extract(this: Statement, vector: Value, index: Value) -> Value:
    kind = this.source
    if len(index.bits) == 1 and index.undefined is None and (place := immediate(index)) < kind.count:
        return moved(lambda bits: bits[:, place : place + 1], vector)
    places = (index.bits % kind.count).astype(np.intp)
    return spoiled(moved(lambda bits: np.take_along_axis(bits, places, 1), vector), _beyond(index, kind), kind)


@instruction("llvm.experimental.vector.extract.last.active", form="I|F|P I T -> T")
def extract_last_active(this: Statement, vector: Value, mask: Value, default: Value) -> Value:
    """The last element that the mask has, or `default` if it has none."""
    places = (mask.bits * np.arange(1, this.source.count + 1, dtype=np.uint64)).max(axis=1, keepdims=True)
    choices = moved(side_by_side, default, vector)
    result = moved(lambda bits: np.take_along_axis(bits, places.astype(np.intp), 1), choices)
    return spoiled(result, any_undefined(mask), this.type)


@instruction("insertelement", form="I|F|P T I")
def insert(this: Statement, vector: Value, element: Value, index: Value) -> Value:
    here = index.bits == np.arange(this.source.count, dtype=np.uint64)
    result = chosen(here, element, vector)
    return spoiled(result, _beyond(index, this.source), this.source)


@instruction("shufflevector", form="I|F|P T I")
def shuffle(this: Statement, first: Value, second: Value, mask: Value) -> Value:
    result = moved(lambda *halves: side_by_side(*halves)[:, mask.bits[0].astype(np.intp)], first, second)
    return result if mask.undefined is None else spoiled(result, mask.undefined != 0, this.source)


def _member(kind: Type, indices: tuple[Value, ...]) -> slice:
    start = 0
    for index in map(immediate, indices):
        members = kind.members or (kind.scalar,) * kind.count
        start, kind = start + sum(member.count for member in members[:index]), members[index]
    return slice(start, start + kind.count)


@instruction("extractvalue", form="T I*")
def extract_member(this: Statement, whole: Value, *indices: Value) -> Value:
    return moved(lambda bits: bits[:, _member(this.source, indices)], whole)


@instruction("insertvalue", form="T T I*")
def insert_member(this: Statement, whole: Value, member: Value, *indices: Value) -> Value:
    place = _member(this.source, indices)
    return moved(lambda old, new: side_by_side(old[:, : place.start], new, old[:, place.stop :]), whole, member)


@instruction("llvm.amdgcn.perm", form="i32 i32 i32")
def permute_bytes(this: Statement, high: Value, low: Value, selector: Value) -> Value:
    """Selectors 0 to 7 pick a byte of the pair, 8 to 11 spread the sign of an odd byte, 12 is 0 and the rest 255."""
    codes = selector.bits >> _BYTE_PLACES & 255

    def pick(upper: Array, lower: Array) -> Array:
        pair = upper << 32 | lower
        picked = np.where(codes < 8, pair >> 8 * codes & 255, (pair >> (16 * (codes & 3) + 15) & 1) * 255)
        return np.asarray((picked * (codes < 12) << _BYTE_PLACES).sum(axis=1, keepdims=True))

    result = moved(pick, high, low)
    ones = ((codes > 12) * np.uint64(255) << _BYTE_PLACES).sum(axis=1, keepdims=True)
    return spoiled(
        Value(result.bits | rows(ones, len(result.bits)), result.undefined), selector.unsure() != 0, this.type
    )
