"""The emulator as an engine."""

from collections.abc import Sequence

import numpy as np

from layoutfuzz.compiler.messages import Binary
from layoutfuzz.emulator.launch import Kernel
from layoutfuzz.emulator.memory import Region
from layoutfuzz.engines.runs import Memory, Run
from layoutfuzz.errors import KernelFault

_FIRST_ADDRESS = 0x7F << 40
_SPACING = 1 << 36  # so far apart that no 32-bit offset leads from one buffer into another
_SCRATCH_ADDRESS = 0x7C << 40


def load_kernel(binary: Binary) -> Kernel:
    return Kernel(binary.assembly, binary.target, binary.num_warps, binary.num_ctas, binary.shared_bytes)


def pointer(address: int) -> bytes:
    return address.to_bytes(8, "little")


def scratch_regions(binary: Binary, clusters: int = 1) -> list[Region]:
    """Triton passes pointers to these after the kernel's own arguments."""
    sizes = {"scratch memory": binary.scratch_bytes, "instrumentation's scratch memory": binary.profile_bytes}
    return [
        Region(name, _SCRATCH_ADDRESS + index * _SPACING, np.zeros(size * binary.num_ctas * clusters, np.uint8))
        for index, (name, size) in enumerate(sizes.items())
    ]


def run_emulated(binary: Binary, rounds: Sequence[Memory], reruns: int = 1) -> list[Run]:
    kernel = load_kernel(binary)
    runs: list[Run] = []
    for start in rounds:
        memory = {name: data.copy() for name, data in start.items()}
        regions = [
            Region(name, _FIRST_ADDRESS + index * _SPACING, data) for index, (name, data) in enumerate(memory.items())
        ]
        regions += scratch_regions(binary)
        try:
            result = kernel.run([pointer(region.address) for region in regions], regions, reruns=reruns)
        except KernelFault as fault:
            return [*runs, Run(memory, fault)]
        runs.append(Run(memory, None, result.hazard, result.shared, result.repeatable))
    return runs
