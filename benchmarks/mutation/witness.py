"""A machine that records more of a launch than the checks look at."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from unittest.mock import patch
from zlib import crc32

import numpy as np

from layoutfuzz.compiler.messages import Binary
from layoutfuzz.elements import Array
from layoutfuzz.emulator import launch
from layoutfuzz.emulator.accesses import Mode
from layoutfuzz.emulator.code import Code, Operation
from layoutfuzz.emulator.llvm.values import Value
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.memory import WatchedMemory
from layoutfuzz.emulator.pending import PendingAccess, Queue
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.engines.runs import Memory

_INTO_REGISTERS = (Queue.PRODUCT, Queue.TENSOR_LOAD)


@dataclass(frozen=True)
class _Access:
    text: str
    mode: Mode
    places: Array
    threads: Array  # one for each place
    time: int
    flight: PendingAccess | None = None
    rows: Array = field(default_factory=lambda: np.empty(0, np.intp))  # of the flight, one for each place


def _bytes(starts: Array, size: int) -> Array:
    return np.asarray(starts.reshape(-1, 1) + np.arange(size)).ravel()


class _Watched(Operation):
    def __init__(self, inner: Operation) -> None:
        self._inner = inner
        self.text, self.line, self.blocks = inner.text, inner.line, inner.blocks

    def ready(self, machine: Machine) -> Array:
        return self._inner.ready(machine)

    def moves(self) -> Mapping[object, object]:
        return self._inner.moves()

    def execute(self, machine: Machine) -> None:
        assert isinstance(machine, Witness)
        start = machine.ordering.now
        self._inner.execute(machine)
        machine.compare_accesses(self, start)


class Witness(Machine):
    """Counts the conflicting accesses that nothing orders, thread against thread, and never looks at a value.

    Correct kernels have some, such as two stores of one element. What matters is whether a mutant has more.
    """

    def __init__(self, orders: bool, code: Code, *arguments: Any) -> None:
        super().__init__(replace(code, operations=list(map(_Watched, code.operations))) if orders else code, *arguments)
        self._trace = 0
        self.unordered: Counter[tuple[str, str]] = Counter()  # by the two instructions
        self._accesses: dict[WatchedMemory, list[_Access]] = defaultdict(list)
        self._flights: set[PendingAccess] = set()
        self._awaited: list[PendingAccess] = []  # whose results are on their way to registers

    def state(self) -> set[int]:
        """Digests of the last value of each register, of shared memory, and of all addresses and branches."""
        arrays = (each.bits if isinstance(each, Value) else each for each in self.registers.values())
        return {
            self._trace,
            *(crc32(each.tobytes()) for each in (*arrays, self.shared.data) if isinstance(each, np.ndarray)),
        }

    def note(self, operation: Operation, decision: Array) -> None:
        self._trace = crc32(decision.tobytes(), self._trace)

    def compare_accesses(self, operation: Operation, start: int) -> None:
        """Those that `operation` has made since the time `start`."""
        for memory in self.memories:
            for access in list(self._made(memory, operation, start)):
                self._compare(memory, access)
        # The emulator fills registers at once, so any store that a result is still in flight at may be using it.
        self._awaited = [flight for flight in self._awaited if flight.under_way]
        if "st.global" in operation.text:
            self.unordered.update((flight.operation.text, operation.text) for flight in self._awaited)

    def _made(self, memory: WatchedMemory, operation: Operation, start: int) -> Iterator[_Access]:
        pending = [flight for flight in memory.pending.open if flight not in self._flights]
        self._flights.update(pending)
        self._awaited += [flight for flight in pending if flight.queue in _INTO_REGISTERS]
        for flight in pending:
            mode = Mode.WRITE if flight.writes else Mode.READ
            rows = np.repeat(np.arange(len(flight.issuers)), flight.places.shape[1] * flight.size)
            places = _bytes(flight.places, flight.size)
            yield _Access(operation.text, mode, places, flight.issuers[rows], self.ordering.now, flight, rows)
        if not pending and self.ordering.now > start:
            for each in filter(None, map(memory.history.log._by_time.get, range(start + 1, self.ordering.now + 1))):
                places, threads = _bytes(each.cells * each.grain, each.grain), np.repeat(each.threads, each.grain)
                yield _Access(operation.text, each.mode, places, threads, each.time)

    def _compare(self, memory: WatchedMemory, later: _Access) -> None:
        log = [each for each in self._accesses[memory] if not self._is_settled(each)]
        self._accesses[memory] = [*log, later]
        order = np.argsort(later.places)
        touched = np.bincount(later.places, minlength=len(memory.data))
        starts = np.cumsum(touched) - touched
        for earlier in log:
            if earlier.mode is later.mode is not Mode.WRITE or not (counts := touched[earlier.places]).any():
                continue
            # Every pair of an earlier and a later access to one place.
            firsts = np.repeat(np.arange(len(counts)), counts)
            turns = np.arange(len(firsts)) - np.repeat(np.cumsum(counts) - counts, counts)
            seconds = later.threads[order[starts[earlier.places[firsts]] + turns]]
            self.unordered[earlier.text, later.text] += int((~self._ordered(earlier, firsts, seconds)).sum())

    def _is_settled(self, access: _Access) -> bool:
        return access.flight.is_settled(self.ordering) if access.flight else access.time <= self.ordering.settled.min()

    def _ordered(self, earlier: _Access, firsts: Array, seconds: Array) -> Array:
        if not earlier.flight:
            return self.ordering.precedes(earlier.threads[firsts], earlier.time, seconds)
        if earlier.flight.queue is None:
            return self.ordering.follow_any(earlier.flight.seen_at, seconds)
        waited_at = earlier.flight.waited_at[earlier.rows[firsts]]
        return np.asarray((waited_at > 0) & self.ordering.precedes(earlier.threads[firsts], waited_at, seconds))


def witness(binary: Binary, memory: Memory, orders: bool) -> Witness:
    """Pairs are counted only with `orders`. They are known by their text, which other faults rewrite."""
    made: list[Witness] = []

    def make(*arguments: Any) -> Witness:
        made.append(Witness(orders, *arguments))
        return made[-1]

    with patch.object(launch, "Machine", make):
        run_emulated(binary, [memory], reruns=0)
    return made[0]
