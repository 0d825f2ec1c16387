"""The state of the NumPy reference while it runs a program on one set of inputs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from typing import Self

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Invalid, Undefined
from layoutfuzz.program.arrays import Clock, GlobalArray, ReusedArray, address_of, locate
from layoutfuzz.program.data import marker
from layoutfuzz.program.ports import ArrayPort, Direction
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Program, Step, is_literal

MAX_STEPS_RUN = 20_000  # in one launch, by all its programs together


@dataclass(frozen=True)
class Buffer:
    """A view of an allocation's bytes, which views share."""

    memory: Array
    written: Array
    busy: Array  # the bytes that an asynchronous copy has yet to finish
    offsets: Array  # in elements of `dtype`
    dtype: np.dtype[np.generic]

    @classmethod
    def allocate(cls, offsets: Array, dtype: np.dtype[np.generic]) -> Self:
        size = offsets.size * dtype.itemsize
        return cls(np.zeros(size, np.uint8), np.zeros(size, bool), np.zeros(size, bool), offsets, dtype)

    def viewed(self, offsets: Array) -> Self:
        return replace(self, offsets=offsets)

    def set_busy(self, busy: bool) -> None:
        self.busy.reshape(-1, self.dtype.itemsize)[self.offsets] = busy

    def _require_idle(self) -> None:
        if self.busy.reshape(-1, self.dtype.itemsize)[self.offsets].any():
            raise Invalid("uses shared memory while a copy to it is in flight")

    def read(self) -> Array:
        self._require_idle()
        if not self.written.reshape(-1, self.dtype.itemsize)[self.offsets].all():
            raise Invalid("reads shared memory that no step has written")
        return self.memory.view(self.dtype)[self.offsets]

    def write(self, values: Array) -> None:
        self._require_idle()
        self.memory.view(self.dtype)[self.offsets] = values
        self.written.reshape(-1, self.dtype.itemsize)[self.offsets] = True


@dataclass(frozen=True)
class Placement:
    """What shared memory must hold when the kernel ends, from some starting address on."""

    step: Step
    offsets: Array  # in elements, padding included
    values: Array  # one row for each CTA


class Returned(Exception):
    def __init__(self, gives: tuple[str, ...]) -> None:
        self.gives = gives


@cache
def _literal(text: str, element: Element) -> Array:
    return np.array(float(text) if element.is_float else int(text), element.dtype)


class Values:
    """`inputs` has the pattern of each flat array, until `settle` knows the array's length."""

    def __init__(self, scope: Scope, inputs: dict[str, Array], overflow_checks: bool, launch: int = 0) -> None:
        self.launch = launch
        self.grid: tuple[int, ...] = (1, 1, 1)
        self.program: tuple[int, ...] = (0, 0, 0)
        self.array_ports = scope.arrays
        self.clock = Clock()
        self.arrays = {port.name: self._array(port, inputs.get(port.name)) for port in self.array_ports}
        self.seen: dict[str, list[Array]] = {name: [] for name in scope.hinted}  # for hints to be true of
        self.loose: set[str] = set()  # the outputs whose zeros may have either sign
        self.writers = {name: port.step for name, port in scope.ports.items()}
        self.steps_run = 0
        self.scope = scope
        self.inputs = inputs
        self.overflow_checks = overflow_checks
        self.expected = {
            name: inputs[name].copy() if name in inputs else marker(port.element, port.shape)
            for name, port in scope.ports.items()
            if Direction.OUT in port.direction and not isinstance(port, ArrayPort)
        }
        self.placements: list[Placement] = []
        self.buffers: dict[str, Buffer] = {}
        self.tensors: dict[str, Array] = {}
        self.trip = 0  # counts through all enclosing loops

    def _array(self, port: ArrayPort, pattern: Array | None) -> GlobalArray:
        is_reused = port.direction == Direction.IN | Direction.OUT
        return ReusedArray(port.element, pattern, self.clock) if is_reused else GlobalArray(port.element, pattern)

    def __getitem__(self, name: str) -> Array:
        return self.tensors[name]

    def __setitem__(self, name: str, value: Array) -> None:
        self.tensors[name] = value
        if name in self.seen:
            self.seen[name].append(value)

    def operand(self, operand: str, element: Element) -> Array:
        return _literal(operand, element) if is_literal(operand) else self.tensors[operand]

    def address(self, port: str) -> Array:
        return address_of(list(self.arrays).index(port))

    def parts(self, addresses: Array, mask: Array) -> Iterator[tuple[GlobalArray, Array, Array]]:
        """Each array that an access reaches, the offsets into it, and which of the addresses those are."""
        numbers, offsets = locate(addresses)
        first, last = int(numbers.min()), int(numbers.max())
        for number in range(first, last + 1):
            if (part := mask if first == last else mask & (numbers == number)).any():
                yield self.arrays[self.array_ports[number].name], np.asarray(offsets)[part], part

    def run_grid(self, steps: Program, grid: tuple[int, ...]) -> None:
        """One program after another. The arrays refuse whatever would make the order matter."""
        self.grid = (*grid, 1, 1)[:3]
        with np.errstate(all="ignore"):
            for program in product(*map(range, self.grid)):
                self.program = program
                self.clock.program_start = self.clock.now = self.clock.now + 1
                with suppress(Returned):
                    self.run(steps, "steps")

    def settle(self, margins: dict[str, int]) -> None:
        """Gives each flat array its length. A margin is how many elements come before offset 0."""
        for port in self.array_ports:
            array = self.arrays.pop(port.name)
            array.cover(np.array([max(self.scope.described.get(port.name, 0) - 1, 0)]))
            before, after = array.before_and_after(-margins[port.name] - port.skew)
            if port.name in self.inputs:
                self.inputs[port.name] = before[None]
            if after is not None:
                self.expected[port.name] = after[None]
            self.writers[port.name] = array.writer or port.step
            self.loose |= {port.name} if array.is_loose else set()

    def run(self, program: Program, path: str) -> None:
        self.steps_run += len(program)
        if self.steps_run > MAX_STEPS_RUN:
            raise Undefined(f"runs more than {MAX_STEPS_RUN} steps")
        for index, step in enumerate(program):
            try:
                step.evaluate(self)
            except Invalid as error:
                if isinstance(error, Undefined):
                    error.step = error.step or step
                raise error.inside(f"{path}[{index}]") from None

    def assign(self, names: tuple[str, ...], sources: tuple[str, ...]) -> None:
        """All at once, so that two values can swap."""
        pairs = list(zip(names, sources, strict=True))
        self.tensors |= {name: self.tensors[source] for name, source in pairs if source in self.tensors}
        self.buffers |= {name: self.buffers[source] for name, source in pairs if source in self.buffers}

    def initial(self, port: str) -> Array:
        """What it holds before the launch."""
        if port in self.inputs:
            return self.inputs[port]
        return marker(self.scope.ports[port].element, self.expected[port].shape)

    def input(self, port: str) -> Array:
        return np.asarray(self.inputs[port][self.trip])

    def output(self, port: str) -> Array:
        """This trip's part of an output, to be written in place."""
        return np.asarray(self.expected[port][self.trip])
