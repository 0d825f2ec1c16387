"""What memory and registers hold before anything is written to them.

Correct kernels read such values all the time, and then discard them. So a launch that read any is run again with
other ones, and only a difference in an output, an address or a branch is a finding.
"""

from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from layoutfuzz.elements import Array

_PERIOD = 65521  # a prime, so that no power-of-two stride meets the same byte again


@cache
def _pattern(attempt: int) -> Array:
    """Noise, then zeros, then ever other noise. The first two differ in each byte's lowest and highest bit."""
    if attempt == 1:
        return np.zeros(_PERIOD, np.uint8)
    noise = np.random.default_rng(attempt).integers(256, size=_PERIOD, dtype=np.uint8)
    return noise if attempt else noise | np.uint8(0x81)


class Garbage:
    def __init__(self, attempt: int = 0) -> None:
        self._attempt = attempt
        self.used = False

    def fill(self, count: int) -> Array:
        """Bytes for memory that keeps its own record of what was written."""
        pattern = _pattern(self._attempt)
        return pattern[:count].copy() if count <= _PERIOD else np.resize(pattern, count)

    def values(self, count: int, dtype: DTypeLike) -> Array:
        kind = np.dtype(dtype)
        raw = self.fill(count * kind.itemsize)
        return raw.astype(bool) if kind == np.bool_ else raw.view(kind)

    def take(self, count: int, dtype: DTypeLike) -> Array:
        self.used = True
        return self.values(count, dtype)
