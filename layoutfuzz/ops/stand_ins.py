"""The plainest ways to make and to show a value of a computed program, for the shrinker to put in."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from math import prod

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.layouts import Slice
from layoutfuzz.ops.access import Offset, Read, Write
from layoutfuzz.ops.elementwise import Elementwise
from layoutfuzz.ops.operators import Operator
from layoutfuzz.ops.parameters import FlatArray, Scalar
from layoutfuzz.ops.reshape import ExpandDims
from layoutfuzz.ops.sources import Arange, Full, ProgramId
from layoutfuzz.program import numerics
from layoutfuzz.program.arrays import locate
from layoutfuzz.program.data import Span
from layoutfuzz.program.edits import Edit
from layoutfuzz.program.patterns import Edges
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Step
from layoutfuzz.program.types import BlockType, Numbers, PointerType, layout_of
from layoutfuzz.program.values import Values

_SMALL = 1 << 12  # a whole number up to this can stand as a literal, or end a span


class _Lines:
    """New steps, under names that the program does not have."""

    def __init__(self, scope: Scope) -> None:
        self._names = (name for name in map(str, count()) if not any(each.endswith(name) for each in scope.types))
        self.parameters: list[Step] = []
        self.steps: list[Step] = []

    def name(self, stem: str) -> str:
        return stem + next(self._names)

    def add(self, step: Step) -> str:
        (self.parameters if isinstance(step, FlatArray | Scalar) else self.steps).append(step)
        return step.defined[0]

    def apply(self, operator: Operator, *operands: str) -> str:
        return self.add(Elementwise(self.name("offs"), operator, operands))

    def scaled(self, name: str, factor: int) -> str:
        return name if factor == 1 else self.apply(Operator.MULTIPLY, name, str(factor))

    def index(self, like: Numbers) -> str:
        """Each element's row-major number."""
        total = ""
        for axis, size in [each for each in enumerate(like.shape) if each[1] > 1] or [(0, 1)]:
            others, layout = [dim for dim in range(len(like.shape)) if dim != axis], layout_of(like)
            for dim in reversed(others):
                layout = layout and Slice(dim, layout)
            term = self.add(Arange(self.name("offs"), (size,), layout=layout))
            for dim in others:
                term = self.add(ExpandDims(self.name("offs"), term, dim))
            term = self.scaled(term, prod(like.shape[axis + 1 :]))
            total = self.apply(Operator.ADD, total, term) if total else term
        return total

    def pointers(self, base: str, like: Numbers) -> str:
        return self.add(Offset(self.name("ptrs"), base, self.index(like))) if like.shape else base

    def edit(self, *steps: Step, names: dict[str, str] | None = None) -> Edit:
        return Edit((*self.steps, *steps), names or {}, ahead=tuple(self.parameters))


def plain_output(name: str, scope: Scope, grid: tuple[int, ...], copies: int = 1) -> Edit:
    """A store of the value `name` to a new array, in which each program has a part of its own."""
    lines, value = _Lines(scope), scope.numbers(name)
    if copies > 1:
        name = lines.add(ExpandDims(lines.name("row"), name, 0))
        value = BlockType(value.element, (copies, *value.shape))
    base = lines.add(FlatArray(lines.name("dst"), value.element))
    for axis in (axis for axis, programs in enumerate(grid) if programs > 1):
        start = lines.scaled(lines.add(ProgramId(lines.name("pid"), axis)), value.size * prod(grid[:axis]))
        base = lines.add(Offset(lines.name("ptrs"), base, start))
    return lines.edit(Write(lines.pointers(base, value), name))


def plain_values(name: str, values: Values) -> Iterator[Edit]:
    """Other definitions of `name`, the simplest first. Each is as close as it can be to what it held in `values`."""
    scope, held = values.scope, values.tensors.get(name, np.ones(()))
    value = scope.types[name]
    if isinstance(value, PointerType) and name in values.tensors:
        lines, array = _Lines(scope), scope.arrays[int(locate(held)[0].flat[0])]
        yield _ending_in(name, lines, lines.pointers(array.name, value.loaded))
    elif isinstance(value, Numbers):
        yield from _plain_numbers(
            name, value, numerics.widened(value.element, held) if name in values.tensors else held, scope
        )


def _plain_numbers(name: str, value: Numbers, held: Array, scope: Scope) -> Iterator[Edit]:
    is_small = numerics.are_whole(held) and np.abs(held).max() <= _SMALL
    low, high = (int(held.min()), int(held.max())) if is_small else (1, 1)
    is_uniform = is_small and low == high
    if is_uniform:
        yield Edit(names={name: str(low)})
    if is_uniform or not value.shape or value.element is not Element.I32:
        yield Edit((Full(name, value.element, value.shape, str(low) if is_uniform else "1", layout_of(value)),))
    if value.element is Element.I32:
        lines = _Lines(scope)
        yield _ending_in(name, lines, lines.index(value) if value.shape else lines.add(Scalar(lines.name("n"), (low,))))
    if value.element is Element.BOOL and not value.shape:
        lines = _Lines(scope)
        yield lines.edit(Elementwise(name, Operator.GREATER, (lines.add(Scalar(lines.name("n"), (2 * low,))), "0")))
    elif value.shape or value.element is not Element.I32:
        lines = _Lines(scope)
        span, edges = (Span(low, high), None) if is_small else (None, Edges.ANY)
        array = lines.add(FlatArray(lines.name("src"), value.element, span, edges))
        yield lines.edit(Read(name, lines.pointers(array, value)))
        # A bug may need one rare number, which a new array is unlikely to hold.
        for port in scope.arrays:
            if (port.element, port.pattern) == (value.element, Edges.ANY) and not port.tiles:
                lines = _Lines(scope)
                yield lines.edit(Read(name, lines.pointers(port.name, value)))


def _ending_in(name: str, lines: _Lines, last: str) -> Edit:
    """The value that is called `last` takes the place of `name`."""
    return replace(lines.edit(), names={name: last})
