"""The layouts that follow from another: slices, and the operands of matrix products."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from layoutfuzz.errors import require
from layoutfuzz.layouts.base import Form, Layout
from layoutfuzz.layouts.bases import (
    Bases,
    Shape,
    check_power_of_two,
    inserted,
    replaced,
    without,
)
from layoutfuzz.layouts.blocked import Blocked
from layoutfuzz.layouts.linear import Distributed, Linear


class Derived(Distributed):
    """Follows from a `parent`."""

    parent: Distributed

    @property
    def root(self) -> Layout:
        return self.parent.root

    @property
    def fixed_register_order(self) -> bool:
        return self.parent.fixed_register_order

    def _under(self, parent: Layout) -> Self:
        return replace(self, parent=parent)  # type: ignore[call-arg]

    def simpler(self, shape: Shape) -> Iterator[Layout]:
        # Under any other parent its own bases are as easy to read.
        if self.root.form is Form.NAMED:
            yield from map(self._under, self.parent.simpler(shape))

    def with_half_the_warps(self, choice: int) -> Self:
        return self._under(self.parent.with_half_the_warps(choice))

    def with_half_the_ctas(self, bit: int) -> Self:
        return self._under(self.parent.with_half_the_ctas(bit))


@dataclass(frozen=True)
class Slice(Derived, tag="slice"):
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

    takes_any_k_width: ClassVar[bool] = False

    @abstractmethod
    def operand(self, index: int, k_width: int, shape: Shape) -> Linear: ...


def operand_dims(index: int, rank: int) -> tuple[int, int]:
    """The K dimension of operand 0 or 1, and its other matrix dimension."""
    return (rank - 1, rank - 2) if index == 0 else (rank - 2, rank - 1)


def operand_cga(cga: Bases, k_dim: int) -> Bases:
    """Every CTA holds the whole of K."""
    return tuple(replaced(basis, k_dim, 0) for basis in cga)


@dataclass(frozen=True)
class DotOperand(Derived, tag="dot-operand"):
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

    def simpler(self, shape: Shape) -> Iterator[Layout]:
        yield from super().simpler(shape)
        if isinstance(self.parent, MatrixParent) and self.parent.takes_any_k_width and self.k_width > 1:
            yield replace(self, k_width=self.k_width // 2)
