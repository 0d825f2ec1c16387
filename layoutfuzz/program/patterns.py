"""What the arrays of a program hold. Each repeats one pattern, so an element keeps its value while a case shrinks."""

from enum import StrEnum

import ml_dtypes
import numpy as np

from layoutfuzz.elements import Array, Element, as_bits
from layoutfuzz.program.data import Span
from layoutfuzz.program.numerics import FLOAT_DTYPES, narrowed, widened

PERIOD = 1021  # a prime, so that no stride or tile sees it repeat
_SPECIAL = (0.0, -0.0, 1.0, -1.0, 2.0, -2.0, 0.5, 3.0, np.inf, -np.inf, np.nan)
_DIGITS = (3, 4, 8, 11, 24)  # of the floats that others are narrowed to
_NEAR_TIES = 0.1  # their share of the data


class Edges(StrEnum):
    SPECIAL = "special"  # small numbers among infinities, NaNs and both zeros, so that arithmetic is still exact
    ANY = "any"  # the whole type, with many extremes and near ties, and for floats ties and subnormals


def draw_pattern(element: Element, data: Span | Edges, random: np.random.Generator) -> Array:
    if isinstance(data, Span):
        return narrowed(element, random.integers(data.low, data.high, PERIOD, endpoint=True))
    if element is Element.BOOL:
        return random.integers(2, size=PERIOD).astype(element.dtype)
    if element.is_integer:
        return _any_integers(element, random)
    if data is Edges.SPECIAL:
        return narrowed(element, random.choice(_SPECIAL, PERIOD))
    return _any_floats(element, random)


def _random_bits(element: Element, random: np.random.Generator) -> Array:
    return np.frombuffer(random.bytes(PERIOD * element.bytes), f"u{element.bytes}")


def _any_integers(element: Element, random: np.random.Generator) -> Array:
    low, high = element.exact_range
    extremes = np.array([low, low + 1, high - 1, high, 0, 1, high // 2 + 1, max(low, -1)], element.dtype)
    shortened = _random_bits(element, random).view(element.dtype) >> random.integers(
        element.bits, size=PERIOD, dtype="u1"
    )
    numbers = np.where(random.random(PERIOD) < 0.3, random.choice(extremes, PERIOD), shortened).astype(element.dtype)
    top = element.bits - 2
    large = as_bits(numbers) & ((1 << top) - 1) | 1 << top
    return np.where(random.random(PERIOD) < _NEAR_TIES, _near_ties(large, top, random).view(element.dtype), numbers)


def _near_ties(bits: Array, top: int, random: np.random.Generator) -> Array:
    """Just above a tie of some narrower float, for a leading bit at `top`. To round them twice is to round down."""
    place = (top - random.choice([each for each in _DIGITS if each < top], PERIOD)).astype(bits.dtype)
    return np.asarray((bits >> place | 1) << place | 1)


def _any_floats(element: Element, random: np.random.Generator) -> Array:
    """Clearing the low bits of a mantissa makes a tie for some narrower type. NaNs are quiet."""
    bits = _random_bits(element, random)
    if not element.is_fp8:
        moderate = narrowed(element, random.normal(size=PERIOD) * 2.0 ** random.integers(-26, 18, PERIOD))
        bits = np.where(random.random(PERIOD) < 0.6, as_bits(moderate), bits)
        facts = ml_dtypes.finfo(FLOAT_DTYPES[element])
        cleared = random.integers(facts.nmant + 1, size=PERIOD).astype(bits.dtype)
        extremes = narrowed(element, np.array([*_SPECIAL, facts.max, facts.smallest_subnormal, facts.smallest_normal]))
        bits = np.where(
            random.random(PERIOD) < 0.15, as_bits(random.choice(extremes, PERIOD)), bits >> cleared << cleared
        )
        bits = np.where(random.random(PERIOD) < _NEAR_TIES, _near_ties(bits, facts.nmant, random), bits)
    held = bits.view(element.dtype)
    return np.where(np.isnan(widened(element, held)), narrowed(element, np.array(np.nan)), held)
