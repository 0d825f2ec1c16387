"""The emulator as an engine."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np

from layoutfuzz.compiler.arguments import TENSOR_MAP, Argument
from layoutfuzz.compiler.messages import Binary
from layoutfuzz.emulator.buffers import Region
from layoutfuzz.emulator.launch import Kernel
from layoutfuzz.emulator.ptx.host_maps import encode_map
from layoutfuzz.engines.runs import Launch, Memory, Run, encode_scalar
from layoutfuzz.errors import KernelFault

_FIRST_ADDRESS = 0x7F << 40
_SPACING = 1 << 36  # so far apart that no 32-bit offset leads from one buffer into another
_SCRATCH_ADDRESS = 0x7C << 40


def load_kernel(binary: Binary) -> Kernel:
    return Kernel(binary.assembly, binary.target, binary.num_warps, binary.num_ctas, binary.shared_bytes)


def pointer(address: int) -> bytes:
    return address.to_bytes(8, "little")


def scratch_regions(binary: Binary, clusters: int = 1) -> list[Region]:
    """Triton passes pointers to these after the kernel's own arguments. A sanitizer's locks there must hide no race."""
    sizes = {"scratch memory": binary.scratch_bytes, "instrumentation's scratch memory": binary.profile_bytes}
    return [
        Region(
            name,
            _SCRATCH_ADDRESS + index * _SPACING,
            np.zeros(size * binary.num_ctas * clusters, np.uint8),
            watched=False,
        )
        for index, (name, size) in enumerate(sizes.items())
    ]


def encode_arguments(arguments: Sequence[Argument], address_of: Callable[[Any], int]) -> list[bytes]:
    def encode(name: str, kind: str, value: Any) -> bytes:
        if kind.startswith("*"):
            return pointer(address_of(value))
        if kind == TENSOR_MAP:
            geometry = value.shape, value.strides, value.box
            return encode_map(
                address_of(value.base),
                *geometry,
                value.element,
                value.swizzle,
                value.fills_with_nan,
                value.steps,
                value.corners,
            )
        return encode_scalar(name, kind, value)

    return [encode(*each) for each in arguments]


def run_emulated(binary: Binary, rounds: Sequence[Launch | Memory], reruns: int = 1) -> list[Run]:
    kernel = load_kernel(binary)
    runs: list[Run] = []
    for launch in map(Launch.of, rounds):
        runs.append(_run(kernel, binary, launch, reruns))
        if runs[-1].fault:
            break
    return runs


def _run(kernel: Kernel, binary: Binary, launch: Launch, reruns: int) -> Run:
    memory = {name: data.copy() for name, data in launch.memory.items()}
    starts = {name: _FIRST_ADDRESS + index * _SPACING for index, name in enumerate(memory)}
    scratch = scratch_regions(binary, prod(launch.grid))
    regions = [*(Region(name, starts[name], data) for name, data in memory.items()), *scratch]
    arguments = encode_arguments(launch.arguments, lambda to: starts[to.buffer] + to.offset)
    arguments += [pointer(each.address) for each in scratch]
    try:
        result = kernel.run(arguments, regions, launch.grid, reruns, max_jumps=launch.max_jumps)
    except KernelFault as fault:
        return Run(memory, fault)
    return Run(memory, None, result.hazard, result.shared, result.repeatable)
