"""Inputs for the samples: every pair of edge values, then some arbitrary ones. They depend on no random generator."""

from functools import cache
from hashlib import shake_128

import ml_dtypes
import numpy as np

from layoutfuzz.elements import as_bits
from layoutfuzz.emulator.ptx.rounding import rounded

FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
_FACTORS = FLOATS | {"tf32": np.float32, "e4m3": ml_dtypes.float8_e4m3fn, "e5m2": ml_dtypes.float8_e5m2}
_PAIRED = 15  # the first edge values, each of which meets all the others
_SHIFTS = [0, 1, 4, 8, 15, 16, 24, 31, 32, 33, 63, 64, 255, 259, 2**32 - 1]
# Ties and limits of each narrower type, and numbers that two roundings in a row get wrong.
_WHOLE_TIES = [127, 128, 255, 256, 257, 259, -129, 2049, 2051, 32768, 65519, 65520, -32769, 2**24 + 1, 2**24 + 3]
_WHOLE_TIES += [2**30 + 2**22 + 1, 2**31, 2**32, -(2**31) - 1, 2**53 + 1, 2**60 + 2**36 + 1, 2**60 + 2**52 + 1]
_TIES = [0.5, -0.5, 2.5, -2.5, 127.5, -128.5, 255.5, 448, 464, 465, -480, 32767.5, 57344, 61440, 65504, 65519, -65520]
_TIES += [sign * 2.0**power for sign in (1, -1) for power in (-150, -134, -25, -24, -17, -16, -10, 31, 32, 63, 64, 128)]
_TIES += [1 + odd * 2.0**-bit + rest for bit in (3, 4, 8, 11, 24) for odd, rest in ((1, 0), (3, 0), (1, 2.0**-40))]


def bits_of(kind):
    """`kind` is a PTX type, perhaps with a colon and the name of another set of values."""
    name = kind.partition(":")[0]
    if name in ("pred", "e4m3x2", "e5m2x2"):
        return 16
    return int(name.removesuffix("x2").lstrip("bfstu")) * (2 if name.endswith("x2") else 1)


def _arbitrary(label, count):
    return np.frombuffer(shake_128(label.encode()).digest(8 * count), "<u8").tolist()


def _float_bits(numbers, dtype):
    # Releases of ml_dtypes differ in how they round to bf16.
    with np.errstate(all="ignore"):
        return as_bits(rounded(np.array(numbers, np.float64), np.dtype(dtype))).tolist()


def _edges(name):
    top = 1 << bits_of(name) - 1
    if name not in FLOATS:
        return [0, 1, 2, 3, 7, 100, -1, -2, -7, top, top + 1, top - 1, top >> 1, top // 3, 0x80FF7F01, *_WHOLE_TIES]
    one, infinity, normal = _float_bits([1, np.inf, ml_dtypes.finfo(FLOATS[name]).tiny], FLOATS[name])
    special = [0, top, 1, top | normal - 1, normal, one + 1, infinity - 1, infinity, top | infinity]
    not_numbers = [infinity | normal >> 1, top | infinity | 5]
    return [*special, *not_numbers, *_float_bits([1, -1, 1.5, -1 / 3, *_TIES], FLOATS[name])]


def _element(name, variety, draw):
    """The bits of a factor or a sum: a small number, unless `variety` says otherwise."""
    if name in ("s8", "u8", "s32"):
        return draw if name != "s32" or draw % 2 else 2**31 + draw % 2**16 - 2**15
    dtype, choice = np.dtype(_FACTORS[name]), draw >> 8
    top = 1 << 8 * dtype.itemsize - 1
    if variety == "bits":
        edges = _edges("f32" if name == "tf32" else name)
        return edges[choice % (_PAIRED if draw % 2 else len(edges))]
    if variety == "random":
        return _float_bits([draw / 2**62 - 2], dtype)[0]
    if variety == "zeros":
        return top * (draw % 16 > 0)
    if variety == "denormal":
        return top * (draw % 2) | choice % 4 << 13 * (name == "tf32")
    number = (
        [np.inf, -np.inf, np.nan, -0.0][choice % 4] if variety == "edges" and draw % 64 == 0 else choice % 9 / 2 - 2
    )
    ignored = (draw >> 20) % 2**13 if name == "tf32" and np.isfinite(number) else 0
    return int(as_bits(np.array([number]).astype(dtype))[0]) | ignored


def _packed(variety, position, count):
    """64 bits of elements for each thread."""
    name, _, variety = variety.partition("+")
    bits = 8 if name.startswith("e") else bits_of(name)
    draws = np.reshape(np.array(_arbitrary(f"{position}", count * 64 // bits), object), (count, -1))
    return [sum(_element(name, variety, draw) % 2**bits << at * bits for at, draw in enumerate(row)) for row in draws]


@cache
def column(kind, position, arity, count):
    """The bits of source number `position`, of `arity`, for each of `count` threads."""
    name, _, variety = kind.partition(":")
    arbitrary = _arbitrary(f"{position}", count)
    if variety == "any" or name == "pred":
        return arbitrary
    if name == "b64" and variety:
        return _packed(variety, position, count)
    if name in ("e4m3x2", "e5m2x2"):
        return [index % 256 | (index * 7 + 1) % 256 << 8 for index in range(count)]
    if name.endswith("x2"):
        half = bits_of(name) // 2
        halves = [value % (1 << half) for value in column(kind.replace("x2", ""), position, arity, count)]
        return [low | high << half for low, high in zip(halves, reversed(halves), strict=True)]
    if variety == "tiny":
        return [1 << bits_of(name) - 1 | 1] * count
    if name in FLOATS:
        arbitrary = _float_bits([value / 2**61 - 4 for value in arbitrary], FLOATS[name])
    if variety == "moderate":
        return (arbitrary[:32] * count)[:count]
    edges = _SHIFTS if variety == "shift" else _edges(name)
    if arity == 1:
        return ((edges + arbitrary[:16]) * count)[:count]
    grid = [(row, place, row + 2 * place, 3 * row + place) for row in range(_PAIRED) for place in range(_PAIRED)]
    return ([edges[choices[position] % _PAIRED] for choices in grid] + arbitrary)[:count]
