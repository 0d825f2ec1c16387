"""Arithmetic on bases, and the rules that layouts have in common."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from math import prod

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.errors import require

Shape = tuple[int, ...]
Basis = tuple[int, ...]
Bases = tuple[Basis, ...]

MAX_RANK = 6  # a tensor's 4, and room for parents that are sliced
MAX_ELEMENTS = 1 << 16
MAX_BASES = 20


def log2(number: int) -> int:
    return number.bit_length() - 1


def is_power_of_two(number: int) -> bool:
    return number > 0 and number & (number - 1) == 0


def unit(rank: int, dim: int, step: int) -> Basis:
    return tuple(step if each == dim else 0 for each in range(rank))


def without(items: tuple[int, ...], dim: int) -> tuple[int, ...]:
    return items[:dim] + items[dim + 1 :]


def inserted(items: tuple[int, ...], dim: int, value: int) -> tuple[int, ...]:
    return (*items[:dim], value, *items[dim:])


def replaced(items: tuple[int, ...], dim: int, value: int) -> tuple[int, ...]:
    return (*items[:dim], value, *items[dim + 1 :])


def row_major(rank: int) -> tuple[int, ...]:
    return tuple(reversed(range(rank)))


def identity(shape: Shape, order: Iterable[int]) -> Bases:
    """One basis for each bit of `shape`, the first dimension of `order` varying fastest."""
    return tuple(unit(len(shape), dim, 1 << bit) for dim in order for bit in range(log2(shape[dim])))


def flatten(basis: Basis, shape: Shape) -> int:
    index = 0
    for coordinate, size in zip(basis, shape, strict=True):
        index = index * size + coordinate
    return index


def unflatten(index: int, shape: Shape) -> Basis:
    return tuple(index // prod(shape[dim + 1 :]) % size for dim, size in enumerate(shape))


def span(vectors: Iterable[int]) -> Array:
    """Entry `i` is the XOR of the vectors that the bits of `i` select."""
    result = np.zeros(1, np.int64)
    for vector in vectors:
        result = np.concatenate([result, result ^ vector])
    return result


def dimension(vectors: Iterable[int]) -> int:
    """How many of `vectors` are independent under XOR."""
    pivots: list[int] = []
    for vector in vectors:
        for pivot in pivots:
            vector = min(vector, vector ^ pivot)
        if vector:
            pivots.append(vector)
    return len(pivots)


def extent(bases: Sequence[Basis], rank: int) -> Shape:
    """The smallest shape that holds every basis."""
    return tuple(1 << max((basis[dim] for basis in bases), default=0).bit_length() for dim in range(rank))


def clip(bases: Iterable[Basis], shape: Shape) -> Bases:
    """Bases that reach past `shape` become zero: the tensor repeats there."""
    return tuple(tuple(step % size for step, size in zip(basis, shape, strict=True)) for basis in bases)


def split_over_ctas(shape: Shape, cga: Bases) -> tuple[Shape, Bases]:
    """The shape of one CTA's part, and the block bases in elements. `cga` counts in whole parts."""
    cga = clip(cga, shape)
    part = tuple(size // pieces for size, pieces in zip(shape, extent(cga, len(shape)), strict=True))
    return part, tuple(tuple(step * size for step, size in zip(basis, part, strict=True)) for basis in cga)


def cga_for(block: Bases, shape: Shape) -> Bases | None:
    """How a named layout says `block`. It cannot, unless the CTAs take the highest bits of their dimensions."""
    part = [size >> sum(bool(basis[dim]) for basis in block) for dim, size in enumerate(shape)]
    cga = tuple(tuple(step // size for step, size in zip(basis, part, strict=True)) for basis in block)
    tops = all(not step or step >= size for basis in block for step, size in zip(basis, part, strict=True))
    return cga if tops else None


def with_size(shape: Shape, size: int) -> Shape:
    """The shape most like this one that has `size` elements."""
    while prod(shape) > max(size, 1):
        shape = replaced(shape, shape.index(max(shape)), max(shape) // 2)
    return replaced(shape, 0, shape[0] * max(1, size // prod(shape)))


def resized_block(block: Bases, old: Shape, new: Shape) -> Bases:
    return tuple(tuple(step * now // was for step, was, now in zip(basis, old, new, strict=True)) for basis in block)


def order_without(order: tuple[int, ...], dim: int) -> tuple[int, ...]:
    return tuple(each - (each > dim) for each in order if each != dim)


def inversions(bases: Iterable[Basis]) -> int:
    """How many pairs are out of row-major order, in which zero bases come last."""
    keys = ((not any(basis), basis) for basis in bases)
    return sum(first > second for first, second in combinations(keys, 2))


def check_sizes(name: str, sizes: Shape, rank: int) -> None:
    require(1 <= len(sizes) <= MAX_RANK, name, sizes, f"it must have 1 to {MAX_RANK} entries")
    require(len(sizes) == rank, name, sizes, f"it must have {rank} entries")
    require(all(map(is_power_of_two, sizes)), name, sizes, "each entry must be a power of two")
    require(prod(sizes) <= 1 << MAX_BASES, name, sizes, f"its product may be at most {1 << MAX_BASES}")


def check_power_of_two(name: str, number: int, most: int = MAX_ELEMENTS) -> None:
    require(is_power_of_two(number) and number <= most, name, number, f"it must be a power of two, at most {most}")


def check_order(order: tuple[int, ...], rank: int) -> None:
    *rest, last = range(max(rank, 1))
    listed = f"each of {', '.join(map(str, rest))} and {last}" if rest else "0"
    require(sorted(order) == [*rest, last], "order", order, f"it must list {listed} once")


def check_bases(name: str, bases: Bases, shape: Shape) -> None:
    require(len(bases) <= MAX_BASES, name, f"{len(bases)} long", f"the limit is {MAX_BASES} bases")
    for basis in bases:
        fits = len(basis) == len(shape) and all(0 <= step < size for step, size in zip(basis, shape, strict=True))
        require(fits, name, bases, f"each basis must be a coordinate within {list(shape)}")


def check_cga(cga: Bases, rank: int) -> None:
    check_bases("cga", cga, (16,) * rank)
    pieces = extent(cga, rank)
    steps = sorted(flatten(basis, pieces) for basis in cga if any(basis))
    tiles = steps == [1 << bit for bit in range(log2(prod(pieces)))]
    require(tiles, "cga", cga, "its non-zero bases must count 1, 2, ... along each dimension")
