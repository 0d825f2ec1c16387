"""How PTX turns an exact number into a float of a given type."""

import ctypes
import platform
from collections.abc import Container, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from layoutfuzz.elements import Array, as_bits

DIRECTIONS = {"rn": np.rint, "rz": np.trunc, "rm": np.floor, "rp": np.ceil}
# The values of FE_TOWARDZERO, FE_DOWNWARD and FE_UPWARD.
_HOST_MODES = {
    "x86_64": {"rz": 0xC00, "rm": 0x400, "rp": 0x800},
    "aarch64": {"rz": 0xC00000, "rm": 0x800000, "rp": 0x400000},
}
_LIBM = ctypes.CDLL("libm.so.6")


@contextmanager
def directed(direction: str) -> Iterator[None]:
    """Has this thread's own f32 and f64 arithmetic round in `direction`."""
    before = _LIBM.fegetround()
    _LIBM.fesetround(_HOST_MODES[platform.machine()][direction])
    try:
        yield
    finally:
        _LIBM.fesetround(before)


def rounded(exact: Array, dtype: np.dtype[Any], direction: str = "rn") -> Array:
    """Rounds once. A plain cast to bf16 or fp8 goes through f32, and so rounds twice."""
    limits, to_whole = ml_dtypes.finfo(dtype), DIRECTIONS[direction]
    last_place = np.maximum(np.frexp(exact)[1] - 1, limits.minexp) - limits.nmant
    result = np.ldexp(to_whole(np.ldexp(exact, -last_place)), last_place)
    # A finite number overflows only in a direction that rounds away from zero.
    lowest = -np.inf if direction in ("rn", "rm") else float(limits.min)
    highest = np.inf if direction in ("rn", "rp") else float(limits.max)
    return np.where(np.isinf(exact), exact, np.clip(result, lowest, highest)).astype(np.float64).astype(dtype)


def sum_to_odd(a: Array, b: Array) -> Array:
    """An f64 sum whose last bit is set if it is inexact, so that rounding it to a narrower type rounds only once."""
    total = a + b
    part = total - a
    error = (a - (total - part)) + (b - part)
    if not error.any():
        return np.asarray(total)
    nudged = np.isfinite(total) & (error != 0) & (as_bits(total) & 1 == 0)
    return np.where(nudged, np.nextafter(total, error * np.inf), total)


@cache
def _fma() -> np.ufunc:
    function = _LIBM.fma
    function.argtypes, function.restype = [ctypes.c_double] * 3, ctypes.c_double
    return np.frompyfunc(function, 3, 1)


def fused_f64(a: Array, b: Array, c: Array) -> Array:
    """By the C library, since NumPy has no type that holds the product of two f64."""
    return np.asarray(_fma()(a, b, c), np.float64)


def flushed(values: Array) -> Array:
    """Denormal numbers become zeros of their sign."""
    tiny = np.abs(values) < ml_dtypes.finfo(values.dtype).tiny
    return np.where(tiny, np.copysign(np.zeros_like(values), values), values)


def clamped(values: Array, modifiers: Container[str]) -> Array:
    """`.sat` keeps a number within [0, 1], and makes a NaN 0. `.relu` keeps it from being negative."""
    if "sat" in modifiers:
        return np.where(values > 0, np.minimum(values, 1), 0).astype(values.dtype)
    if "relu" in modifiers:
        return np.where(values <= 0, 0, values).astype(values.dtype)
    return values


def canonical(values: Array) -> Array:
    """Below 64 bits, arithmetic gives one NaN only: every bit set but the sign."""
    if values.dtype.itemsize == 8 or not (invalid := np.isnan(values)).any():
        return values
    bits = as_bits(values)
    return np.where(invalid, np.iinfo(bits.dtype).max >> 1, bits).view(values.dtype)
