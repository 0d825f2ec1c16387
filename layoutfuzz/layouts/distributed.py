"""The distributed layouts that every vendor has."""

from abc import abstractmethod
from dataclasses import dataclass, replace

from layoutfuzz.errors import require
from layoutfuzz.layouts.base import Distributed, Linear, Tile
from layoutfuzz.layouts.bases import (
    Bases,
    Shape,
    check_cga,
    check_order,
    check_power_of_two,
    check_sizes,
    inserted,
    replaced,
    without,
)


@dataclass(frozen=True)
class Blocked(Distributed, tag="blocked"):
    constructor = "BlockedLayout"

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


@dataclass(frozen=True)
class Slice(Distributed, tag="slice"):
    """What is left of `parent` when its dimension `dim` is reduced away."""

    constructor = "SliceLayout"

    dim: int
    parent: Distributed

    def __post_init__(self) -> None:
        require(self.parent.rank > 1, "parent", self.parent, "it must have at least 2 dimensions")
        require(0 <= self.dim < self.parent.rank, "dim", self.dim, f"the parent has {self.parent.rank} dimensions")

    @property
    def rank(self) -> int:
        return self.parent.rank - 1

    def linear(self, shape: Shape) -> Linear:
        whole = self.parent.linear(inserted(shape, self.dim, 1))
        return whole.mapped(lambda basis: without(basis, self.dim), shape).without_repeated_registers()

    def __str__(self) -> str:
        return f"Slice({self.dim}, {self.parent})"


class MatrixParent(Distributed):
    """The layout of a matrix product's result, from which those of its operands follow."""

    @abstractmethod
    def operand(self, index: int, k_width: int, shape: Shape) -> Linear: ...


def operand_dims(index: int, rank: int) -> tuple[int, int]:
    """The K dimension of operand 0 or 1, and its other matrix dimension."""
    return (rank - 1, rank - 2) if index == 0 else (rank - 2, rank - 1)


def operand_cga(cga: Bases, k_dim: int) -> Bases:
    """Every CTA holds the whole of K."""
    return tuple(replaced(basis, k_dim, 0) for basis in cga)


@dataclass(frozen=True)
class DotOperand(Distributed, tag="dot-operand"):
    constructor = "DotOperandLayout"

    operand: int
    parent: Distributed
    k_width: int

    def __post_init__(self) -> None:
        require(self.operand in (0, 1), "operand", self.operand, "it must be 0 or 1")
        if isinstance(self.parent, Blocked):
            require(self.parent.rank >= 2, "parent", self.parent, "it must have at least 2 dimensions")
            require(self.k_width == 0, "k_width", self.k_width, "it must be 0 under a blocked parent")
        else:
            require(isinstance(self.parent, MatrixParent), "parent", self.parent, "it must be blocked or a matrix's")
            check_power_of_two("k_width", self.k_width, 64)

    @property
    def rank(self) -> int:
        return self.parent.rank

    def linear(self, shape: Shape) -> Linear:
        if isinstance(self.parent, MatrixParent):
            return self.parent.operand(self.operand, self.k_width, shape)
        # For a product by scalar FMAs each thread holds the whole of K.
        assert isinstance(self.parent, Blocked)
        k_dim, _ = operand_dims(self.operand, self.rank)
        sizes = replaced(self.parent.size_per_thread, k_dim, shape[k_dim])
        return replace(self.parent, size_per_thread=sizes, cga=operand_cga(self.parent.cga, k_dim)).linear(shape)

    def __str__(self) -> str:
        return f"DotOperand({self.operand}, {self.parent}, {self.k_width})"
