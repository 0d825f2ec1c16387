"""Blackwell's tensor memory: 128 rows of 32-bit columns, of which each warp reaches 32 rows."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

from layoutfuzz.errors import require
from layoutfuzz.layouts.base import Layout, gluon_language
from layoutfuzz.layouts.bases import Bases, Shape, check_sizes, clip, identity, log2
from layoutfuzz.layouts.linear import Linear

TENSOR_COLUMNS = 512
_ZERO = (0, 0)


class Cells(NamedTuple):
    """The element that each bit of a place in tensor memory selects."""

    rows: Bases  # the last two are those of the warps
    packed: Bases  # within one register
    words: Bases
    adjacent: int  # how many of the first `words` have no gap between them, as a slice can leave


class Atom(NamedTuple):
    """One shape of `tcgen05.ld` and `tcgen05.st`."""

    registers: Bases
    lanes: Bases


class Tiling(Layout):
    """Places a matrix in tensor memory."""

    backend = "cuda"

    @property
    def rank(self) -> int:
        return 2

    @abstractmethod
    def bases(self, shape: Shape) -> tuple[Bases, Bases]:
        """Those of the row, and those of the column in elements."""

    def columns(self, shape: Shape, bits: int) -> int:
        return max(1, (bits << len(self.bases(shape)[1])) // 32)

    def cells(self, allocated: Shape, shape: Shape, bits: int) -> Cells:
        """For the part of `shape` of what was allocated."""
        rows, columns = self.bases(allocated)
        kept, packed = clip(filter(any, columns), shape), log2(32 // bits)
        used = tuple(filter(any, kept))
        return Cells(clip(rows, shape), used[:packed], used[packed:], (*kept, _ZERO).index(_ZERO) - packed)


def atoms(cells: Cells) -> list[Atom]:
    """Each way in which the lanes of a warp can share its rows and columns."""
    rows, words = cells.rows, cells.words
    found = [Atom((), rows[:5])] if any(rows[4]) or not words else []
    found += [Atom((), (*rows[:4], second_half)) for second_half in words]
    found += [Atom((), (rows[3], words[0], *rows[:3]))] if cells.adjacent >= 1 else []
    found += [Atom((rows[3],), (*words[:2], *rows[:3]))] if cells.adjacent >= 2 else []
    found += [Atom((words[0], rows[3]), (*words[1:3], *rows[:3]))] if cells.adjacent >= 3 else []
    return found


def reaches(cells: Cells, linear: Linear) -> bool:
    """Whether some instruction can move a tensor in this layout to or from those cells."""
    in_place = linear.warp[:2] == cells.rows[5:] and linear.register[: len(cells.packed)] == cells.packed
    return in_place and any(
        atom.lanes == linear.lane and set(atom.registers) <= set(linear.register) for atom in atoms(cells)
    )


@dataclass(frozen=True)
class TensorMemory(Tiling, tag="tensor-memory"):
    """Blocks of 128 or 64 rows. With a `col_stride` of 2, each 16-bit element has a column to itself."""

    constructor = "nvidia.blackwell.TensorMemoryLayout"

    block: Shape
    col_stride: int = 1

    def __post_init__(self) -> None:
        check_sizes("block", self.block, 2)
        fits = self.block[0] in (64, 128) and self.block[1] <= 256
        require(fits, "block", self.block, "it must have 64 or 128 rows, and at most 256 columns")
        require(self.col_stride in (1, 2), "col_stride", self.col_stride, "it must be 1 or 2")

    # Gluon hashes the block, so it must stay a tuple.

    def source(self) -> str:
        return f"gl.{self.constructor}({self.block}, {self.col_stride})"

    def to_gluon(self) -> Any:
        return gluon_language().nvidia.blackwell.TensorMemoryLayout(self.block, self.col_stride)

    def __str__(self) -> str:
        return f"TensorMemory({list(self.block)}, {self.col_stride})"

    def bases(self, shape: Shape) -> tuple[Bases, Bases]:
        fits = all(size >= side for size, side in zip(shape, self.block, strict=True))
        require(fits, "block", self.block, f"it must not be larger than {list(shape)}")
        own = identity(self.block, (0, 1))
        rows, columns = own[: log2(self.block[0])], own[log2(self.block[0]) :]
        blocks = tuple(basis for basis in identity(shape, (0, 1)) if basis not in own)
        if self.block[0] == 64:
            # Each warp has 16 rows of a block, and the next block fills its other 16.
            rows, blocks = (*rows[:4], (*blocks, _ZERO)[0], *rows[4:]), blocks[1:]
        return rows, (*[_ZERO] * log2(self.col_stride), *columns, *blocks)


@dataclass(frozen=True)
class TensorScales(Tiling, tag="tensor-scales"):
    """The scale factors of a product, a byte each: every warp has a copy of them all."""

    constructor = "nvidia.blackwell.TensorMemoryScalesLayout"

    def arguments(self) -> tuple[Any, ...]:
        return ()

    def __str__(self) -> str:
        return "TensorScales()"

    def bases(self, shape: Shape) -> tuple[Bases, Bases]:
        require(shape[0] >= 64 and shape[1] >= 4, "shape", shape, "scales need at least 64 rows and 4 columns")
        down, across = identity((shape[0], 1), (0,)), identity((1, shape[1]), (1,))
        return (*down[:5], _ZERO, _ZERO), (*across[:2], *down[5:], *across[2:])
