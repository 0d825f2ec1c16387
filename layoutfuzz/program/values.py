"""The state of the NumPy reference while it runs a program on one set of inputs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.errors import Invalid
from layoutfuzz.program.data import marker
from layoutfuzz.program.scope import Direction, Scope
from layoutfuzz.program.step import Program, Step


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


class Values:
    def __init__(self, scope: Scope, inputs: dict[str, Array], overflow_checks: bool) -> None:
        self.scope = scope
        self.inputs = inputs
        self.overflow_checks = overflow_checks
        self.expected = {
            name: inputs[name].copy() if name in inputs else marker(port.element, port.shape)
            for name, port in scope.ports.items()
            if Direction.OUT in port.direction
        }
        self.placements: list[Placement] = []
        self.buffers: dict[str, Buffer] = {}
        self.tensors: dict[str, Array] = {}
        self.trip = 0  # counts through all enclosing loops

    def __getitem__(self, name: str) -> Array:
        return self.tensors[name]

    def __setitem__(self, name: str, value: Array) -> None:
        self.tensors[name] = value

    def run(self, program: Program, path: str) -> None:
        for index, step in enumerate(program):
            try:
                step.evaluate(self)
            except Invalid as error:
                raise error.inside(f"{path}[{index}]") from None

    def assign(self, names: tuple[str, ...], sources: tuple[str, ...]) -> None:
        """All at once, so that two values can swap."""
        pairs = list(zip(names, sources, strict=True))
        self.tensors |= {name: self.tensors[source] for name, source in pairs if source in self.tensors}
        self.buffers |= {name: self.buffers[source] for name, source in pairs if source in self.buffers}

    def input(self, port: str) -> Array:
        return np.asarray(self.inputs[port][self.trip])

    def output(self, port: str) -> Array:
        """This trip's part of an output, to be written in place."""
        return np.asarray(self.expected[port][self.trip])
