"""The shared layout that keeps pieces of a buffer in different partitions of gfx1250's shared memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from layoutfuzz.elements import Array
from layoutfuzz.errors import require
from layoutfuzz.layouts.base import Layout, Resize
from layoutfuzz.layouts.bases import Bases, Shape, check_power_of_two, log2, replaced, row_major, unit
from layoutfuzz.layouts.padded import Padded
from layoutfuzz.layouts.shared import Shared, Swizzled
from layoutfuzz.layouts.simpler import simpler_forms


@dataclass(frozen=True)
class Partitioned(Shared, tag="partitioned"):
    """`dim` is cut into pieces, which the partitions take in turn until each has `groups`. Each is laid out alike."""

    constructor = "amd.gfx1250.PartitionedSharedLayout"
    backend = "hip"

    partitions: int
    groups: int
    dim: int
    inner: Shared

    def __post_init__(self) -> None:
        check_power_of_two("partitions", self.partitions, 4)
        check_power_of_two("groups", self.groups)
        require(isinstance(self.inner, Swizzled | Padded), "inner", self.inner.tag, "it must be swizzled or padded")
        require(0 <= self.dim < self.rank, "dim", self.dim, f"there are {self.rank} dimensions")

    @property
    def rank(self) -> int:
        return self.inner.rank

    @property
    def settled(self) -> bool:
        """The allocator decides where each partition lies."""
        return False

    def piece(self, shape: Shape) -> Shape:
        pieces = self.partitions * self.groups
        require(shape[self.dim] >= pieces, "dim", self.dim, f"it must be at least {pieces} long")
        return replaced(shape, self.dim, shape[self.dim] // pieces)

    def bases(self, shape: Shape) -> tuple[Bases, Bases]:
        """As if the partitions followed one another."""
        piece = self.piece(shape)
        offset, block = self.inner.bases(piece)
        require(not block, "inner", self.inner, "it must be for one CTA")
        steps = [
            unit(self.rank, self.dim, piece[self.dim] << bit) for bit in range(log2(self.partitions * self.groups))
        ]
        return (*offset, *steps[log2(self.partitions) :], *steps[: log2(self.partitions)]), ()

    def pad(self, offsets: Array) -> Array:
        return self.inner.pad(offsets)

    def traits(self) -> Iterable[str]:
        return "partitions", *self.inner.traits()

    def simpler(self, shape: Shape) -> Iterator[Layout]:
        for inner in (Swizzled(1, 1, 1, row_major(self.rank)), *simpler_forms(self.inner, self.piece(shape))):
            if isinstance(inner, Swizzled | Padded):
                yield replace(self, inner=inner)
        if isinstance(self.inner, Padded):
            yield self.inner.with_bases(*self.bases(shape), shape)
        else:
            yield replace(self, partitions=2, groups=1)

    def resized(self, old: Shape, new: Shape, how: Resize) -> Layout:
        return replace(self, inner=self.inner.resized(self.piece(old), self.piece(new), how))  # type: ignore[arg-type]
