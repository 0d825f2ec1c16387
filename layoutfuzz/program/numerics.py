"""Floating point for the reference. It computes in float64, and refuses whatever has more than one right answer."""

import ml_dtypes
import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Undefined

FLOAT_DTYPES: dict[Element, type[np.generic]] = {
    Element.FP8E5: ml_dtypes.float8_e5m2,
    Element.FP8E4NV: ml_dtypes.float8_e4m3fn,
    Element.FP8E4B8: ml_dtypes.float8_e4m3fnuz,
    Element.FP8E5B16: ml_dtypes.float8_e5m2fnuz,
    **{element: element.dtype.type for element in Element if element.is_float},
}


def as_numbers(element: Element, held: Array) -> Array:
    """fp8 values are held as bits."""
    return held.view(FLOAT_DTYPES[element]) if element.is_fp8 and element in FLOAT_DTYPES else held


@np.errstate(all="ignore")
def widened(element: Element, held: Array) -> Array:
    return as_numbers(element, held).astype(np.float64)


@np.errstate(all="ignore")
def narrowed(element: Element, numbers: Array) -> Array:
    """For numbers that `element` can hold."""
    return np.asarray(numbers).astype(FLOAT_DTYPES.get(element, element.dtype)).view(element.dtype)


def largest(element: Element) -> float:
    return float(ml_dtypes.finfo(FLOAT_DTYPES[element]).max)


def least_normal(element: Element) -> float:
    return float(ml_dtypes.finfo(FLOAT_DTYPES[element]).smallest_normal)


def rounded(element: Element, numbers: Array, *, towards_zero: bool = False) -> Array:
    """Rounds float64 to the values of `element` in one step, where NumPy may take two."""
    facts = ml_dtypes.finfo(FLOAT_DTYPES[element])
    last_place = np.maximum(np.frexp(numbers)[1] - 1, facts.minexp) - facts.nmant
    scaled = np.ldexp(numbers, -last_place)
    result = np.ldexp(np.trunc(scaled) if towards_zero else np.rint(scaled), last_place)
    overflow = np.copysign(largest(element) if towards_zero else np.inf, numbers)
    return np.where(np.isfinite(numbers) & (np.abs(result) > largest(element)), overflow, result)


def holds(element: Element, numbers: Array) -> bool:
    return bool(((widened(element, narrowed(element, numbers)) == numbers) | np.isnan(numbers)).all())


def holds_literal(element: Element, text: str) -> bool:
    """Triton reads a literal float as fp32."""
    if element.is_float:
        return abs(float(text)) < 1 << 31 and all(
            holds(each, np.array(float(text))) for each in (element, Element.FP32)
        )
    return element.is_integer and "." not in text and element.exact_range[0] <= int(text) <= element.exact_range[1]


def are_whole(numbers: Array) -> bool:
    return bool((np.isfinite(numbers) & (np.trunc(numbers) == numbers)).all())


def require_exact_sum(element: Element, terms: Array, magnitudes: Array) -> None:
    """Whole numbers add up to the same in any order, as long as even the sum of their sizes is exact."""
    if not are_whole(terms) or magnitudes.max() > element.exact_range[1]:
        raise Undefined("adds numbers whose sum could round")
