"""Runs some programs of a grid at once. Threads at the same instruction run as a group; groups split, wait and merge.

The lowest program counter goes first, which brings the two sides of a branch back together. A group that may be
spinning *rests* at its backward jump, and a *turn* is over when every group rests or waits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.barriers import Barriers
from layoutfuzz.emulator.buffers import Buffers
from layoutfuzz.emulator.code import Code, Operation
from layoutfuzz.emulator.garbage import Garbage
from layoutfuzz.emulator.global_memory import GlobalMemory, Reach, Tampering
from layoutfuzz.emulator.handovers import Handovers
from layoutfuzz.emulator.mbarriers import Mbarrier
from layoutfuzz.emulator.memory import SharedMemory, WatchedMemory
from layoutfuzz.emulator.ordering import Ordering
from layoutfuzz.emulator.proxy import ProxyFences
from layoutfuzz.emulator.tensor_memory import TensorMemory
from layoutfuzz.emulator.threads import Threads
from layoutfuzz.errors import KernelFault, Unsupported

_JUMPS_PER_TURN = 64  # backward ones, in a loop that makes no atomic access
Groups = dict[int, Array]  # threads, by their program counter


@dataclass
class Device:
    """What the machines of one run of a launch share."""

    buffers: Buffers
    garbage: Garbage
    reach: Reach
    exact: bool = True  # whether the kernel's arithmetic is known to be defined, and not to round
    tampering: Tampering | None = None
    handovers: Handovers = field(default_factory=Handovers)
    trace: dict[Operation, int] = field(default_factory=dict)  # a digest of each one's addresses and decisions
    printed: list[str] = field(default_factory=list)
    jumps: int = 0  # the most backward ones that a machine has made
    race: KernelFault | None = None  # the first in shared or tensor memory
    shared: Array | None = None  # that of the grid's last program at its end, one row for each CTA


class Machine:
    def __init__(self, code: Code, threads: Threads, shared_bytes: int, device: Device) -> None:
        self.threads = threads
        self.device = device
        self.garbage = device.garbage
        self.printed = device.printed
        self.ordering = Ordering(threads, device.handovers)
        self.barriers = Barriers(threads, self.ordering)
        self.mbarriers: dict[int, Mbarrier] = {}  # by `mbarrier_keys`
        self.shared = SharedMemory(self.ordering, shared_bytes, code.shared_base, self.garbage, device.exact)
        self.history, self.pending = self.shared.history, self.shared.pending
        self.proxy = ProxyFences(self.ordering, self.history)
        self.memory = GlobalMemory(device.buffers, self.ordering, device.reach, device.tampering)
        self._tensor: TensorMemory | None = None
        self.registers: dict[Any, Any] = {}  # the decoder's to use
        self.unwritten: dict[Any, Array] = {}  # for a register that only some threads have written, the others
        self.everyone = np.ones(threads.count, bool)
        self.exited = ~self.everyone
        self.active = self.everyone  # this very array whenever all threads are active, which is quick to test
        self.groups: Groups = {0: self.everyone}
        self.jumps = 0  # backward ones
        self.spy: Callable[[Operation], None] | None = None  # is told of each operation that steers threads
        self._operations: Sequence[Operation] = code.operations
        self._resting: Groups = {}
        self._leaving: tuple[Array, int] | None = None
        self._polls = 0  # the device's count of them at the last backward jump
        self._rest_at = 0

    @property
    def tensor(self) -> TensorMemory:
        """Made when first used, so that other kernels pay nothing for it."""
        self._tensor = self._tensor or TensorMemory(self.ordering, self.garbage)
        return self._tensor

    @property
    def memories(self) -> list[WatchedMemory]:
        return [self.shared, self._tensor] if self._tensor else [self.shared]

    @property
    def operation(self) -> Operation:
        """The one under way."""
        return self.ordering.operation

    def active_threads(self) -> Array:
        return self.threads.index if self.active is self.everyone else np.flatnonzero(self.active)

    def mbarrier_keys(self, addresses: Array, threads: Array | int) -> Array:
        """Each program has its own mbarrier at a shared address."""
        return np.asarray(self.threads.program[threads] << 32 | addresses.astype(np.int64))

    def note(self, operation: Operation, decision: Array) -> None:
        """Until garbage is first read, every run of a launch decides alike."""
        if self.garbage.used:
            self.device.trace[operation] = crc32(decision.tobytes(), self.device.trace.get(operation, 0))

    def jump(self, threads: Array, target: int) -> None:
        """`threads` go to operation `target`; the rest of the group goes on to the next."""
        self._leaving = threads, target

    def exit(self, threads: Array) -> None:
        self.exited = self.exited | threads
        self.jump(threads, len(self._operations))

    def take_turn(self) -> bool:
        """Returns whether all threads have exited."""
        self._polls, self._rest_at = self.device.buffers.polls, self.jumps + _JUMPS_PER_TURN
        try:
            while any(self._advance(counter) for counter in sorted(self.groups)):
                pass
        except KernelFault as fault:
            detail = f"{fault.detail}, at `{self.operation.text}`"
            raise KernelFault(fault.kind, fault.symptom, detail, (self.operation.line,)) from None
        except Unsupported as error:
            raise error.at(self.operation.line) from None
        if self.groups and not self._resting:
            raise KernelFault("hang", "deadlock", *self.describe("wait"))
        while self._resting:
            self._park(self.groups, *self._resting.popitem())
        if not self.groups:
            self._finish()
        return not self.groups

    def _finish(self) -> None:
        self.history.check_exits()
        self.pending.check_exit()
        if self._tensor:
            self._tensor.check_exit()
        device = self.device
        device.jumps = max(device.jumps, self.jumps)
        device.race = device.race or (self._tensor.history.race if self._tensor else None) or self.history.race
        if self.threads.first_program + self.threads.programs == np.prod(self.threads.grid):
            device.shared = self.shared.of_last_program()

    def _advance(self, start: int) -> bool:
        """Runs a group until it jumps, meets another or has to wait. False if it could not move at all."""
        counter, group, operations = start, self.groups.pop(start), self._operations
        ordering, end, may_cut_short = self.ordering, len(operations), group is self.everyone and not self.spy
        while counter < end:
            operation = operations[counter]
            if may_cut_short and operation.shortcut and not self.unwritten and operation.shortcut(self.registers):
                counter += 1
                continue
            ordering.operation, self.active = operation, group
            if operation.blocks:
                if self.spy:
                    self.spy(operation)
                ready = operation.ready(self)
                if ready is not self.everyone and (waiting := group & ~ready).any():
                    self._park(self.groups, counter, waiting)
                    self.active = group = group & ready
                    may_cut_short = False
                    if not group.any():
                        return counter != start
            operation.execute(self)
            counter += 1
            if self._leaving:
                if (target := self._branch(operation, counter, group)) is None:
                    return True
                counter, start = target, -1
            if counter in self.groups:
                break
        self._park(self.groups, counter, group)
        return True

    def _branch(self, operation: Operation, following: int, group: Array) -> int | None:
        """Parks the two sides, or returns where the group goes on to if no other can come first."""
        assert self._leaving
        (leaving, target), self._leaving = self._leaving, None
        self.note(operation, leaving)
        if self.spy:
            self.spy(operation)
        if not (count := len(leaving) if leaving is self.everyone else np.count_nonzero(leaving)):
            return following
        if leaving is not group:
            self._park(self.groups, following, group & ~leaving)
        if target < following:
            self.jumps += 1
            if self._polls != self.device.buffers.polls or self.jumps >= self._rest_at:
                self._polls, self._rest_at = self.device.buffers.polls, self.jumps + _JUMPS_PER_TURN
                self._rest(target, leaving)
                return None
        if count == len(leaving):
            return target
        self._park(self.groups, target, leaving)
        return None

    def _rest(self, counter: int, group: Array) -> None:
        self._park(self._resting, counter, group)
        if self.threads.lockstep:
            # Lanes that have left the loop do not run ahead of their wave.
            waves = self.threads.ballot(group) != 0
            for place, others in list(self.groups.items()):
                del self.groups[place]
                self._park(self._resting, place, others & waves)
                self._park(self.groups, place, others & ~waves)

    def _park(self, groups: Groups, counter: int, group: Array) -> None:
        if counter >= len(self._operations):
            return
        if group is self.everyone:
            groups[counter] = group
        elif group.any():
            group = group | groups[counter] if counter in groups else group
            groups[counter] = self.everyone if group.all() else group

    def describe(self, verb: str) -> tuple[str, tuple[int, ...]]:
        """Where the threads are, and the lines of those places. `verb` is what those do that wait for no barrier."""
        places = [(self._operations[counter], group) for counter, group in sorted(self.groups.items())]
        said = [
            f"{group.sum()} threads from {self.threads.name(int(group.argmax()))} "
            f"{'wait' if operation.blocks else verb} at `{operation.text}`"
            + operation.awaited(self, int(group.argmax()))
            * operation.blocks
            for operation, group in places
        ]
        # Only in a program that is stuck does it matter who has gone.
        stuck = np.repeat(~self.threads.by_program(self.exited).all(axis=1), self.threads.per_program)
        if (gone := self.exited & stuck).any():
            said.append(f"{gone.sum()} threads from {self.threads.name(int(gone.argmax()))} have exited")
        return "; ".join(said), tuple(operation.line for operation, _ in places)
