"""Shapes, orders, and the ways that CTAs split a tensor."""

from layoutfuzz.layouts import Bases, Shape
from layoutfuzz.layouts.bases import log2, row_major, split_over_ctas, unit
from layoutfuzz.strategies.choices import Chooser

RANKS = {1: 28, 2: 55, 3: 12, 4: 5}
# By the log of the number of elements. Compile time follows size, and few bugs need much of it.
_SIZES = {0: 1, 1: 3, 2: 6, 3: 9, 4: 12, 5: 13, 6: 13, 7: 12, 8: 12, 9: 9, 10: 6, 11: 3, 12: 1}


def draw_shape(choose: Chooser, most_bits: int, rank: int | None = None, large: bool = False) -> Shape:
    if large:
        bits = max(0, most_bits - choose.below(3))
    else:
        bits = choose.weighted({size: weight for size, weight in _SIZES.items() if size <= max(most_bits, 0)})
    return split_bits(choose, bits, rank or choose.weighted(RANKS))


def split_bits(choose: Chooser, bits: int, rank: int) -> Shape:
    """`rank` powers of two whose product is `2**bits`: half the time lopsided, with dimensions of 1."""
    if rank > 1 and choose.chance(50):
        dims = [choose.below(rank) for _ in range(bits)]
        return tuple(1 << dims.count(dim) for dim in range(rank))
    cuts = [0, *sorted(choose.between(0, bits) for _ in range(rank - 1)), bits]
    return tuple(1 << (cuts[dim + 1] - cuts[dim]) for dim in range(rank))


def draw_order(choose: Chooser, rank: int) -> tuple[int, ...]:
    return choose.shuffled(row_major(rank))


def draw_block(choose: Chooser, shape: Shape, num_ctas: int, whole_axis: int | None = None) -> Bases:
    """Block bases, in elements. Each CTA bit either splits a dimension other than `whole_axis`, or repeats."""
    pieces, cga = [1] * len(shape), []
    for _ in range(log2(num_ctas)):
        dims = [dim for dim, size in enumerate(shape) if pieces[dim] < size and dim != whole_axis]
        if dims and choose.chance(70):
            dim = choose.one_of(dims)
            cga.append(unit(len(shape), dim, pieces[dim]))
            pieces[dim] *= 2
        else:
            cga.append((0,) * len(shape))
    return split_over_ctas(shape, choose.shuffled(cga))[1]
