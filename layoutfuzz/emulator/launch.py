"""Runs a launch, and runs it again where that shows whether unwritten memory or a racing read mattered."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from math import prod

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.buffers import Buffers, Finder, Region, Suspect
from layoutfuzz.emulator.code import Code, Operation
from layoutfuzz.emulator.features import explained
from layoutfuzz.emulator.garbage import Garbage
from layoutfuzz.emulator.global_memory import Change, Tampering
from layoutfuzz.emulator.grid import run_grid
from layoutfuzz.emulator.llvm.decoder import decode_llvm
from layoutfuzz.emulator.llvm.dispatch import dispatch_data
from layoutfuzz.emulator.machine import Device, Machine
from layoutfuzz.emulator.origins import Bounds
from layoutfuzz.emulator.ptx.decoder import decode_ptx
from layoutfuzz.emulator.ptx.spaces import parameter_space
from layoutfuzz.emulator.races import gather
from layoutfuzz.emulator.threads import Threads
from layoutfuzz.errors import KernelFault, Unsupported
from layoutfuzz.targets import Target

# What a kernel can read of its launch, by address.
_LAUNCH_DATA: dict[str, Callable[..., dict[int, bytes]]] = {"cuda": parameter_space, "hip": dispatch_data}
UNWRITTEN = "use of memory that was never written"
MAX_JUMPS = 200_000  # backward ones, after which any generated kernel counts as hung
_SPARE_JUMPS = 1000  # for a rerun, beyond twice what the first run made

# The most that one machine has. Each instruction may leave a register for each thread.
MACHINE_THREADS = 1 << 13
_MACHINE_REGISTERS = 1 << 23
_MACHINE_SHARED_BYTES = 1 << 22
# How many can be under way at once, if they wait for each other: about what a large GPU holds, whichever is more.
RESIDENT_MACHINES = 32
RESIDENT_PROGRAMS = 512


@dataclass(frozen=True)
class Host:
    """The memory around a user's launch."""

    bounds: Mapping[int, Bounds]  # of each argument that is a tensor, by its position
    find: Finder | None
    printed: list[str] = field(default_factory=list)  # gets what the kernel prints, up to its end or its fault


@dataclass(frozen=True)
class Result:
    shared: Array  # the last cluster's shared memory at its end, one row for each CTA
    hazard: KernelFault | None  # a race or a use of unwritten memory; the kernel ran to its end regardless
    repeatable: bool  # whether hardware has to give the very same outputs


class Kernel:
    """Decoded once, and run any number of times. Raises `Unsupported` for an instruction that it does not know."""

    def __init__(self, assembly: str, target: Target, num_warps: int, num_ctas: int, shared_bytes: int) -> None:
        self._assembly = assembly
        with self._explaining():
            self.code: Code = decode_llvm(assembly, target) if target.is_amd else decode_ptx(assembly)
        self._origins = cache(lambda pointers: self.code.flows().origins(pointers))
        self._describe_launch = _LAUNCH_DATA[target.backend]
        self._threads = Threads(target.lanes, num_warps, num_ctas, self.code.lockstep)
        self._shared_bytes = shared_bytes

    def run(
        self,
        arguments: Sequence[bytes],
        regions: Sequence[Region],
        grid: tuple[int, ...] = (1, 1, 1),
        reruns: int = 1,
        host: Host | None = None,
        max_jumps: int | None = None,
    ) -> Result:
        """Changes `regions` in place. Raises `KernelFault` if the kernel cannot finish.

        A launch that reads unwritten memory is repeated `reruns` times, with other values there. With no `host`, the
        kernel is a generated one, which is known to be short and to do exact arithmetic.
        """
        grid = (*grid, 1, 1)[:3]
        fixed = self.code.constants | self._describe_launch(arguments, grid, self._threads)
        constants = [Region("a constant", at, np.frombuffer(data, np.uint8)) for at, data in fixed.items()]
        buffers = Buffers([*regions, *constants], host.find if host else None)
        first = Device(buffers, Garbage(), {})
        if host:
            first = replace(first, reach=self._reach(host.bounds), exact=False, printed=host.printed)
        self._run(arguments, grid, first, None if host else min(max_jumps or MAX_JUMPS, MAX_JUMPS))

        def again(garbage: Garbage, tampering: Tampering | None = None) -> Device:
            device = Device(buffers.afresh(), garbage, first.reach, first.exact, tampering)
            self._run(arguments, grid, device, 2 * first.jumps + _SPARE_JUMPS)
            return device

        hazard = first.race or first.buffers.race or _harmful_read(first, again)
        for attempt in range(1, 1 + reruns):
            if hazard or not first.garbage.used:
                break
            hazard = _first_difference(first, again(Garbage(attempt)))
        shared = np.empty((self._threads.ctas, 0), np.uint8) if first.shared is None else first.shared
        return Result(shared, hazard, not hazard and not first.buffers.contested)

    def _reach(self, bounds: Mapping[int, Bounds]) -> dict[Operation, list[Bounds]]:
        origins = self._origins(tuple(bounds))
        return {operation: [bounds[index] for index in sorted(each)] for operation, each in origins.items()}

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Unsupported as error:
            raise explained(error, self._assembly) from None

    def _run(self, arguments: Sequence[bytes], grid: tuple[int, ...], device: Device, max_jumps: int | None) -> None:
        size, count = self._programs_in_a_machine(), prod(grid)

        def machines() -> Iterator[Machine]:
            for first in range(0, count, size):
                threads = replace(self._threads, programs=min(size, count - first), first_program=first, grid=grid)
                machine = Machine(self.code, threads, self._shared_bytes, device)
                self.code.bind(machine, arguments)
                yield machine

        with np.errstate(all="ignore"), self._explaining():
            run_grid(machines(), max(RESIDENT_MACHINES, RESIDENT_PROGRAMS // size), max_jumps)

    def _programs_in_a_machine(self) -> int:
        threads = min(MACHINE_THREADS, _MACHINE_REGISTERS // (len(self.code.operations) + 1))
        by_memory = _MACHINE_SHARED_BYTES // (self._shared_bytes * self._threads.ctas + 1)
        return max(1, min(threads // self._threads.per_program, by_memory))


_Rerun = Callable[[Garbage, Tampering | None], Device]


def _harmful_read(first: Device, again: _Rerun) -> KernelFault | None:
    """The race of a suspect read whose value reaches an output."""

    def changes_outputs(suspects: Sequence[Suspect], change: Change) -> bool | None:
        try:
            return bool(first.buffers.difference(again(Garbage(), Tampering(suspects, change)).buffers))
        except (KernelFault, Unsupported):
            return None

    def other_way_round(rows: Array, suspect: Suspect, starts: Array) -> Array:
        """As if the race had gone the other way, which shows where the kernel looks for that very value."""
        (buffer,) = (each for each in first.buffers.all if each.region.address == suspect.address)
        assert buffer.original is not None
        before, after = (gather(each, starts[:, None], rows.shape[1]) for each in (buffer.original, buffer.data))
        return np.where(rows == before, after, before)

    def matter(suspects: Sequence[Suspect]) -> bool:
        wild = changes_outputs(suspects, _scrambled)
        if wild or any(changes_outputs(suspects, change) for change in (_zeros, other_way_round)):
            return True
        # A wild index or count derails even a thread that would have discarded it.
        return wild is None and changes_outputs(suspects, _nudged) is not False

    suspects = list(first.buffers.suspects.values())
    if not suspects or not matter(suspects):
        return None
    while len(suspects) > 1:
        half = len(suspects) // 2
        suspects = suspects[:half] if matter(suspects[:half]) else suspects[half:]
    return suspects[0].race


def _zeros(rows: Array, *_: object) -> Array:
    return np.zeros_like(rows)


def _scrambled(rows: Array, *_: object) -> Array:
    """A small float becomes large and a large one small, so that the change shows in a sum as well as in a maximum."""
    return rows ^ np.uint8(0x45)


def _nudged(rows: Array, *_: object) -> Array:
    return np.asarray(rows ^ (np.arange(rows.shape[1]) == 0))


def _first_difference(first: Device, second: Device) -> KernelFault | None:
    for operation in (*first.trace, *second.trace):
        if first.trace.get(operation) != second.trace.get(operation):
            return KernelFault("fault", UNWRITTEN, f"it steers `{operation.text}`", (operation.line,))
    if byte := first.buffers.difference(second.buffers):
        return KernelFault("fault", UNWRITTEN, f"it reaches {byte}")
    return None
