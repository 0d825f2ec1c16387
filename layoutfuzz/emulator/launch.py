"""Runs a whole grid, and finds out whether unwritten memory mattered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product, zip_longest

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.code import Code, Operation
from layoutfuzz.emulator.garbage import Garbage
from layoutfuzz.emulator.llvm.decoder import decode_llvm
from layoutfuzz.emulator.llvm.dispatch import dispatch_data
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.memory import GlobalMemory, Region
from layoutfuzz.emulator.ptx.decoder import decode_ptx
from layoutfuzz.emulator.ptx.spaces import parameter_space
from layoutfuzz.emulator.threads import Threads
from layoutfuzz.errors import KernelFault
from layoutfuzz.targets import Target

# What a kernel can read of its launch, by address.
_LAUNCH_DATA: dict[str, Callable[..., dict[int, bytes]]] = {"cuda": parameter_space, "hip": dispatch_data}
UNWRITTEN = "use of memory that was never written"


@dataclass(frozen=True)
class Result:
    shared: Array  # the last cluster's shared memory at its end, one row for each CTA
    hazard: KernelFault | None  # a race or a use of unwritten memory; the kernel ran to its end regardless
    repeatable: bool  # whether hardware has to give the very same outputs


@dataclass(frozen=True)
class _Pass:
    shared: Array
    race: KernelFault | None
    trace: list[tuple[Operation, int]]


class Kernel:
    """Decoded once, and run any number of times. Raises `Unsupported` for an instruction that it does not know."""

    def __init__(self, assembly: str, target: Target, num_warps: int, num_ctas: int, shared_bytes: int) -> None:
        self._code: Code = decode_llvm(assembly, target) if target.is_amd else decode_ptx(assembly)
        self._describe_launch = _LAUNCH_DATA[target.backend]
        self._threads = Threads(target.lanes, num_warps, num_ctas, self._code.lockstep)
        self._shared_bytes = shared_bytes

    def run(
        self, arguments: Sequence[bytes], regions: Sequence[Region], grid: tuple[int, ...] = (1, 1, 1), reruns: int = 1
    ) -> Result:
        """Changes `regions` in place. Raises `KernelFault` if the kernel cannot finish.

        A launch that reads unwritten memory is repeated `reruns` times, with other values there.
        """
        grid = (*grid, 1, 1)[:3]
        fixed = self._code.constants | self._describe_launch(arguments, grid, self._threads)
        constants = [Region("a constant", at, np.frombuffer(data, np.uint8)) for at, data in fixed.items()]
        memory = GlobalMemory([*regions, *constants])
        before, garbage = [region.data.copy() for region in regions], Garbage()
        first = self._pass(arguments, memory, grid, garbage)
        hazard = first.race
        for attempt in range(1, 1 + reruns):
            if hazard or not garbage.used:
                break
            again = [Region(each.name, each.address, data.copy()) for each, data in zip(regions, before, strict=True)]
            second = self._pass(arguments, GlobalMemory([*again, *constants]), grid, Garbage(attempt))
            hazard = _first_difference(first, second, regions, again)
        return Result(first.shared, hazard, repeatable=not hazard and not memory.contested)

    def _pass(self, arguments: Sequence[bytes], memory: GlobalMemory, grid: tuple[int, ...], garbage: Garbage) -> _Pass:
        race, trace, shared = None, [], np.empty(0, np.uint8)
        with np.errstate(all="ignore"):
            for position in product(*map(range, reversed(grid))):
                machine = Machine(self._code, self._threads, memory, self._shared_bytes, garbage, position[::-1], grid)
                self._code.bind(machine, arguments)
                machine.run()
                race, shared = race or machine.race, machine.shared.data
                trace += machine.trace
        return _Pass(shared.reshape(self._threads.ctas, len(shared) // self._threads.ctas), race, trace)


def _first_difference(
    first: _Pass, second: _Pass, ours: Sequence[Region], theirs: Sequence[Region]
) -> KernelFault | None:
    for one, other in zip_longest(first.trace, second.trace):
        if one != other:
            operation = (one or other)[0]
            return KernelFault("fault", UNWRITTEN, f"it steers `{operation.text}`", (operation.line,))
    for region, again in zip(ours, theirs, strict=True):
        if len(differing := np.flatnonzero(region.data != again.data)):
            return KernelFault("fault", UNWRITTEN, f"it reaches byte {differing[0]} of {region.name}")
    return None
