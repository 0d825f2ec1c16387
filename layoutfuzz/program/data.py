"""Input data, chosen so that comparisons are exact and a wrong value names the element that it came from."""

from dataclasses import dataclass
from math import ceil, log, prod

import numpy as np

from layoutfuzz.elements import Array, Element, as_bits
from layoutfuzz.errors import require
from layoutfuzz.layouts import Shape
from layoutfuzz.program.numerics import narrowed

MARKER = 0xA5  # every byte of an output before the kernel runs
MAX_SPAN = 1 << 62
SPAN_ROUNDS = 3
_LEAP = 0.25  # on a slope, about `_LEAP / n` of the elements leap over the next n


@dataclass(frozen=True)
class Span:
    """Whole numbers from `low` to `high`. With `nonzero`, all but that many elements are 0."""

    low: int
    high: int
    nonzero: int | None = None

    def __post_init__(self) -> None:
        require(0 <= self.high - self.low < MAX_SPAN, "high", self.high, "it must be from low to 2**62 above it")
        require(self.nonzero is None or self.nonzero > 0, "nonzero", self.nonzero, "it must be above 0")

    def is_of_fp8_numbers(self, element: Element) -> bool:
        """A tensor of fp8 takes a span as its bits, unless the span has a sign."""
        return element.is_fp8 and self.low < 0


@dataclass(frozen=True)
class Shuffled:
    """Along `axis`, distinct indices below `size`."""

    axis: int
    size: int


Data = Span | Shuffled | None  # None is any value of the type


def marker(element: Element, shape: Shape) -> Array:
    return np.full(prod(shape) * element.bytes, MARKER, np.uint8).view(element.dtype).reshape(shape)


def rounds_needed(element: Element, count: int, data: Data) -> int:
    """How many inputs tell `count` elements apart, and make a lucky match rarer than 1 in 256."""
    if isinstance(data, Shuffled):
        return 1
    choices = data.high - data.low + 1 if data else _choices(element)
    rounds = ceil(log(max(count, 256)) / log(max(choices, 2)))
    return min(rounds, SPAN_ROUNDS) if data else rounds


def draw(element: Element, shape: Shape, data: Data, rounds: int, random: np.random.Generator) -> Array:
    """`rounds` inputs of `shape`, stacked."""
    count = prod(shape)
    if isinstance(data, Shuffled):
        axis = data.axis + 1
        keys = random.random((rounds, *shape[: data.axis], data.size, *shape[axis:]))
        values = np.argsort(keys, axis).take(range(shape[data.axis]), axis)
    elif data is None:
        values = _any_values(element, _codes(_choices(element), count, rounds, random), random)
    else:
        codes = _codes(data.high - data.low + 1, count, rounds, random)
        if data.high - data.low == 1 and rounds >= SPAN_ROUNDS:
            # By chance alone, one bit in eight of a mask would never be on, and its store never be checked.
            codes[-1] ^= (codes == codes[0]).all(axis=0)
        values = codes + data.low
        if data.nonzero is not None:
            values *= np.argsort(random.random(values.shape)) < data.nonzero
        if data.is_of_fp8_numbers(element):
            values = narrowed(element, values)
    return values.astype(element.dtype).reshape(rounds, *shape)


def draw_for_maxima(element: Element, shape: Shape, data: Data, random: np.random.Generator) -> Array:
    """Three more inputs, stacked: one with other winners, one with ties, and one where few elements stand out.

    A maximum shows only its winner. Distinct values never tie, and of many random bits one is always set.
    """
    inputs = draw(element, shape, data, 3, random)
    # Sums and indices rely on the way in which their data is drawn.
    if data is None:
        _, tied, sparse = inputs
        tied[random.random(shape) < 0.5] = tied.max()
        sparse[random.random(shape) > sparse.size**-0.5] = sparse.min()
    return inputs


def draw_slopes(element: Element, shape: Shape, data: Data, random: np.random.Generator) -> Array:
    """Two more inputs, stacked: one that mostly rises along every axis, and one that mostly falls.

    A running maximum of random values soon settles, and hides all that follows. On a slope it keeps changing, and the
    leaps make its winners come from every distance.
    """
    inputs = draw(element, shape, data, 2, random)
    if data is None:
        for values, sign in zip(inputs, (1, -1), strict=True):
            heights = sign * np.indices(shape).sum(axis=0) + _LEAP * random.pareto(1, shape)
            values.flat[np.argsort(heights, axis=None)] = np.sort(values, axis=None)
    return inputs


def _codes(choices: int, count: int, rounds: int, random: np.random.Generator) -> Array:
    """Numbers below `choices`: distinct in each round if there is room, else across the rounds if there is."""
    if count <= choices:
        return np.stack([random.choice(choices, count, replace=False) for _ in range(rounds)])
    digits = min(rounds, int(62 / log(max(choices, 2), 2)))
    codes = random.integers(choices, size=(rounds, count))
    if choices**digits >= count:
        numbers = random.choice(choices**digits, count, replace=False)
        codes[:digits] = [numbers // choices**digit % choices for digit in range(digits)]
    return codes


def _normal_floats(element: Element) -> tuple[int, int]:
    """The leading 32 bits or fewer of the least normal number, and how many positive normal ones they tell apart."""
    dropped = max(0, element.bits - 32)
    least = element.exact_range[1] // 2 >> dropped
    infinity = int(as_bits(np.array(np.inf, element.dtype))) >> dropped
    return least, infinity - least


def _choices(element: Element) -> int:
    if element is Element.BOOL:
        return 2
    # One value is left out, so that none looks like the marker.
    return (2 * _normal_floats(element)[1] if element.is_float else 1 << min(element.bits, 32)) - 1


def _any_values(element: Element, codes: Array, random: np.random.Generator) -> Array:
    """Floats are normal and finite, since hardware may flush a denormal or change a NaN."""
    if element is Element.BOOL:
        return codes
    width = min(element.bits, 32)
    if element.is_float:
        least, positives = _normal_floats(element)
        codes = (least + codes % positives) | (codes // positives) << (width - 1)
    codes = codes + (codes >= int.from_bytes([MARKER] * (width // 8)))
    bits = codes.astype(f"u{element.bytes}")
    if element.bits == 64:
        bits = bits << np.uint64(32) | random.integers(1 << 32, size=bits.shape, dtype=np.uint64)
    return bits.view(element.dtype)
