"""Says whether a mutant behaves unlike its original.

It uses neither the NumPy reference nor the case's own data, and takes no alarm of the emulator's as proof.
"""

import re
from dataclasses import replace
from enum import StrEnum
from functools import cache

import numpy as np

from benchmarks.mutation.faults import Fault
from benchmarks.mutation.mutants import Mutant
from benchmarks.mutation.subjects import Subject
from benchmarks.mutation.witness import witness
from layoutfuzz.elements import Array
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.engines.runs import Memory, Run
from layoutfuzz.program.data import Shuffled, Span, draw
from layoutfuzz.program.ports import Direction, Port

INPUTS = 32
_INPUTS_FOR_ORDERING = 4
_SORTED_SHARE = 0.2
# What these order, the witness does not model, so to find no change there says nothing.
_UNMODELLED = re.compile(r"fence\.|s\.waitcnt|mbarrier\.inval")


class Change(StrEnum):
    OUTPUT = "an output differs"
    FAULT = "it cannot finish"
    ORDERING = "a conflicting pair of accesses loses its ordering"
    ALARM = "only a check for races or unwritten memory objects"
    UNMODELLED = "the oracle has no model of this instruction"
    INTERNAL = "only registers, addresses or shared memory differ"
    NONE = "nothing differs"

    @property
    def is_behaviour(self) -> bool:
        return self in (Change.OUTPUT, Change.FAULT, Change.ORDERING)


def _contents(port: Port, lopsided: bool, random: np.random.Generator) -> Array:
    """Lopsided data is mostly one value, which gives ties, lone maxima, and masks that are nearly all on or off."""
    if Direction.IN not in port.direction:
        return random.integers(256, size=port.size * port.element.bytes, dtype=np.uint8)
    values = draw(port.element, port.shape, port.data, 1, random).ravel()
    if lopsided and not isinstance(port.data, Shuffled):
        sparse = isinstance(port.data, Span) and port.data.nonzero
        common = 0 if sparse else values.min() if random.random() < 0.7 else values.max()
        values[random.random(port.size) > port.size ** -random.random() / 2] = common
    if port.data is None and random.random() < _SORTED_SHARE:
        values = np.sort(values)[:: random.choice((1, -1))].copy()  # so that a running maximum keeps changing
    return values.view(np.uint8)


class Oracle:
    def __init__(self, subject: Subject, seed: int) -> None:
        self._binary = subject.binary
        random, ports = np.random.default_rng([seed, subject.number]), subject.case.scope.ports
        self._inputs: list[Memory] = [
            {name: _contents(port, bool(index % 2) and random.random() < 0.7, random) for name, port in ports.items()}
            for index in range(INPUTS)
        ]
        self._trials = cache(self._run_original)
        self._witness = cache(lambda orders: witness(self._binary, self._inputs[0], orders))

    def _run_original(self, start: int, stop: int) -> list[tuple[Memory, Run]]:
        """Data on which the original itself misbehaves, as on a scatter to one row twice, proves nothing."""
        inputs, runs = self._inputs[start:stop], list[Run]()
        while len(runs) < len(inputs):
            runs += run_emulated(self._binary, inputs[len(runs) :], reruns=0)
        trials = [(given, run) for given, run in zip(inputs, runs, strict=True) if not (run.fault or run.hazard)]
        if not trials:
            raise ValueError("the original misbehaves on further data")
        return trials

    def change(self, mutant: Mutant) -> Change:
        binary = replace(self._binary, assembly=mutant.assembly)
        # A lost ordering is found whatever the values, so there more data only tries other branches.
        orders = mutant.fault in (Fault.BARRIER, Fault.WAIT) or "wait_group" in mutant.old
        alarmed = False
        for start, stop, reruns in ((0, 1, 3), (1, _INPUTS_FOR_ORDERING if orders else INPUTS, 0)):
            trials = self._trials(start, stop)
            runs = run_emulated(binary, [given for given, _ in trials], reruns)
            for run, (_, original) in zip(runs, trials, strict=False):
                alarmed |= bool(run.hazard)
                if run.fault:
                    return Change.FAULT
                if any((data != original.memory[name]).any() for name, data in run.memory.items()):
                    return Change.OUTPUT
        before, after = self._witness(orders), witness(binary, self._inputs[0], orders)
        if after.unordered - before.unordered:
            return Change.ORDERING
        if alarmed:
            return Change.ALARM
        if _UNMODELLED.search(mutant.old):
            return Change.UNMODELLED
        return Change.INTERNAL if before.state() - after.state() else Change.NONE
