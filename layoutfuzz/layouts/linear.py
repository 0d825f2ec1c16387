"""Distributed layouts, and the linear form that gives each its meaning."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from math import prod
from typing import Self

from layoutfuzz.errors import require
from layoutfuzz.layouts.base import LEVELS, Form, Layout, Resize, source_of
from layoutfuzz.layouts.bases import (
    Bases,
    Basis,
    Shape,
    check_bases,
    check_sizes,
    clip,
    dimension,
    flatten,
    identity,
    inversions,
    log2,
    replaced,
    resized_block,
    row_major,
    split_over_ctas,
    unflatten,
    unit,
    without,
)


class Distributed(Layout):
    """Spreads a tensor over registers, lanes, warps and CTAs."""

    @abstractmethod
    def linear(self, shape: Shape) -> "Linear":
        """Which element of a tensor of `shape` each register holds."""

    @property
    def fixed_register_order(self) -> bool:
        """Whether every release numbers a thread's registers as `linear` does."""
        return True

    def resized(self, old: Shape, new: Shape, how: Resize) -> Layout:
        by_bases = how is Resize.RAW or self.root.form is Form.BASES
        return self.linear(old).resized(old, new, how) if by_bases else self

    def without_dimension(self, shape: Shape, dim: int, heir: int) -> Layout:
        return self.linear(shape).mapped(lambda basis: without(basis, dim), without(shape, dim))

    def unrepeated(self, shape: Shape) -> Iterator[Shape]:
        """Larger shapes, at which no two threads need hold the same element."""
        copies = 1 << self.linear(shape).flat("lane", "warp").count(0)
        return (replaced(shape, dim, size * copies) for dim, size in enumerate(shape))


@dataclass(frozen=True)
class Linear(Distributed, tag="linear"):
    """Any distributed layout, as its bases."""

    constructor = "DistributedLinearLayout"
    form = Form.BASES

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

    @property
    def disorder(self) -> int:
        return inversions((*self.lane, *self.warp, *self.register))

    def resized(self, old: Shape, new: Shape, how: Resize) -> Layout:
        own = self.linear(old)
        block = resized_block(own.block, old, new)
        part = tuple(size >> sum(bool(basis[dim]) for basis in block) for dim, size in enumerate(new))
        clipped = zip(own.register, clip(own.register, part), strict=True)
        register = [now for was, now in clipped if any(now) or not any(was)]
        before = (*own.lane, *own.warp)
        threads = list(clip(before, part))
        added = [basis for basis in identity(part, row_major(self.rank)) if basis not in (*register, *threads)]
        for index, basis in enumerate(threads):
            if how is not Resize.LOOSE and not any(basis):
                movable = [each for each in register if any(each)]
                if added:
                    threads[index] = added.pop(0)
                elif movable and any(before[index]):
                    threads[index] = movable[-1]
                    register.remove(movable[-1])
        lanes = len(own.lane)
        return Linear((*register, *added), tuple(threads[:lanes]), tuple(threads[lanes:]), block, new)

    def with_half_the_warps(self, choice: int) -> Self:
        warp = list(self.warp)
        gone = warp.pop(-1 - choice % len(warp))
        return replace(self, register=(*self.register, *filter(any, [gone])), warp=tuple(warp))

    def with_half_the_ctas(self, bit: int) -> Self:
        block = list(self.block)
        gone = block.pop(bit)
        return replace(self, register=(*self.register, *filter(any, [gone])), block=tuple(block))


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
