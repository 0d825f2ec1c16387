"""`layoutfuzz.emulate`: any Gluon kernel, on the CPU."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from layoutfuzz.compiler.binding import bind_and_compile
from layoutfuzz.elements import Array, Element
from layoutfuzz.emulator.memory import Region
from layoutfuzz.engines.emulated import load_kernel, pointer, scratch_regions
from layoutfuzz.errors import BadInput, Unsupported
from layoutfuzz.targets import find_target

Grid = Sequence[int] | Callable[[dict[str, Any]], Sequence[int]]


@dataclass(frozen=True)
class Emulation:
    """What a launch leaves behind, beside the changes to its arguments."""

    assembly: str  # the PTX or LLVM IR that ran
    shared: Array  # bytes of the last cluster's shared memory at its end, one row for each CTA


class _HostArray:
    """Lets Triton take a NumPy array for a tensor."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.dtype = array.dtype

    def data_ptr(self) -> int:
        return int(self.array.ctypes.data)


def emulate(
    kernel: Any,
    /,
    *arguments: Any,
    target: str = "sm90",
    num_warps: int = 4,
    num_ctas: int = 1,
    grid: Grid = (1,),
    **keywords: Any,
) -> Emulation:
    """Compiles `kernel` for `target` and runs it on the emulator, as `kernel[grid](*arguments, **keywords)` would.

    NumPy arrays and CPU tensors are changed in place. Raises `KernelFault` for a fault, a race or a hang, and
    `Unsupported` for what the emulator does not model. Triton's own compile errors pass through.
    """
    chosen = find_target(target)
    if num_warps > chosen.max_warps:
        raise BadInput(f"num_warps is {num_warps}; {chosen.name} has at most {chosen.max_warps}")
    keywords = {key: _wrapped(value) for key, value in keywords.items()} | {
        "num_warps": num_warps,
        "num_ctas": num_ctas,
    }
    bound = bind_and_compile(kernel, chosen, [_wrapped(each) for each in arguments], keywords)
    if bound.binary.shared_bytes > chosen.shared_bytes:
        needs = f"{bound.binary.shared_bytes} bytes of shared memory"
        raise BadInput(f"the kernel needs {needs}, and {chosen.name} has {chosen.shared_bytes}")
    sizes = _grid_sizes(grid(bound.named) if callable(grid) else grid)
    scratch = scratch_regions(bound.binary, prod(sizes))
    encoded = [*(_encode(*each) for each in bound.arguments), *(pointer(each.address) for each in scratch)]
    regions = _regions([(name, value) for name, kind, value in bound.arguments if kind.startswith("*")])
    result = load_kernel(bound.binary).run(encoded, [*regions, *scratch], (*sizes, 1, 1)[:3])
    if result.hazard:
        raise result.hazard
    return Emulation(bound.binary.assembly, result.shared)


def _grid_sizes(grid: object) -> tuple[int, ...]:
    sizes = tuple(grid) if isinstance(grid, Sequence) else ()
    if not 1 <= len(sizes) <= 3 or not all(isinstance(size, Integral) and int(size) >= 0 for size in sizes):
        raise BadInput(f"grid is {grid!r}; it must be a tuple of 1 to 3 sizes, none negative")
    return tuple(map(int, sizes))


def _wrapped(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_wrapped, value))
    if isinstance(value, np.generic):
        return value.item()
    return _HostArray(value) if isinstance(value, np.ndarray) else value


def _encode(name: str, kind: str, value: Any) -> bytes:
    if kind.startswith("*"):
        return pointer(value.data_ptr())
    if kind in ("u1", "i1"):
        return bytes([bool(value)])
    if kind not in list(Element):
        raise Unsupported(f"the argument {name}, of type {kind}")
    return np.array(value).astype(Element(kind).dtype).tobytes()


def _bounds(name: str, value: Any) -> tuple[int, int, bool]:
    """The first address, the one past the last, and whether the memory may be written."""
    if isinstance(value, _HostArray):
        low, high = byte_bounds(value.array) if value.array.size else (value.data_ptr(),) * 2
        return low, high, value.array.flags.writeable
    # `triton.reinterpret` wraps the real tensor.
    if (base := getattr(value, "base", None)) is not None:
        return _bounds(name, _wrapped(base))
    if value.device.type != "cpu":
        raise BadInput(f"{name} is on {value.device}; emulate takes NumPy arrays and CPU tensors")
    last = sum((size - 1) * stride for size, stride in zip(value.shape, value.stride(), strict=True))
    return value.data_ptr(), value.data_ptr() + (last + 1) * value.element_size() * bool(value.numel()), True


def _regions(tensors: list[tuple[str, Any]]) -> list[Region]:
    """The kernel sees the host's own addresses and memory, so arguments that overlap behave as they should."""
    spans: list[tuple[int, int, bool, str]] = []
    for low, high, writable, name in sorted((*_bounds(name, value), name) for name, value in tensors):
        if spans and low < spans[-1][1]:
            low, end, also_writable, name = spans.pop()
            high, writable = max(high, end), writable or also_writable
        if low < high:
            spans.append((low, high, writable, name))
    regions = []
    for low, high, writable, name in spans:
        data = np.ctypeslib.as_array((ctypes.c_uint8 * (high - low)).from_address(low))
        data.flags.writeable = writable
        regions.append(Region(name, low, data))
    return regions
