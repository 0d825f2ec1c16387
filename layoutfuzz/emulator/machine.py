"""Runs one cluster. Threads at the same instruction run together as a group; groups split, wait and merge."""

from collections.abc import Sequence
from typing import Any
from zlib import crc32

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.barriers import Barriers
from layoutfuzz.emulator.code import Code, Operation
from layoutfuzz.emulator.garbage import Garbage
from layoutfuzz.emulator.mbarriers import Mbarrier
from layoutfuzz.emulator.memory import GlobalMemory, SharedMemory
from layoutfuzz.emulator.ordering import Ordering
from layoutfuzz.emulator.pending import PendingAccesses
from layoutfuzz.emulator.races import History
from layoutfuzz.emulator.tensor_memory import TensorMemory
from layoutfuzz.emulator.threads import Threads
from layoutfuzz.errors import KernelFault

MAX_JUMPS = 200_000  # backward ones, before a kernel counts as hung
_JUMPS_PER_TURN = 64  # then the other groups get a turn, in case this one spins until they act


class Machine:
    def __init__(
        self,
        code: Code,
        threads: Threads,
        memory: GlobalMemory,
        shared_bytes: int,
        garbage: Garbage,
        position: tuple[int, ...] = (0, 0, 0),
        grid: tuple[int, ...] = (1, 1, 1),
    ) -> None:
        self.threads = threads
        self.position, self.grid = position, grid  # both in clusters
        self.garbage = garbage
        self.ordering = Ordering(threads)
        self.history = History(threads, self.ordering, shared_bytes, "shared byte {}".format)
        self.barriers = Barriers(threads, self.ordering)
        self.pending = PendingAccesses(threads, self.ordering, self.history)
        self.mbarriers: dict[int, Mbarrier] = {}  # by shared address
        self.shared = SharedMemory(threads, shared_bytes, code.shared_base, self.history, self.pending, garbage)
        self.memory = memory
        self._tensor: TensorMemory | None = None
        self.registers: dict[Any, Any] = {}  # the decoder's to use
        self.everyone = np.ones(threads.count, bool)
        self.exited = ~self.everyone
        self.active = self.everyone  # this very array whenever all threads are active, which is quick to test
        self.trace: list[tuple[Operation, int]] = []  # a digest of each address and each decision
        self.printed: list[str] = []
        self._operations: Sequence[Operation] = code.operations
        self._groups = {0: self.everyone}  # by program counter
        self._leaving: tuple[Array, int] | None = None
        self._jumps = 0

    @property
    def tensor(self) -> TensorMemory:
        """Made when first used, so that other kernels pay nothing for it."""
        self._tensor = self._tensor or TensorMemory(self.threads, self.ordering, self.garbage)
        self._tensor.history.operation = self.history.operation
        return self._tensor

    @property
    def race(self) -> KernelFault | None:
        return (self._tensor.history.race if self._tensor else None) or self.history.race

    def active_threads(self) -> Array:
        return self.threads.index if self.active is self.everyone else np.flatnonzero(self.active)

    def note(self, operation: Operation, decision: Array) -> None:
        self.trace.append((operation, crc32(decision.tobytes())))

    def jump(self, threads: Array, target: int) -> None:
        """`threads` go to operation `target`; the rest of the group goes on to the next."""
        self._leaving = threads, target

    def exit(self, threads: Array) -> None:
        self.exited = self.exited | threads
        self.jump(threads, len(self._operations))

    def run(self) -> None:
        # The lowest program counter goes first, which brings the two sides of a branch back together.
        while self._groups:
            order = sorted(self._groups)
            if self._jumps % _JUMPS_PER_TURN == _JUMPS_PER_TURN - 1:
                self._jumps += 1
                turn = self._jumps // _JUMPS_PER_TURN % len(order)
                order = order[turn:] + order[:turn]
            if not any(self._advance(counter) for counter in order):
                raise self._deadlock()
        self.history.check_exits()
        self.pending.check_exit()
        if self._tensor:
            self._tensor.check_exit()

    def _advance(self, start: int) -> bool:
        """Runs a group until it jumps, meets another or has to wait. False if it could not move at all."""
        counter, group = start, self._groups.pop(start)
        while counter < len(self._operations):
            operation = self._operations[counter]
            self.active = group
            if operation.blocks and not (ready := operation.ready(self))[group].all():
                self._park(counter, group & ~ready)
                self.active = group = group & ready
                if not group.any():
                    return counter != start
            self._execute(operation)
            counter += 1
            if self._leaving:
                (leaving, target), self._leaving = self._leaving, None
                self.note(operation, leaving)
                self._count_jump(operation, target < counter and bool(leaving.any()))
                self._park(target, leaving)
                group = group & ~leaving
                break
            if counter in self._groups:
                break
        self._park(counter, group)
        return True

    def _execute(self, operation: Operation) -> None:
        self.history.operation = operation
        try:
            operation.execute(self)
        except KernelFault as fault:
            detail = f"{fault.detail}, at `{operation.text}`"
            raise KernelFault(fault.kind, fault.symptom, detail, (operation.line,)) from None

    def _park(self, counter: int, group: Array) -> None:
        if counter < len(self._operations) and group.any():
            group = group | self._groups[counter] if counter in self._groups else group
            self._groups[counter] = self.everyone if group.all() else group

    def _count_jump(self, operation: Operation, backward: bool) -> None:
        self._jumps += backward
        if self._jumps > MAX_JUMPS:
            detail = f"`{operation.text}` is still looping after {MAX_JUMPS} backward jumps"
            raise KernelFault("hang", "endless loop", detail, (operation.line,))

    def _deadlock(self) -> KernelFault:
        waits = [(self._operations[counter], group) for counter, group in sorted(self._groups.items())]
        said = [
            f"{group.sum()} threads from {self.threads.name(int(group.argmax()))} wait at `{operation.text}`"
            + operation.awaited(self, int(group.argmax()))
            for operation, group in waits
        ]
        if self.exited.any():
            said.append(f"{self.exited.sum()} threads from {self.threads.name(int(self.exited.argmax()))} have exited")
        return KernelFault("hang", "deadlock", "; ".join(said), tuple(operation.line for operation, _ in waits))
