"""Loads and launches a binary through the vendor's driver, in the context that torch has made.

Triton's own launcher is no use here: it would need a C compiler, and the Triton under test in this process.
"""

import ctypes
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from layoutfuzz.compiler.arguments import TensorMap
from layoutfuzz.compiler.messages import Binary
from layoutfuzz.errors import OUT_OF_BOUNDS

# CUDA and HIP share these numbers. The words are the emulator's, so that both engines group a fault alike.
_FAULTS = {
    700: OUT_OF_BOUNDS,
    710: "device assertion",
    714: "stack error",
    715: "illegal instruction",
    716: "misaligned address",
    717: OUT_OF_BOUNDS,
    718: "illegal instruction",
    719: "trap",
}
_MAX_DYNAMIC_SHARED = 8  # a function's attribute
_CLUSTER_DIMENSION = 4  # a launch's attribute
_MAP_BYTES, _MAP_ALIGNMENT = 128, 64
_MAP_ELEMENTS = {8: 10, 9: 8, 10: 9}  # where the driver numbers a type otherwise than PTX does


class DriverError(Exception):
    def __init__(self, call: str, code: int) -> None:
        super().__init__(f"error {code} from {call}")
        self.symptom = _FAULTS.get(code)  # None if the kernel is not to blame


class _Attribute(ctypes.Structure):
    _fields_ = (("id", ctypes.c_uint64), ("value", ctypes.c_uint * 16))


class _Configuration(ctypes.Structure):
    _fields_ = (
        ("sizes", ctypes.c_uint * 7),
        ("stream", ctypes.c_void_p),
        ("attributes", ctypes.POINTER(_Attribute)),
        ("attribute_count", ctypes.c_uint),
    )


class Driver:
    def __init__(self, library: Any, is_cuda: bool) -> None:
        self._library = library
        self._is_cuda = is_cuda

    def run(self, binary: Binary, rounds: Sequence[tuple[tuple[int, ...], Sequence[bytes]]]) -> None:
        """One launch for each grid and its arguments, and a wait for them all."""
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        self._call("ModuleLoadData", ctypes.byref(module), binary.code)
        self._call("ModuleGetFunction", ctypes.byref(function), module, binary.name.encode())
        if self._is_cuda:
            self._call("FuncSetAttribute", function, _MAX_DYNAMIC_SHARED, binary.shared_bytes)
        for grid, arguments in rounds:
            x, y, z = (*grid, 1, 1)[:3]
            sizes = (x * binary.num_ctas, y, z, binary.num_warps * binary.target.lanes, 1, 1, binary.shared_bytes)
            values = [ctypes.create_string_buffer(argument) for argument in arguments]
            parameters = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
            if binary.num_ctas > 1:
                cluster = _Attribute(_CLUSTER_DIMENSION, (binary.num_ctas, 1, 1))
                configuration = _Configuration(sizes, None, ctypes.pointer(cluster), 1)
                self._call("LaunchKernelEx", ctypes.byref(configuration), function, parameters, None)
            else:
                launch = "LaunchKernel" if self._is_cuda else "ModuleLaunchKernel"
                self._call(launch, function, *sizes, None, parameters, None)
        self._call("StreamSynchronize", None)
        self._call("ModuleUnload", module)

    def encode_map(self, address: int, tiles: TensorMap) -> bytes:
        rank, room = len(tiles.shape), ctypes.create_string_buffer(_MAP_BYTES + _MAP_ALIGNMENT)
        start = -ctypes.addressof(room) % _MAP_ALIGNMENT
        wide, narrow = ctypes.c_uint64 * rank, ctypes.c_uint32 * rank
        element, base = _MAP_ELEMENTS.get(tiles.element, tiles.element), ctypes.c_void_p(address)
        tensor = element, rank, base, wide(*tiles.shape[::-1]), wide(*tiles.strides[-2::-1])
        corners = [(ctypes.c_int * rank)(*corner[::-1]) for corner in tiles.corners]
        mode, box = ("Im2col", [*corners, *tiles.box[::-1]]) if corners else ("Tiled", [narrow(*tiles.box[::-1])])
        steps = narrow(*tiles.steps[::-1] or [1] * rank)
        modes = 0, tiles.swizzle, 0, int(tiles.fills_with_nan)  # no interleaving, and no promotion in the L2 cache
        self._call(f"TensorMapEncode{mode}", ctypes.byref(room, start), *tensor, *box, steps, *modes)
        return room.raw[start : start + _MAP_BYTES]

    def _call(self, name: str, *arguments: object) -> None:
        full_name = ("cu" if self._is_cuda else "hip") + name
        if code := getattr(self._library, full_name)(*arguments):
            raise DriverError(full_name, code)


@cache
def driver_for(backend: str) -> Driver:
    """The very library that torch has loaded, since a second copy would know nothing of its context."""
    stem = {"cuda": "/libcuda.so", "hip": "/libamdhip64.so"}[backend]
    mapped = (line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines())
    return Driver(ctypes.CDLL(next((path for path in mapped if stem in path), f"{stem[1:]}.1")), backend == "cuda")
