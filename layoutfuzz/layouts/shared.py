"""The shared-memory layouts that every vendor has."""

from dataclasses import dataclass
from math import prod
from typing import Any

from layoutfuzz.elements import Array
from layoutfuzz.errors import require
from layoutfuzz.layouts.base import Shared, gluon_language, gluon_value, source_of
from layoutfuzz.layouts.bases import (
    Bases,
    Shape,
    cga_for,
    check_bases,
    check_cga,
    check_order,
    check_power_of_two,
    check_sizes,
    dimension,
    extent,
    flatten,
    identity,
    log2,
    replaced,
    split_over_ctas,
)


def _check_one_to_one(offset: Bases, block: Bases, shape: Shape) -> None:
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


@dataclass(frozen=True)
class Padded(Shared, tag="padded"):
    """For each pair `[interval, padding]`, that much padding follows every `interval` elements."""

    constructor = "PaddedSharedLayout"

    intervals: tuple[tuple[int, ...], ...]
    offset: Bases
    block: Bases
    shape: Shape

    def __post_init__(self) -> None:
        require(1 <= len(self.intervals) <= 8, "intervals", self.intervals, "it must have 1 to 8 pairs")
        for index, pair in enumerate(self.intervals):
            check_sizes(f"intervals[{index}]", pair, 2)
        distinct = len({interval for interval, _ in self.intervals}) == len(self.intervals)
        require(distinct, "intervals", self.intervals, "no interval may stand twice")
        _check_one_to_one(self.offset, self.block, self.shape)
        # PaddedSharedEncodingAttr::verify
        single = all(sum(step.bit_count() for step in basis) == 1 for basis in self.offset)
        require(single, "offset", self.offset, "each basis must be one bit of one dimension")
        # Gluon's constructor multiplies the layout of one CTA's part by the cluster's.
        cga = cga_for(self.block, self.shape)
        on_top = cga is not None and extent(self.offset, self.rank) == split_over_ctas(self.shape, cga)[0]
        require(on_top, "block", self.block, "the CTAs must take the highest bits of their dimensions")

    @property
    def rank(self) -> int:
        return len(self.shape)

    # Triton 3.6 takes the block bases in elements, and later releases a `cga_layout` in whole parts.

    def source(self) -> str:
        cga = cga_for(self.block, self.shape)
        if cga == self.block:
            return super().source()
        block = f'{source_of(cga)} if "cga_layout" in gl.{self.constructor}.__match_args__ else {source_of(self.block)}'
        arguments = (source_of(self.intervals), source_of(self.offset), block, source_of(self.shape))
        return f"gl.{self.constructor}({', '.join(arguments)})"

    def to_gluon(self) -> Any:
        constructor = getattr(gluon_language(), self.constructor)
        block = cga_for(self.block, self.shape) if "cga_layout" in constructor.__match_args__ else self.block
        return constructor(*gluon_value((self.intervals, self.offset, block, self.shape)))

    def bases(self, shape: Shape) -> tuple[Bases, Bases]:
        require(shape == self.shape, "shape", self.shape, f"it must be the buffer's {list(shape)}")
        return self.offset, self.block

    def pad(self, offsets: Array) -> Array:
        return offsets + sum(offsets // interval * padding for interval, padding in self.intervals)


@dataclass(frozen=True)
class SharedLinear(Shared, tag="shared-linear"):
    """Any one-to-one placement; a basis may mix several bits."""

    constructor = "SharedLinearLayout"

    offset: Bases
    block: Bases = ()

    def __post_init__(self) -> None:
        require(self.offset, "offset", self.offset, "it must have a basis")
        check_bases("offset", self.offset + self.block, (1 << 20,) * self.rank)
        _check_one_to_one(self.offset, self.block, self.shape)

    @property
    def rank(self) -> int:
        return len(self.offset[0])

    @property
    def shape(self) -> Shape:
        return extent(self.offset + self.block, self.rank)

    def bases(self, shape: Shape) -> tuple[Bases, Bases]:
        require(shape == self.shape, "offset", self.offset, f"it must span the buffer's {list(shape)}")
        return self.offset, self.block
