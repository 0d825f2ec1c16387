"""The host's arrays and tensors, as the emulator's global memory."""

import ctypes
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from layoutfuzz.compiler.arguments import Argument
from layoutfuzz.elements import Array
from layoutfuzz.emulator.buffers import Region
from layoutfuzz.emulator.origins import Bounds
from layoutfuzz.errors import BadInput


class _HostArray:
    """Lets Triton take a NumPy array for a tensor."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.dtype = array.dtype

    def data_ptr(self) -> int:
        return int(self.array.ctypes.data)

    def ptr_range(self) -> int:
        """With this, AMD's backend picks buffer instructions as it does for a torch tensor."""
        low, high = byte_bounds(self.array)
        return high - low


@dataclass(frozen=True)
class Pointer:
    """What Triton and the emulator need of a tensor of another process, whose addresses are only numbers here."""

    address: int
    size: int
    dtype: Any

    def data_ptr(self) -> int:
        return self.address


def for_triton(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(for_triton, value))
    if isinstance(value, np.generic):
        return value.item()
    return _HostArray(value) if isinstance(value, np.ndarray) else value


def address_of(tensor: Any) -> int:
    """A compiled kernel also takes a bare address, or None."""
    return tensor or 0 if isinstance(tensor, int | None) else int(for_triton(tensor).data_ptr())


def bounds(name: str, value: Any) -> tuple[int, int, bool]:
    """The first address, the one past the last, and whether the memory may be written."""
    if isinstance(value, int | None):
        return 0, 0, False
    if isinstance(value, Pointer):
        return value.address, value.address + value.size, True
    if isinstance(value := for_triton(value), _HostArray):
        low, high = byte_bounds(value.array) if value.array.size else (value.data_ptr(),) * 2
        return low, high, value.array.flags.writeable
    # `triton.reinterpret` wraps the real tensor.
    if (base := getattr(value, "base", None)) is not None:
        return bounds(name, base)
    if (device := getattr(value, "device", None)) is None or device.type != "cpu":
        what = f"on {device}" if device else f"a {type(value).__name__}"
        raise BadInput(f"{name} is {what}; the emulator takes NumPy arrays and CPU tensors")
    last = sum((size - 1) * stride for size, stride in zip(value.shape, value.stride(), strict=True))
    return value.data_ptr(), value.data_ptr() + (last + 1) * value.element_size() * bool(value.numel()), True


def geometry(tensor: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Its shape, and its strides in elements."""
    if isinstance(tensor := for_triton(tensor), _HostArray):
        return tensor.array.shape, tuple(stride // tensor.array.itemsize for stride in tensor.array.strides)
    if (base := getattr(tensor, "base", None)) is not None:
        return geometry(base)
    return tuple(tensor.shape), tuple(tensor.stride())


def argument_bounds(arguments: Sequence[Argument]) -> dict[int, Bounds]:
    """By position. A bare address has none."""
    return {
        index: Bounds(name, *bounds(name, value)[:2])
        for index, (name, kind, value) in enumerate(arguments)
        if kind.startswith("*") and not isinstance(value, int | None)
    }


def host_regions(tensors: Iterable[tuple[str, Any]]) -> list[Region]:
    """The kernel sees the host's own addresses and memory, so arguments that overlap behave as they should."""
    spans: list[tuple[int, int, bool, str]] = []
    for low, high, writable, name in sorted((*bounds(name, value), name) for name, value in tensors):
        if spans and low < spans[-1][1]:
            low, end, also_writable, name = spans.pop()
            high, writable = max(high, end), writable or also_writable
        if low < high:
            spans.append((low, high, writable, name))
    return [Region(name, low, host_bytes(low, high, writable)) for low, high, writable, name in spans]


def host_bytes(low: int, high: int, writable: bool) -> Array:
    data = np.ctypeslib.as_array((ctypes.c_uint8 * (high - low)).from_address(low))
    data.flags.writeable = writable
    return data
