"""Says whether a mutant behaves unlike its original. It uses neither the NumPy reference nor the case's own data."""

from enum import StrEnum
from functools import cached_property

import numpy as np

from benchmarks.mutation.faults import Fault
from benchmarks.mutation.specimens import Specimen
from benchmarks.mutation.witness import Witness, witness
from layoutfuzz.compiler.messages import Binary
from layoutfuzz.elements import Array
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.engines.runs import Memory, Run
from layoutfuzz.program.data import Shuffled, Span, draw
from layoutfuzz.program.scope import Direction, Port

INPUTS = 32
_FIRST_TRY = 2  # inputs; they expose most mutants, which then need no more


class Change(StrEnum):
    OUTPUT = "an output differs"
    FAULT = "it faults, hangs or races"
    ORDERING = "a conflicting pair of accesses loses its ordering"
    INTERNAL = "only registers, addresses or shared memory differ"
    NONE = "nothing differs"

    @property
    def is_behaviour(self) -> bool:
        return self not in (Change.INTERNAL, Change.NONE)


def _contents(port: Port, lopsided: bool, random: np.random.Generator) -> Array:
    """Lopsided data is mostly one value, which gives ties, lone maxima, and masks that are nearly all on or off."""
    if Direction.IN not in port.direction:
        return random.integers(256, size=port.size * port.element.bytes, dtype=np.uint8)
    values = draw(port.element, port.shape, port.data, 1, random).ravel()
    if lopsided and not isinstance(port.data, Shuffled):
        sparse = isinstance(port.data, Span) and port.data.nonzero
        common = 0 if sparse else values.min() if random.random() < 0.7 else values.max()
        values[random.random(port.size) > port.size ** -random.random() / 2] = common
    return values.view(np.uint8)


class Oracle:
    def __init__(self, specimen: Specimen, seed: int) -> None:
        self._binary = specimen.binary
        random, ports = np.random.default_rng([seed, specimen.number]), specimen.case.scope.ports
        self._inputs: list[Memory] = [
            {name: _contents(port, bool(index % 2) and random.random() < 0.7, random) for name, port in ports.items()}
            for index in range(INPUTS)
        ]

    @cached_property
    def _trials(self) -> list[tuple[Memory, Run]]:
        """Data on which the original itself misbehaves, as on a scatter to one row twice, proves nothing."""
        runs: list[Run] = []
        while len(runs) < INPUTS:
            runs += run_emulated(self._binary, self._inputs[len(runs) :], reruns=0)
        trials = [(given, run) for given, run in zip(self._inputs, runs, strict=True) if not (run.fault or run.hazard)]
        if not trials:
            raise ValueError("the original misbehaves on all further data")
        return trials

    @cached_property
    def _witness(self) -> Witness:
        return witness(self._binary, self._trials[0][0])

    def change(self, mutant: Binary, fault: Fault) -> Change:
        for trials, reruns in ((self._trials[:_FIRST_TRY], 3), (self._trials[_FIRST_TRY:], 0)):
            runs = run_emulated(mutant, [given for given, _ in trials], reruns)
            for run, (_, original) in zip(runs, trials, strict=False):
                if run.fault or run.hazard:
                    return Change.FAULT
                if any((data != original.memory[name]).any() for name, data in run.memory.items()):
                    return Change.OUTPUT
        seen = witness(mutant, self._trials[0][0])
        # Other faults rewrite an instruction, and the pairs are known by their text.
        if fault in (Fault.BARRIER, Fault.WAIT) and seen.unordered - self._witness.unordered:
            return Change.ORDERING
        return Change.INTERNAL if self._witness.state() - seen.state() else Change.NONE
