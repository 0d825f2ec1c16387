"""Writes an array as a Python expression: a formula where one gives just these numbers, else a list."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

from layoutfuzz.elements import Array, Element, as_bits
from layoutfuzz.program.data import Shuffled, Span
from layoutfuzz.program.numerics import as_numbers
from layoutfuzz.program.patterns import PERIOD
from layoutfuzz.program.ports import ArrayPort, Port

FEW = 4  # numbers, which read best as a list
_SEEDS = 3


@dataclass(frozen=True)
class Formula:
    source: str
    numbers: Array


def dtype_of(port: Port) -> np.dtype[np.generic]:
    """That of the tensor which is passed. torch has the same names as NumPy."""
    if not isinstance(port, ArrayPort):
        return port.element.dtype
    is_bool = port.element is Element.BOOL
    return np.dtype(bool) if is_bool else as_numbers(port.element, np.empty(0, port.element.dtype)).dtype


def numbers_of(port: Port, held: Array) -> Array:
    flat, dtype = held.ravel(), dtype_of(port)
    return flat != 0 if dtype.kind == "b" else flat.view(dtype)


def formulas(port: Port, count: int) -> Iterator[Formula]:
    """Contents that suit an input, the simplest first. NumPy promises that `RandomState` never changes."""
    data = port.pattern if isinstance(port, ArrayPort) else port.data
    if isinstance(data, Shuffled):
        yield from _shuffles(port, data)
        return
    low, high = _span(port, data)
    ramp, size = np.arange(count), high - low + 1
    plain = [Formula(_range(low, count), ramp + low) if count <= size else _sawtooth(low, size, count)]
    for seed in range(_SEEDS):
        source = f"np.random.RandomState({seed}).randint({low}, {high + 1}, {count})"
        plain.append(Formula(source, np.random.RandomState(seed).randint(low, high + 1, count)))
    if isinstance(data, Span) and data.nonzero and data.nonzero < count:
        gap = -(-count // data.nonzero)
        mask = f"(np.arange({count}) % {gap} == 0)"
        plain = [Formula(f"np.multiply({each.source}, {mask})", each.numbers * (ramp % gap == 0)) for each in plain]
    yield from plain


def _span(port: Port, data: object) -> tuple[int, int]:
    if isinstance(data, Span):
        return data.low, data.high
    if port.element is Element.BOOL:
        return 0, 1
    if dtype_of(port).name.startswith("float8"):
        return 1, 7
    # An odd number of values, so that they do not repeat with any tile.
    return 1, min(port.element.exact_range[1] - 1 | 1, (1 << 31) - 1)


def _range(low: int, count: int) -> str:
    return f"range({low}, {low + count})" if low else f"range({count})"


def _sawtooth(low: int, size: int, count: int) -> Formula:
    shift = f" + {low}" if low > 0 else f" - {-low}" if low else ""
    source = f"np.arange({count}) % {size}{shift}" if size > 1 else f"[{low}] * {count}"
    return Formula(source, np.arange(count) % size + low)


def _shuffles(port: Port, data: Shuffled) -> Iterator[Formula]:
    axis, shape = data.axis, port.shape
    yield Formula(f"np.indices({shape})[{axis}].ravel()", np.indices(shape)[axis].ravel())
    whole = (*shape[:axis], data.size, *shape[axis + 1 :])
    for seed in range(_SEEDS):
        source = f"np.random.RandomState({seed}).rand{whole}.argsort({axis}).take(range({shape[axis]}), {axis}).ravel()"
        keys = np.random.RandomState(seed).rand(prod(whole)).reshape(whole)
        yield Formula(source, keys.argsort(axis).take(range(shape[axis]), axis).ravel())


def spell_input(port: Port, held: Array) -> str:
    numbers = numbers_of(port, held)
    if len(numbers) > FEW and len(np.unique(as_bits(numbers))) > 1:
        for formula in formulas(port, len(numbers)):
            if formula.numbers.astype(numbers.dtype).tobytes() == numbers.tobytes():
                return formula.source
    return spell(numbers)


def spell(numbers: Array) -> str:
    """A list of just the Python values that `tolist` gives."""
    count, values = len(numbers), numbers.tolist()
    if count > FEW and numbers.dtype.kind in "iu" and values == list(range(values[0], values[0] + count)):
        return f"list({_range(values[0], count)})"
    period = _period(as_bits(numbers)) if count > FEW else count
    if period == count:
        return listed(numbers)
    repeated = f"{listed(numbers[:period])} * {-(-count // period)}"
    return f"({repeated})[:{count}]" if count % period else repeated


def listed(numbers: Array) -> str:
    return re.sub(r"nan|inf", r"np.\g<0>", repr(numbers.tolist()))


def _period(bits: Array) -> int:
    """The shortest that saves a good deal."""
    lengths = {*range(1, 65), PERIOD, *(1 << power for power in range(len(bits).bit_length()))}
    fitting = (length for length in sorted(lengths) if length + FEW <= len(bits))
    return next((length for length in fitting if (bits[length:] == bits[:-length]).all()), len(bits))
