"""Proves that a kernel will never end: it has come back to where it was, and so has everything that steers it.

What steers is found by watching which registers and memories each instruction reads and writes, so a counter that only
counts the trips of an endless wait does not hide it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any
from zlib import crc32

import numpy as np

from layoutfuzz.emulator.buffers import Buffer
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.machine import Machine

_CLUSTER = "shared and tensor memory"


class _Flows:
    """A *step* is an operation, or one of a jump's copies."""

    def __init__(self) -> None:
        self.steering: set[object] = set()
        self.reads: dict[object, set[object]] = defaultdict(set)
        self.writers: dict[object, set[object]] = defaultdict(set)

    def add(self, operation: Operation, place: object, writes: bool) -> None:
        if moves := operation.moves():
            self.reads[operation] = {moves.get(None)}
            if writes:
                self.writers[place].add((operation, place))
                self.reads[operation, place] = {moves[place]}
        elif writes:
            self.writers[place].add(operation)
        else:
            self.reads[operation].add(place)

    def steered_by(self) -> set[object]:
        places: set[object] = set()
        # A step that has written nothing, such as a masked store, may yet write anything.
        fresh = self.steering | set(self.reads).difference(*self.writers.values())
        seen = set(fresh)
        while fresh:
            found = set().union(*(self.reads[step] for step in fresh)) - places
            fresh = set().union(*(self.writers[place] for place in found)) - seen
            places, seen = places | found, seen | fresh
        return places


class _SpiedRegisters(dict[Any, Any]):
    def __init__(self, machine: Machine, flows: _Flows) -> None:
        super().__init__(machine.registers)
        self._machine, self._flows = machine, flows

    def get(self, key: Any, default: Any = None) -> Any:
        try:
            return self[key]
        except KeyError:
            return default

    def __getitem__(self, key: Any) -> Any:
        value = super().__getitem__(key)
        self._flows.add(self._machine.operation, key, writes=False)
        if _changes_in_place(value):
            self._flows.add(self._machine.operation, key, writes=True)
        return value

    def __setitem__(self, key: Any, value: Any) -> None:
        self._flows.add(self._machine.operation, key, writes=True)
        super().__setitem__(key, value)


def _changes_in_place(value: object) -> bool:
    """A register is replaced by each write. Whatever else a decoder keeps among them may be changed by any reader."""
    return not isinstance(value, tuple) and not (isinstance(value, np.ndarray) and value.ndim == 1)


def _same(one: Any, other: Any) -> bool:
    if one is other:
        return True
    if isinstance(one, np.ndarray) and isinstance(other, np.ndarray):
        return one.tobytes() == other.tobytes() if one.shape == other.shape else bool((one == other).all())
    if isinstance(one, tuple) and isinstance(other, tuple):
        return all(map(_same, one, other))
    return isinstance(one, list) and one == other


def _control(machine: Machine) -> object:
    groups = {counter: group.tobytes() for counter, group in machine.groups.items()}
    return groups, {key: each.state for key, each in machine.mbarriers.items()}


def _digests(machine: Machine) -> list[int]:
    return [crc32(each.data.data) for each in machine.memories]


class Watch:
    """Compares the machines, after any turn, with how they were when it was made."""

    def __init__(self, machines: Sequence[Machine]) -> None:
        self._machines = list(machines)
        self._flows = _Flows()
        self._control = [_control(each) for each in machines]
        self._registers = [
            {key: copy(value) if _changes_in_place(value) else value for key, value in each.registers.items()}
            for each in machines
        ]
        self._shared = list(map(_digests, machines))
        self._buffers = {
            each: crc32(each.data.data) for each in machines[0].device.buffers.all if each.original is not None
        }

    @contextmanager
    def spying(self) -> Iterator[None]:
        for machine in self._machines:
            self._attach(machine)
        try:
            yield
        finally:
            for machine in self._machines:
                machine.registers = dict(machine.registers.items())
                machine.spy = machine.memory.spy = None
                for memory in machine.memories:
                    memory.spy = None

    def _attach(self, machine: Machine) -> None:
        flows = self._flows
        machine.registers, machine.spy = _SpiedRegisters(machine, flows), flows.steering.add
        machine.memory.spy = lambda buffer, writes: flows.add(machine.operation, buffer, writes)
        for memory in machine.memories:
            memory.spy = lambda writes: flows.add(machine.operation, _CLUSTER, writes)

    def has_stalled(self) -> bool:
        if [_control(each) for each in self._machines] != self._control:
            return False
        return all(map(self._is_as_it_was, self._flows.steered_by()))

    def awaits_global_memory(self) -> bool:
        return any(isinstance(place, Buffer) for place in self._flows.steered_by())

    def _is_as_it_was(self, place: object) -> bool:
        if isinstance(place, Buffer):
            return place.original is None or self._buffers.get(place) == crc32(place.data.data)
        if place == _CLUSTER:
            return self._shared == list(map(_digests, self._machines))
        pairs = zip(self._registers, self._machines, strict=True)
        return all(_same(before.get(place), dict.get(machine.registers, place)) for before, machine in pairs)
