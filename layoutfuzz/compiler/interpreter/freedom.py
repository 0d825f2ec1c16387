"""What the language leaves open: how a result is rounded, in which order things happen, and undefined values."""

from typing import Any

import ml_dtypes
import numpy as np

from layoutfuzz.compiler.numbers import is_floating, least_kept
from layoutfuzz.elements import Array, as_bits

WIDE_ULPS = 4  # of fp32 and fp64, whose division and maths library are that far off at most; narrower types get 1


class Freedom:
    """Run 0 makes the plain choices, and each later run makes random ones.

    Runs 1 and 2, 3 and 4, and so on push every rounding in opposite directions. So if a value lies close to a
    threshold, one run of each pair is likely to cross it.
    """

    def __init__(self, run: int, program: int) -> None:
        self.is_plain = run == 0
        self.sign = 1 if run % 2 else -1
        self._random = np.random.default_rng([(run + 1) // 2, program])

    def noise(self, scale: Array) -> Array:
        """Up to `scale` either way. An infinity or a NaN gets none."""
        if self.is_plain:
            return np.zeros(())
        return np.where(np.isfinite(scale), scale, 0) * self._random.uniform(-1, 1, np.shape(scale)) * self.sign

    def error(self, size: Array, dtype: np.dtype[Any]) -> Array:
        """The error of one operation whose result has about this size."""
        facts = ml_dtypes.finfo(dtype)
        return self.noise(np.abs(size) * float(facts.eps) * (WIDE_ULPS if dtype.itemsize >= 4 else 1))

    def rounded(self, exact: Array, dtype: np.dtype[Any], *, approximate: bool = False) -> Array:
        """`exact` is in float64. A result that `dtype` holds exactly stays so, unless the operation is approximate."""
        nearest = exact.astype(dtype)
        if self.is_plain:
            return nearest
        # A subnormal has fewer bits than the type's own precision, and may be flushed to zero.
        moved = np.abs(exact + self.error(exact, dtype) + self.noise(least_kept(dtype) * (exact != 0)))
        is_open = (nearest.astype(np.float64) != exact) | (approximate or dtype.itemsize == 8)
        return self.with_any_nan(np.where(is_open, np.copysign(moved, exact).astype(dtype), nearest))

    def with_any_nan(self, values: Array) -> Array:
        """A bitcast can show a new NaN's sign and payload."""
        if self.is_plain:
            return values
        other = (~np.zeros_like(as_bits(values)) >> (self.sign > 0)).view(values.dtype)
        return np.where(np.isnan(values) & np.isnan(other), other, values)

    def flushed(self, values: Array) -> Array:
        """The maths library may take a subnormal fp32 for zero."""
        if self.is_plain or self.sign < 0 or values.dtype != np.float32:
            return values
        return np.where(np.abs(values) < np.finfo(np.float32).smallest_normal, values * 0, values)

    def undefined(self, values: Array, where: Array) -> Array:
        if self.is_plain or not np.any(where):
            return values
        if is_floating(values.dtype):
            return np.where(where, (self._random.normal(0, 100, values.shape) * self.sign).astype(values.dtype), values)
        bits = self._random.integers(-1 << 63, 1 << 63, values.shape) ^ -(self.sign > 0)
        return np.where(where, (bits & 1 if values.dtype == bool else bits).astype(values.dtype), values)

    def order(self, count: int) -> Array:
        return np.arange(count) if self.is_plain else self._random.permutation(count)[:: self.sign]
