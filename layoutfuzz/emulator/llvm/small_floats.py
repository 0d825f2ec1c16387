"""Conversions to and from fp8 and fp4. AMD calls E4M3 `fp8` and E5M2 `bf8`. A scale is only an exponent."""

from typing import Any

import ml_dtypes
import numpy as np

from layoutfuzz.elements import Array, as_bits
from layoutfuzz.emulator.llvm.floats import numbers, rounded, saturates
from layoutfuzz.emulator.llvm.table import Statement, effect, immediate, instruction
from layoutfuzz.emulator.llvm.types import Type, floating, integer
from layoutfuzz.emulator.llvm.values import Value, computed, moved, recast, rows, side_by_side
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.rounding import rounded as rounded_once
from layoutfuzz.errors import Unsupported
from layoutfuzz.targets import Target

_OPEN: dict[str, type[Any]] = {
    "fp8": ml_dtypes.float8_e4m3fn,
    "bf8": ml_dtypes.float8_e5m2,
    "fp4": ml_dtypes.float4_e2m1fn,
}
_WITHOUT_NEGATIVE_ZERO: dict[str, type[Any]] = {"fp8": ml_dtypes.float8_e4m3fnuz, "bf8": ml_dtypes.float8_e5m2fnuz}
_BYTES, _WIDE = ("fp8", "bf8"), ("f32", "f16", "bf16")
_CVT = "llvm.amdgcn.cvt."
_F32, _I8 = floating("float"), integer(8)


def small_dtype(name: str, target: Target) -> np.dtype[Any]:
    """gfx942 has formats of its own, and the later GPUs have the open standard's."""
    return np.dtype((_WITHOUT_NEGATIVE_ZERO if target.name == "gfx942" else _OPEN)[name])


def power_of_two(exponent: Array) -> Array:
    """What an E8M0 byte stands for."""
    return np.where(exponent == 255, np.nan, np.ldexp(1.0, exponent.astype(np.int64) - 127))


def _exponent(scale: Value) -> Value:
    return moved(lambda bits: bits >> 23 & 255, scale)


def _small_name(this: Statement) -> str:
    return next(word for word in this.name.split(".") if word in _OPEN)


def _widen(this: Statement, packed: Value, part: int, *exponent: Value) -> Value:
    """`packed` may hold several results' worth, of which `part` picks one."""
    name, count = _small_name(this), this.type.count
    bits = 4 if name == "fp4" else 8
    codes = recast(packed, this.source, Type(f"i{bits}", bits, this.source.size * 8 // bits))
    codes = moved(lambda each: each[:, part * count : (part + 1) * count], codes)
    exact = codes.bits.astype(np.uint8).view(small_dtype(name, this.environment.target)).astype(np.float64)
    for each in exponent:
        exact = exact * power_of_two(each.bits)
    return computed(rounded(exact, this.type), this.type, codes, *exponent)


@instruction(*(f"{_CVT}pk.f32.{small}" for small in _BYTES), form="i32 i1 -> v2f32")
@instruction(*(f"{_CVT}f32.{small}" for small in _BYTES), form="i32 i32 -> f32")
def widen(this: Statement, packed: Value, part: Value) -> Value:
    return _widen(this, packed, immediate(part))


@instruction(*(f"{_CVT}scalef32.pk.{wide}.{small}" for wide in _WIDE for small in _OPEN), form="i32 f32 i1|i32 -> F")
def widen_scaled(this: Statement, packed: Value, scale: Value, part: Value) -> Value:
    return _widen(this, packed, immediate(part), _exponent(scale))


# By the width of a code and the selector: whether lanes 16 to 31 take a scale's second byte.
_TAKE_SECOND_BYTE = {(8, 0): False, (8, 8): True, (4, 0): True}


@effect(*(f"{_CVT}scale.pk8.{wide}.{small}" for wide in _WIDE for small in _OPEN), form="i32|v2i32 i32 i32 -> F")
def widen_eight(this: Statement, machine: Machine, packed: Value, scales: Value, selector: Value) -> Value:
    """Both halves of a wave take their scales from lanes 0 to 15."""
    if (second := _TAKE_SECOND_BYTE.get((this.source.size, immediate(selector)))) is None:
        raise Unsupported(f"{this.name} with the scale selector {immediate(selector)}")
    threads = machine.threads
    shift = (threads.lane // 16 * 8 * second).astype(np.uint64)[:, None]
    exponent = moved(
        lambda bits: threads.read_lanes(rows(bits, threads.count), threads.lane % 16) >> shift & 255, scales
    )
    return _widen(this, packed, 0, exponent)


def _narrow(this: Statement, machine: Machine, value: Value, kind: Type, *scale: Value) -> Value:
    """Gives a byte for each element. An overflow is a NaN or an infinity, unless the wave's mode saturates it."""
    dtype = small_dtype(_small_name(this), this.environment.target)
    exact, clamps = numbers(value.bits, kind), saturates(machine)
    for each in scale:
        exact = exact / power_of_two(_exponent(each).bits)
    if not scale:
        # Only the scaled instructions saturate an infinity.
        clamps = clamps & np.isfinite(exact)
    largest = float(ml_dtypes.finfo(dtype).max)
    exact = np.where(clamps, np.clip(exact, -largest, largest), exact)
    return computed(as_bits(rounded_once(exact, dtype)), _I8, value, *scale)


def _into_half(this: Statement, old: Value, pair: Value, upper: Value) -> Value:
    kept, four = 0 if immediate(upper) else 2, Type("i8", 8, 4)
    other = moved(lambda bits: bits[:, kept : kept + 2], recast(old, this.type, four))
    return recast(moved(side_by_side, *((other, pair) if immediate(upper) else (pair, other))), four, this.type)


@effect(*(f"{_CVT}pk.{small}.f32" for small in _BYTES), form="f32 f32 i32 i1 -> i32")
def narrow(this: Statement, machine: Machine, low: Value, high: Value, old: Value, upper: Value) -> Value:
    return _into_half(this, old, _narrow(this, machine, moved(side_by_side, low, high), _F32), upper)


@effect(*(f"{_CVT}scalef32.pk.{small}.f32" for small in _BYTES), form="v2i16 f32 f32 f32 i1")
@effect(*(f"{_CVT}scalef32.pk.{small}.{wide}" for small in _BYTES for wide in _WIDE[1:]), form="v2i16 F f32 i1")
def narrow_scaled(this: Statement, machine: Machine, old: Value, *rest: Value) -> Value:
    *pair, scale, upper = rest
    return _into_half(
        this, old, _narrow(this, machine, moved(side_by_side, *pair), this.operands[1].type, scale), upper
    )


@effect(*(f"{_CVT}scalef32.pk8.{small}.{wide}" for small in _BYTES for wide in _WIDE), form="F f32 -> v2i32")
def narrow_eight(this: Statement, machine: Machine, values: Value, scale: Value) -> Value:
    return recast(_narrow(this, machine, values, this.source, scale), Type("i8", 8, 8), this.type)
