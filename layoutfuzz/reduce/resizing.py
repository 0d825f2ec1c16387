"""The layout most like a given one, for another shape, fewer warps or fewer CTAs."""

from dataclasses import replace
from enum import Enum, auto
from typing import Any

from layoutfuzz.errors import Invalid
from layoutfuzz.layouts import (
    Bases,
    Blocked,
    Distributed,
    Layout,
    Linear,
    Padded,
    Partitioned,
    Shape,
    Shared,
    SharedLinear,
)
from layoutfuzz.layouts.bases import (
    clip,
    dimension,
    flatten,
    identity,
    log2,
    replaced,
    row_major,
    split_over_ctas,
)


class Resize(Enum):
    LOOSE = auto()  # the layout stays as it is, and repeats what it overhangs
    TIGHT = auto()  # threads move to elements that are left, so that nothing new repeats
    RAW = auto()  # likewise, giving up a named layout for its bases


def resized(layout: Layout, old: Shape, new: Shape, how: Resize) -> Layout:
    if len(new) != layout.rank:
        raise Invalid("has another rank")
    if old == new:
        return layout
    if isinstance(layout, Partitioned):
        return replace(layout, inner=resized(layout.inner, layout.piece(old), layout.piece(new), how))  # type: ignore[arg-type]
    if isinstance(layout, Padded | SharedLinear):
        offset = _resized_offsets(layout.offset, layout.block, old, new)
        block = _resized_block(layout.block, old, new)
        return replace(layout, offset=offset, block=block, **({"shape": new} if isinstance(layout, Padded) else {}))  # type: ignore[arg-type]
    if isinstance(layout, Blocked) and how is not Resize.LOOSE:
        return _tightened(layout, old, new)
    if isinstance(layout, Distributed) and (how is Resize.RAW or "Linear" in layout.source()):
        return _resized_linear(layout.linear(old), new, how)
    return layout


def _resized_block(block: Bases, old: Shape, new: Shape) -> Bases:
    return tuple(tuple(step * now // was for step, was, now in zip(basis, old, new, strict=True)) for basis in block)


def _resized_offsets(offset: Bases, block: Bases, old: Shape, new: Shape) -> Bases:
    part = tuple(size >> sum(bool(basis[dim]) for basis in block) or 1 for dim, size in enumerate(new))
    kept: list[tuple[int, ...]] = []
    for basis in (*clip(offset, part), *identity(part, row_major(len(new)))):
        if dimension(flatten(each, new) for each in (*kept, basis)) > len(kept):
            kept.append(basis)
    return tuple(kept)


def _resized_linear(linear: Linear, shape: Shape, how: Resize) -> Linear:
    block = _resized_block(linear.block, linear.shape, shape)
    part = tuple(size >> sum(bool(basis[dim]) for basis in block) for dim, size in enumerate(shape))
    register = [
        new for old, new in zip(linear.register, clip(linear.register, part), strict=True) if any(new) or not any(old)
    ]
    before = (*linear.lane, *linear.warp)
    threads = list(clip(before, part))
    added = [basis for basis in identity(part, row_major(linear.rank)) if basis not in (*register, *threads)]
    for index, basis in enumerate(threads):
        if how is not Resize.LOOSE and not any(basis):
            movable = [each for each in register if any(each)]
            if added:
                threads[index] = added.pop(0)
            elif movable and any(before[index]):
                threads[index] = movable[-1]
                register.remove(movable[-1])
    lanes = len(linear.lane)
    return Linear((*register, *added), tuple(threads[:lanes]), tuple(threads[lanes:]), block, shape)


def tile_of(layout: Blocked) -> Shape:
    counts = zip(layout.size_per_thread, layout.threads_per_warp, layout.warps_per_cta, strict=True)
    return tuple(registers * lanes * warps for registers, lanes, warps in counts)


def _tightened(layout: Blocked, old: Shape, new: Shape) -> Blocked:
    part, _ = split_over_ctas(new, layout.cga)
    for dim in range(layout.rank):
        for _ in range(log2(old[dim] // new[dim] or 1)):
            if tile_of(layout)[dim] <= part[dim]:
                break
            if layout.size_per_thread[dim] > 1:
                layout = scaled(layout, "size_per_thread", dim, 0.5)
                continue
            key = "threads_per_warp" if layout.threads_per_warp[dim] > 1 else "warps_per_cta"
            for other in (each for each in layout.order if each != dim):
                if tile_of(layout)[other] >= part[other] and layout.size_per_thread[other] > 1:
                    layout = scaled(layout, "size_per_thread", other, 0.5)
                if tile_of(layout)[other] < part[other]:
                    layout = scaled(scaled(layout, key, dim, 0.5), key, other, 2)
                    break
    return layout


def scaled(layout: Any, key: str, dim: int, factor: float) -> Any:
    sizes = getattr(layout, key)
    return replace(layout, **{key: replaced(sizes, dim, int(sizes[dim] * factor))})


def with_half_the_warps(layout: Any, choice: int) -> Any:
    """`choice` picks which warps go. Registers take over what they held."""
    if isinstance(layout, Linear):
        index = -1 - choice % len(layout.warp)
        warp = list(layout.warp)
        return replace(layout, register=(*layout.register, *filter(any, [warp.pop(index)])), warp=tuple(warp))
    if hasattr(layout, "parent"):
        return replace(layout, parent=with_half_the_warps(layout.parent, choice))
    if isinstance(layout, Shared):
        return layout
    dims = [dim for dim, count in enumerate(layout.warps_per_cta) if count > 1]
    return scaled(layout, "warps_per_cta", dims[choice % len(dims)], 0.5)


def with_half_the_ctas(layout: Any, index: int) -> Any:
    """Drops one bit of the CTA's number."""
    if hasattr(layout, "parent"):
        return replace(layout, parent=with_half_the_ctas(layout.parent, index))
    key = "cga" if hasattr(layout, "cga") else "block"
    bases = list(getattr(layout, key))
    gone = bases.pop(index)
    if key == "cga":
        cga = tuple(
            tuple(step // 2 if step > lost > 0 else step for step, lost in zip(basis, gone, strict=True))
            for basis in bases
        )
        return replace(layout, cga=cga)
    heir = "register" if isinstance(layout, Linear) else "offset"
    return replace(layout, block=tuple(bases), **{heir: (*getattr(layout, heir), *filter(any, [gone]))})
