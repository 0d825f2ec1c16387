"""Shared layouts: what they have in common, the plainest, and the one that can say any placement."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.errors import require
from layoutfuzz.layouts.base import Form, Layout, Resize
from layoutfuzz.layouts.bases import (
    Bases,
    Shape,
    check_bases,
    check_cga,
    check_order,
    check_power_of_two,
    check_sizes,
    clip,
    dimension,
    extent,
    flatten,
    identity,
    inversions,
    log2,
    order_without,
    replaced,
    resized_block,
    row_major,
    span,
    split_over_ctas,
    without,
)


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

    def traits(self) -> Iterable[str]:
        """What is unusual about it, beyond what its bases show."""
        return ()

    def with_bases(self, offset: Bases, block: Bases, shape: Shape) -> "Shared":
        """The layout most like this one that has these bases."""
        return SharedLinear(offset, block)

    def without_dimension(self, shape: Shape, dim: int, heir: int) -> Layout:
        offset, block = (tuple(without(basis, dim) for basis in bases) for bases in self.bases(shape))
        return self.with_bases(offset, block, without(shape, dim))


class Listed(Shared):
    """Spells out its bases, and so suits one shape only."""

    form = Form.BASES

    offset: Bases
    block: Bases

    @property
    def disorder(self) -> int:
        return inversions(self.offset)

    def resized(self, old: Shape, new: Shape, how: Resize) -> Layout:
        part = tuple(size >> sum(bool(basis[dim]) for basis in self.block) or 1 for dim, size in enumerate(new))
        kept: list[tuple[int, ...]] = []
        for basis in (*clip(self.offset, part), *identity(part, row_major(len(new)))):
            if dimension(flatten(each, new) for each in (*kept, basis)) > len(kept):
                kept.append(basis)
        return self.with_bases(tuple(kept), resized_block(self.block, old, new), new)

    def with_half_the_ctas(self, bit: int) -> Self:
        block = list(self.block)
        gone = block.pop(bit)
        return replace(self, offset=(*self.offset, *filter(any, [gone])), block=tuple(block))  # type: ignore[call-arg]


def check_one_to_one(offset: Bases, block: Bases, shape: Shape) -> None:
    check_sizes("shape", shape, len(shape))
    check_bases("offset", offset, shape)
    check_bases("block", block, shape)
    steps = [flatten(basis, shape) for basis in (*offset, *filter(any, block))]
    one_to_one = len(steps) == dimension(steps) == log2(prod(shape))
    require(one_to_one, "offset", offset, f"it must reach each element of {list(shape)} once")


@dataclass(frozen=True)
class Swizzled(Shared, tag="swizzled"):
    """Each row's groups of `vec` elements move by XOR with the row's phase."""

    constructor = "SwizzledSharedLayout"
    form = Form.PLAIN

    vec: int
    per_phase: int
    max_phase: int
    order: tuple[int, ...]
    cga: Bases = ()

    def __post_init__(self) -> None:
        for name in ("vec", "per_phase", "max_phase"):
            check_power_of_two(name, getattr(self, name))
        check_order(self.order, self.rank)
        check_cga(self.cga, self.rank)

    @property
    def rank(self) -> int:
        return len(self.order)

    def bases(self, shape: Shape) -> tuple[Bases, Bases]:
        part, block = split_over_ctas(shape, self.cga)
        offset = identity(part, self.order)
        if self.rank == 1:
            return offset, block
        column, row = self.order[:2]
        shifts = (self.vec * (basis[row] // self.per_phase % self.max_phase) % part[column] for basis in offset)
        return tuple(replaced(each, column, each[column] ^ by) for each, by in zip(offset, shifts, strict=True)), block

    def simpler(self, shape: Shape) -> Iterator[Layout]:
        yield replace(self, max_phase=self.max_phase // 2 or 1)
        yield replace(self, per_phase=self.per_phase // 2 or 1)
        yield replace(self, vec=self.vec // 2 or 1)

    def without_dimension(self, shape: Shape, dim: int, heir: int) -> Layout:
        cga = tuple(without(basis, dim) for basis in self.cga)
        return replace(self, order=order_without(self.order, dim), cga=cga)


@dataclass(frozen=True)
class SharedLinear(Listed, tag="shared-linear"):
    """Any one-to-one placement; a basis may mix several bits."""

    constructor = "SharedLinearLayout"

    offset: Bases
    block: Bases = ()

    def __post_init__(self) -> None:
        require(self.offset, "offset", self.offset, "it must have a basis")
        check_bases("offset", self.offset + self.block, (1 << 20,) * self.rank)
        check_one_to_one(self.offset, self.block, self.shape)

    @property
    def rank(self) -> int:
        return len(self.offset[0])

    @property
    def shape(self) -> Shape:
        return extent(self.offset + self.block, self.rank)

    def bases(self, shape: Shape) -> tuple[Bases, Bases]:
        require(shape == self.shape, "offset", self.offset, f"it must span the buffer's {list(shape)}")
        return self.offset, self.block
