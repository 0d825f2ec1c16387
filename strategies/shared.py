"""Shared layouts for a given shape and element type."""

from dataclasses import dataclass, replace
from operator import xor

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Bases, Linear, NVMMAShared, Padded, Partitioned, Shape, Shared, SharedLinear, Swizzled
from layoutfuzz.layouts.bases import cga_for, identity, log2, replaced
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.shapes import draw_order
from layoutfuzz.targets import Target

MAX_GROWTH = 3  # padding makes a buffer at most this many times as large


@dataclass(frozen=True)
class Shelf:
    """What a shared layout must fit."""

    target: Target
    element: Element
    shape: Shape
    block: Bases = ()
    near: Linear | None = None  # a tensor that will be stored here
    padding: bool = True  # off for a new layout over bytes already written, which must be settled too


def draw_shared(choose: Chooser, shelf: Shelf) -> Shared:
    named = cga_for(shelf.block, shelf.shape) is not None
    offsets = len(identity(shelf.shape, range(len(shelf.shape)))) > sum(map(any, shelf.block))
    # PaddedSharedEncodingAttr::verify in 3.6 takes no zero basis, and later releases only a named split.
    paddable = named and all(map(any, shelf.block))
    families = {
        _draw_swizzled: 27 * named,
        _draw_padded: 22 * (offsets and paddable and shelf.padding),
        _draw_linear: 27 * offsets,
        _draw_nvmma: min(sum(_nvmma_options(shelf).values()), 130),
    }
    return choose.weighted(families)(choose, shelf)


def draw_partitioned(choose: Chooser, shelf: Shelf) -> Shared:
    """Or any other layout, for a buffer too small to cut."""
    if not (dims := [dim for dim, size in enumerate(shelf.shape) if size >= 4]):
        return draw_shared(choose, shelf)
    dim = choose.one_of(dims)
    pieces = choose.power_of_two(2, min(8, shelf.shape[dim] // 2))
    partitions = min(pieces, choose.weighted({2: 4, 4: 1}))
    piece = replace(shelf, shape=replaced(shelf.shape, dim, shelf.shape[dim] // pieces))
    return Partitioned(
        partitions, pieces // partitions, dim, choose.one_of((_draw_swizzled, _draw_padded))(choose, piece)
    )


def _draw_swizzled(choose: Chooser, shelf: Shelf) -> Swizzled:
    vec, per_phase, max_phase = choose.power_of_two(1, 16), choose.power_of_two(1, 4), choose.power_of_two(1, 16)
    order = draw_order(choose, len(shelf.shape))
    return Swizzled(vec, per_phase, max_phase, order, cga_for(shelf.block, shelf.shape) or ())


def _nvmma_options(shelf: Shelf) -> dict[NVMMAShared, int]:
    """With their weights. Few shapes hold a swizzle pattern, so those that do mostly get one."""
    rank, cga = len(shelf.shape), cga_for(shelf.block, shelf.shape)
    # NVMMASharedEncodingAttr needs a matrix, of a type with a bit width.
    if shelf.target.backend != "cuda" or cga is None or rank == 1 or shelf.element is Element.POINTER:
        return {}
    options = {
        NVMMAShared(width, shelf.element.bits, rank, transposed, cga): weight
        for width, weight in {0: 7, 32: 45, 64: 110, 128: 300}.items()
        for transposed in (False, True)
    }
    return {each: options[each] for each in options if each.fits(shelf.shape) and (each.settled or shelf.padding)}


def _draw_nvmma(choose: Chooser, shelf: Shelf) -> NVMMAShared:
    return choose.weighted(_nvmma_options(shelf))


def _draw_padded(choose: Chooser, shelf: Shelf) -> Padded:
    offset = _draw_permutation(choose, shelf)
    count = choose.weighted({1: 6, 2: 3, 3: 1})
    intervals = sorted(choose.shuffled(1 << bit for bit in range(min(len(offset) + 1, 10)))[:count])
    # Each padding adds at most half of what the one before may, which keeps them within MAX_GROWTH.
    pairs = [(each, choose.power_of_two(1, min(32, each >> index))) for index, each in enumerate(intervals)]
    return Padded(choose.shuffled(pairs), offset, shelf.block, shelf.shape)


def _draw_linear(choose: Chooser, shelf: Shelf) -> SharedLinear:
    offset = list(_draw_permutation(choose, shelf))
    # Adding one basis to another keeps the layout one-to-one. The lowest are mostly spared, to keep vectors.
    spared = choose.between(0, min(len(offset) - 1, 4))
    for _ in range(choose.weighted({0: 2, 1: 2, 3: 4, 8: 2}) if len(offset) - spared > 1 else 0):
        changed = choose.between(spared, len(offset) - 1)
        added = choose.one_of([index for index in range(spared, len(offset)) if index != changed])
        offset[changed] = tuple(map(xor, offset[changed], offset[added]))
    return SharedLinear(tuple(offset), shelf.block)


def _draw_permutation(choose: Chooser, shelf: Shelf) -> Bases:
    """An order for the bits of one CTA's part: by dimension, at random, or the one that suits `shelf.near`."""
    bases = [basis for basis in identity(shelf.shape, draw_order(choose, len(shelf.shape))) if basis not in shelf.block]
    # ldmatrix and stmatrix want each lane to hold elements of its own.
    fragment = shelf.near is not None and not shelf.near.repeats("lane")
    halves = fragment and shelf.element.bytes == 2  # only those can be transposed on every target
    style = choose.weighted(
        {"dimensions": 8, "random": 3, "vector": 3, "matrix": 12 * fragment, "transposed": 9 * halves}
    )
    if style == "dimensions":
        return tuple(bases)
    first: Bases = ()
    if near := shelf.near:
        register = tuple(filter(any, near.register))
        # A row of ldmatrix is one word from each of 4 lanes; transposed, it is an element from each of 8.
        word = register[: max(0, log2(4 // min(4, shelf.element.bytes)))]
        first = {"vector": register, "matrix": word + near.lane[:2], "transposed": near.lane[2:5]}.get(style, ())
    first = tuple(basis for basis in first if basis in bases)
    return first + choose.shuffled(basis for basis in bases if basis not in first)
