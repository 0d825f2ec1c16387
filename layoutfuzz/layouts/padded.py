"""The shared layout that leaves gaps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from layoutfuzz.elements import Array
from layoutfuzz.errors import require
from layoutfuzz.layouts.base import Layout, gluon_language, gluon_value, source_of
from layoutfuzz.layouts.bases import (
    Bases,
    Shape,
    cga_for,
    check_sizes,
    extent,
    split_over_ctas,
)
from layoutfuzz.layouts.shared import Listed, Shared, check_one_to_one


@dataclass(frozen=True)
class Padded(Listed, tag="padded"):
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
        check_one_to_one(self.offset, self.block, self.shape)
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

    def traits(self) -> Iterable[str]:
        return ("padding", "several paddings")[: len(self.intervals)]

    def with_bases(self, offset: Bases, block: Bases, shape: Shape) -> Shared:
        return Padded(self.intervals, offset, block, shape)

    def simpler(self, shape: Shape) -> Iterator[Layout]:
        for index, (interval, padding) in enumerate(self.intervals):
            rest = self.intervals[:index] + self.intervals[index + 1 :]
            shorter = [] if interval // 2 in (0, *(pair[0] for pair in rest)) else [((interval // 2, padding),)]
            for kept in ((), ((interval, 1),), ((interval, max(1, padding // 2)),), *shorter):
                if rest + kept:
                    yield replace(self, intervals=rest + kept)
