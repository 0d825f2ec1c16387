"""`layoutfuzz.stand_in`: what a `repro.py` turns to on a machine without its GPU."""

import atexit
from collections.abc import Callable
from contextlib import ExitStack

import numpy as np
from numpy.typing import ArrayLike

from layoutfuzz.elements import Array
from layoutfuzz.emulation.session import emulated


class _Tensor(np.ndarray):
    """A `TensorDescriptor` asks its base for an address."""

    def data_ptr(self) -> int:
        return int(self.ctypes.data)


def stand_in(target: str) -> Callable[[ArrayLike, str], Array]:
    """Emulates `target` until the process ends. Returns `tensor(data, dtype)`, which needs no torch."""
    stack = ExitStack()
    stack.enter_context(emulated(target))
    atexit.register(stack.close)
    return lambda data, dtype: np.array(data, dtype).view(_Tensor)
