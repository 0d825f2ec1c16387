"""What memory and registers hold before anything is written to them.

Correct kernels read such values all the time, and then discard them. So a launch that read any is run again with
other ones, and only a difference in an output, an address or a branch is a finding.
"""

from functools import cache

import numpy as np
from numpy.typing import DTypeLike

from layoutfuzz.elements import Array


@cache
def _noise() -> Array:
    # Every byte differs from the second run's zeros in its lowest and its highest bit.
    return np.random.default_rng(0).integers(256, size=65521, dtype=np.uint8) | np.uint8(0x81)


class Garbage:
    def __init__(self, zeros: bool = False) -> None:
        self.zeros = zeros
        self.used = False

    def fill(self, count: int) -> Array:
        """Bytes for memory that keeps its own record of what was written."""
        return np.zeros(count, np.uint8) if self.zeros else np.resize(_noise(), count)

    def take(self, count: int, dtype: DTypeLike) -> Array:
        self.used = True
        kind = np.dtype(dtype)
        raw = self.fill(count * kind.itemsize)
        return raw.astype(bool) if kind == np.bool_ else raw.view(kind)
