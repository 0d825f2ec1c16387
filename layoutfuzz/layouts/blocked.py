"""The layout of ordinary loads and stores."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from layoutfuzz.layouts.base import Form, Layout, Resize, moved, scaled
from layoutfuzz.layouts.bases import (
    Bases,
    Shape,
    check_cga,
    check_order,
    check_sizes,
    log2,
    order_without,
    replaced,
    row_major,
    split_over_ctas,
    without,
)
from layoutfuzz.layouts.linear import Distributed, Linear, Tile


@dataclass(frozen=True)
class Blocked(Distributed, tag="blocked"):
    constructor = "BlockedLayout"
    form = Form.PLAIN

    size_per_thread: Shape
    threads_per_warp: Shape
    warps_per_cta: Shape
    order: tuple[int, ...]
    cga: Bases = ()

    def __post_init__(self) -> None:
        for name in ("size_per_thread", "threads_per_warp", "warps_per_cta"):
            check_sizes(name, getattr(self, name), self.rank)
        check_order(self.order, self.rank)
        check_cga(self.cga, self.rank)

    @property
    def rank(self) -> int:
        return len(self.size_per_thread)

    def linear(self, shape: Shape) -> Linear:
        tile = Tile(self.rank)
        counts = {"register": self.size_per_thread, "lane": self.threads_per_warp, "warp": self.warps_per_cta}
        for level, count in counts.items():
            for dim in self.order:
                tile.spread(level, dim, count[dim])
        return tile.fit(shape, self.order, self.cga)

    @property
    def tile(self) -> Shape:
        """What one CTA covers before it needs more registers."""
        counts = zip(self.size_per_thread, self.threads_per_warp, self.warps_per_cta, strict=True)
        return tuple(registers * lanes * warps for registers, lanes, warps in counts)

    def unrepeated(self, shape: Shape) -> Iterator[Shape]:
        yield tuple(map(max, shape, self.tile))
        yield from super().unrepeated(shape)

    def simpler(self, shape: Shape) -> Iterator[Layout]:
        for dim in range(self.rank):
            if self.size_per_thread[dim] > 1:
                yield scaled(self, "size_per_thread", dim, 0.5)
            for key in ("threads_per_warp", "warps_per_cta"):
                if getattr(self, key)[dim] > 1:
                    yield from (moved(self, key, dim, other) for other in range(self.rank) if other != dim)
        yield replace(self, order=row_major(self.rank))

    def resized(self, old: Shape, new: Shape, how: Resize) -> Layout:
        if how is Resize.LOOSE:
            return self
        layout, (part, _) = self, split_over_ctas(new, self.cga)
        for dim in range(self.rank):
            for _ in range(log2(old[dim] // new[dim] or 1)):
                if layout.tile[dim] > part[dim]:
                    layout = layout._narrowed(dim, part)
        return layout

    def _narrowed(self, dim: int, part: Shape) -> Self:
        """With half the tile along `dim`, if `part` has room elsewhere for the threads that must move."""
        if self.size_per_thread[dim] > 1:
            return scaled(self, "size_per_thread", dim, 0.5)
        layout, key = self, "threads_per_warp" if self.threads_per_warp[dim] > 1 else "warps_per_cta"
        for other in (each for each in self.order if each != dim):
            if layout.tile[other] >= part[other] and layout.size_per_thread[other] > 1:
                layout = scaled(layout, "size_per_thread", other, 0.5)
            if layout.tile[other] < part[other]:
                return moved(layout, key, dim, other)
        return layout

    def without_dimension(self, shape: Shape, dim: int, heir: int) -> Layout:
        lanes, warps = (
            replaced(without(counts, dim), heir, without(counts, dim)[heir] * counts[dim])
            for counts in (self.threads_per_warp, self.warps_per_cta)
        )
        cga = tuple(without(basis, dim) for basis in self.cga)
        return Blocked(without(self.size_per_thread, dim), lanes, warps, order_without(self.order, dim), cga)
