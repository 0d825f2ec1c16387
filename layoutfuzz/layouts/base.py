"""The two families of layouts, and the linear form that gives a distributed layout its meaning."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from math import prod
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.errors import require
from layoutfuzz.layouts.bases import (
    Bases,
    Basis,
    Shape,
    check_bases,
    check_sizes,
    clip,
    dimension,
    flatten,
    log2,
    span,
    split_over_ctas,
    unflatten,
    unit,
)
from layoutfuzz.serial import Tagged

LEVELS = ("register", "lane", "warp", "block")


@dataclass(frozen=True)
class Layout(Tagged, ABC):
    constructor: ClassVar[str]  # its name in Gluon's language module
    backend: ClassVar[str | None] = None  # that of the only targets which have it

    @property
    def root(self) -> "Layout":
        """What is left after all slices and operands are taken off."""
        parent: Layout | None = getattr(self, "parent", None)
        return parent.root if parent else self

    @property
    @abstractmethod
    def rank(self) -> int: ...

    def arguments(self) -> tuple[Any, ...]:
        """For the Gluon constructor, by position, because releases differ in their names."""
        values = [(getattr(self, each.name), each.default) for each in fields(self)]
        while values[-1][0] == values[-1][1]:
            values.pop()
        return tuple(value for value, _ in values)

    def source(self) -> str:
        """This layout as a Python expression, with Gluon's language module as `gl`."""
        return f"gl.{self.constructor}({', '.join(map(source_of, self.arguments()))})"

    def to_gluon(self) -> Any:
        """The same layout as an object of the Triton that is installed."""
        return attrgetter(self.constructor)(gluon_language())(*map(gluon_value, self.arguments()))

    def __str__(self) -> str:
        return Layout.source(self).replace("gl.", "").replace("Layout(", "(")


def gluon_language() -> Any:
    return import_module("triton.experimental.gluon.language")


def source_of(value: Any) -> str:
    if isinstance(value, Layout):
        return value.source()
    return f"[{', '.join(map(source_of, value))}]" if isinstance(value, tuple) else repr(value)


def gluon_value(value: Any) -> Any:
    if isinstance(value, Layout):
        return value.to_gluon()
    return [gluon_value(item) for item in value] if isinstance(value, tuple) else value


class Distributed(Layout):
    """Spreads a tensor over registers, lanes, warps and CTAs."""

    @abstractmethod
    def linear(self, shape: Shape) -> "Linear":
        """Which element of a tensor of `shape` each register holds."""

    @property
    def fixed_register_order(self) -> bool:
        """Whether every release numbers a thread's registers as `linear` does."""
        parent = getattr(self, "parent", None)
        return parent is None or bool(parent.fixed_register_order)


class Shared(Layout):
    """Places a buffer's elements in shared memory."""

    @abstractmethod
    def bases(self, shape: Shape) -> tuple[Bases, Bases]:
        """The bases of the offset, before any padding, and of the block."""

    @property
    def settled(self) -> bool:
        """Whether every release puts each element in the same place. If not, nothing may depend on the bytes' order."""
        return True

    def pad(self, offsets: Array) -> Array:
        """Where each offset lies once padding is put in."""
        return offsets

    def offsets(self, shape: Shape) -> Array:
        """The unpadded offset of each element. The parts of CTAs that split the buffer follow one another."""
        offset, block = self.bases(shape)
        held = span(flatten(basis, shape) for basis in (*offset, *filter(any, block)))
        return np.argsort(held).reshape(shape)


@dataclass(frozen=True)
class Linear(Distributed, tag="linear"):
    """Any distributed layout, as its bases."""

    constructor = "DistributedLinearLayout"

    register: Bases = field()  # or the `register` method of abstract classes would be its default
    lane: Bases
    warp: Bases
    block: Bases
    shape: Shape

    def __post_init__(self) -> None:
        check_sizes("shape", self.shape, len(self.shape))
        for level in LEVELS:
            check_bases(level, getattr(self, level), self.shape)
        # LinearEncodingAttr::verify: apart from zero bases, the layout is a permutation of bits.
        steps = sorted(step for step in self.flat() if step)
        complete = steps == [1 << bit for bit in range(log2(prod(self.shape)))]
        require(complete, "shape", self.shape, "the non-zero bases must name each of its bits once")

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def registers(self) -> int:
        return 1 << len(self.register)

    def linear(self, shape: Shape) -> "Linear":
        if shape == self.shape:
            return self
        fits = all(size <= own for size, own in zip(shape, self.shape, strict=True))
        require(fits, "shape", self.shape, f"it must cover the tensor's {list(shape)}")
        # Registers that fall outside the tensor go; those that were zero all along stay.
        clipped = zip(self.register, clip(self.register, shape), strict=True)
        register = tuple(new for old, new in clipped if any(new) or not any(old))
        return Linear(register, clip(self.lane, shape), clip(self.warp, shape), clip(self.block, shape), shape)

    def flat(self, *levels: str) -> list[int]:
        """The bases of `levels`, or of all four, as row-major element numbers."""
        return [flatten(basis, self.shape) for level in levels or LEVELS for basis in getattr(self, level)]

    def mapped(self, change: Callable[[Basis], Basis], shape: Shape) -> "Linear":
        register, lane, warp, block = (tuple(map(change, getattr(self, level))) for level in LEVELS)
        return Linear(register, lane, warp, block, shape)

    def reshaped(self, shape: Shape) -> "Linear":
        return self.mapped(lambda basis: unflatten(flatten(basis, self.shape), shape), shape)

    def without_repeated_registers(self) -> "Linear":
        return replace(self, register=tuple(filter(any, self.register)))

    def repeats(self, *levels: str) -> bool:
        return 0 in self.flat(*levels)

    def with_copies(self) -> "Linear":
        """A new first dimension numbers the copies: each zero lane, warp or block basis gets a bit of it."""
        copies = 1

        def numbered(basis: Basis) -> Basis:
            nonlocal copies
            if any(basis):
                return (0, *basis)
            copies *= 2
            return (copies // 2, *basis)

        own = self.without_repeated_registers()
        register, lane, warp, block = (tuple(map(numbered, getattr(own, level))) for level in LEVELS)
        return Linear(register, lane, warp, block, (copies, *self.shape))

    def holder(self, element: int, copy: int = 0) -> dict[str, int]:
        """The register, lane, warp and block that hold a row-major element. Copies count as in `with_copies`."""
        place = dict.fromkeys(LEVELS, 0)
        for level in LEVELS:
            for bit, step in enumerate(self.flat(level)):
                if step:
                    place[level] |= bool(element & step) << bit
                elif level != "register":
                    place[level] |= (copy & 1) << bit
                    copy >>= 1
        return place

    def widest_move(self, other: "Linear") -> str | None:
        """The widest level that data must cross to get from this layout to `other`, or None if it all stays put."""
        for depth in reversed(range(len(LEVELS))):
            inner = self.flat(*LEVELS[:depth]) if depth else []
            pairs = zip(self.flat(LEVELS[depth]), other.flat(LEVELS[depth]), strict=False)
            if dimension([*inner, *(ours ^ theirs for ours, theirs in pairs)]) > dimension(inner):
                return LEVELS[depth]
        return None if self == other else "register"

    def __str__(self) -> str:
        def show(bases: Bases) -> str:
            return source_of(tuple(basis[0] for basis in bases) if self.rank == 1 else bases)

        shown = (f"{level}={show(bases)}" for level in LEVELS if (bases := getattr(self, level)))
        return f"Linear({', '.join(shown)})"


class Tile:
    """Builds a layout from the fastest bit outwards, as Triton's products of identity layouts do."""

    def __init__(self, rank: int) -> None:
        self._covered = [1] * rank
        self._bases: dict[str, list[Basis]] = {level: [] for level in LEVELS}

    def spread(self, level: str, dim: int, count: int) -> "Tile":
        """The next `count` registers, lanes or warps continue along `dim`."""
        for _ in range(log2(count)):
            self._bases[level].append(unit(len(self._covered), dim, self._covered[dim]))
            self._covered[dim] *= 2
        return self

    def repeat(self, level: str, count: int) -> "Tile":
        """The next `count` lanes or warps hold the same elements."""
        self._bases[level] += [(0,) * len(self._covered)] * log2(count)
        return self

    def fit(self, shape: Shape, order: Iterable[int], cga: Bases) -> Linear:
        """More registers cover what the tile does not, in `order`; what overhangs the tensor repeats it."""
        part, block = split_over_ctas(shape, cga)
        for dim in order:
            self.spread("register", dim, part[dim] // self._covered[dim] or 1)
        register, lane, warp = (clip(self._bases[level], part) for level in LEVELS[:3])
        return Linear(register, lane, warp, block, shape)
