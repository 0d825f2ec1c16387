"""Passes that make one layout plainer, wherever it is used."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any

from layoutfuzz.case import Case
from layoutfuzz.layouts import (
    Bases,
    Blocked,
    Layout,
    Linear,
    Padded,
    Partitioned,
    Shape,
    Shared,
    SharedLinear,
    Swizzled,
)
from layoutfuzz.layouts.bases import cga_for, flatten, identity, log2, row_major, split_over_ctas
from layoutfuzz.program.types import ScalarType
from layoutfuzz.reduce.amd import simpler_amd
from layoutfuzz.reduce.edits import Candidate, rebuilt, substituted
from layoutfuzz.reduce.resizing import scaled
from layoutfuzz.reduce.sizes import with_layouts


def _uses(case: Case) -> Iterator[tuple[int, Any, Shape]]:
    for place, step in enumerate(case.all_steps):
        if layout := getattr(step, "layout", None):
            value = case.scope.types[step.defined[0]]
            assert not isinstance(value, ScalarType)
            yield place, layout, value.shape[-layout.rank :]


def _offer(case: Case, place: int, old: Layout, new: Layout) -> Iterator[Candidate]:
    yield partial(with_layouts, case, lambda layout: new if layout == old else layout)
    yield partial(rebuilt, case, substituted(case.steps, place, replace(case.all_steps[place], layout=new)))  # type: ignore[call-arg]


def _plain_orders(rank: int) -> Iterable[tuple[int, ...]]:
    return dict.fromkeys((row_major(rank), tuple(range(rank))))


def use_plain_shared_layouts(case: Case) -> Iterator[Candidate]:
    for place, layout, shape in _uses(case):
        if isinstance(layout, Shared) and (cga := cga_for(layout.bases(shape)[1], shape)) is not None:
            for order in _plain_orders(layout.rank):
                yield from _offer(case, place, layout, Swizzled(1, 1, 1, order, cga))


def use_blocked_layouts(case: Case) -> Iterator[Candidate]:
    for place, layout, shape in _uses(case):
        if not isinstance(layout, Shared) and (cga := cga_for(layout.linear(shape).block, shape)) is not None:
            for order in _plain_orders(layout.rank):
                for new in plain_blocked(case, shape, order, cga):
                    yield from _offer(case, place, layout, new)


def plain_blocked(case: Case, shape: Shape, order: tuple[int, ...], cga: Bases) -> Iterator[Blocked]:
    """Threads cover the dimensions in `order`: one element each, or a vector that is as long as there is room for."""
    part, _ = split_over_ctas(shape, cga)
    dims = [basis.index(max(basis)) for basis in identity(part, order)]
    lanes, warps = log2(case.scope.lanes), log2(case.num_warps)
    for registers in dict.fromkeys((0, max(min(1, len(dims)), len(dims) - lanes - warps))):
        slots = dims + [order[-1]] * (lanes + warps)
        levels = (slots[:registers], slots[registers:][:lanes], slots[registers + lanes :][:warps])
        sizes, threads, counts = (tuple(1 << level.count(dim) for dim in range(len(shape))) for level in levels)
        yield Blocked(sizes, threads, counts, order, cga)


def simplify_layouts(case: Case) -> Iterator[Candidate]:
    for place, layout, shape in _uses(case):
        variants = _simpler_shared(layout, shape) if isinstance(layout, Shared) else _simpler_distributed(layout, shape)
        for new in variants:
            yield from _offer(case, place, layout, new)


def _simpler_distributed(layout: Any, shape: Shape) -> Iterator[Layout]:
    linear = layout.linear(shape)
    if isinstance(layout, Blocked):
        for dim in range(layout.rank):
            if layout.size_per_thread[dim] > 1:
                yield scaled(layout, "size_per_thread", dim, 0.5)
            for key in ("threads_per_warp", "warps_per_cta"):
                for other in range(layout.rank):
                    if other != dim and getattr(layout, key)[dim] > 1:
                        yield scaled(scaled(layout, key, dim, 0.5), key, other, 2)
        yield replace(layout, order=row_major(layout.rank))
        return
    yield from simpler_amd(layout)
    for each in (linear, *_simpler_linear(linear)):
        yield from _as_blocked(each)
        yield each


def _simpler_linear(linear: Linear) -> Iterator[Linear]:
    yield linear.without_repeated_registers()
    lanes, threads = len(linear.lane), len(linear.lane) + len(linear.warp)
    slots = [*linear.lane, *linear.warp, *linear.register]

    def made(bases: list[tuple[int, ...]]) -> Linear:
        return replace(
            linear, lane=tuple(bases[:lanes]), warp=tuple(bases[lanes:threads]), register=tuple(bases[threads:])
        )

    def key(basis: tuple[int, ...]) -> tuple[bool, int]:
        return not any(basis), flatten(basis, linear.shape)

    # The bits of each dimension in order, in the slots that the dimension has; registers first or last.
    for start in (threads, 0):
        bases = list(slots)
        for dim in range(linear.rank):
            places = [index for index in (*range(start, len(slots)), *range(start)) if slots[index][dim]]
            for index, basis in zip(places, sorted(slots[index] for index in places), strict=True):
                bases[index] = basis
        yield made(bases)
    ordered = sorted(slots, key=key)
    yield made(ordered).without_repeated_registers()
    yield made([*sorted(slots[:lanes], key=key), *sorted(slots[lanes:threads], key=key), *slots[threads:]])
    for index, basis in enumerate(ordered):
        if slots[index] != basis:
            bases, other = list(slots), len(slots) - 1 - slots[::-1].index(basis)
            bases[index], bases[other] = bases[other], bases[index]
            yield made(bases).without_repeated_registers()
    if (zero := (0,) * linear.rank) in linear.register:
        register = list(linear.register)
        register.remove(zero)
        yield replace(linear, register=tuple(register))


def _as_blocked(linear: Linear) -> Iterator[Blocked]:
    """The blocked layout with these bases, if there is one: maintainers would rather read that."""
    if (cga := cga_for(linear.block, linear.shape)) is None:
        return

    def counts(bases: Bases, order: tuple[int, ...], overhung: int) -> Shape:
        return tuple(
            1 << sum(bool(basis[dim]) or (not any(basis) and dim == overhung) for basis in bases)
            for dim in range(len(order))
        )

    for order in permutations(row_major(linear.rank)):
        for own in range(len(linear.register) + 1):
            for overhung in order:
                levels = (linear.register[:own], linear.lane, linear.warp)
                sizes, lanes, warps = (counts(bases, order, overhung) for bases in levels)
                if (blocked := Blocked(sizes, lanes, warps, order, cga)).linear(linear.shape) == linear:
                    yield blocked
                    return


def _simpler_shared(layout: Shared, shape: Shape) -> Iterator[Layout]:
    offset, block = layout.bases(shape)
    if isinstance(layout, Swizzled):
        for key in ("max_phase", "per_phase", "vec"):
            yield replace(layout, **{key: max(1, getattr(layout, key) // 2)})
        return
    if isinstance(layout, Partitioned):
        piece = layout.piece(shape)
        for inner in (Swizzled(1, 1, 1, row_major(layout.rank)), *_simpler_shared(layout.inner, piece)):
            if isinstance(inner, Swizzled | Padded):
                yield replace(layout, inner=inner)
        if isinstance(layout.inner, Swizzled):
            yield replace(layout, partitions=2, groups=1)
        elif isinstance(layout.inner, Padded):
            yield Padded(layout.inner.intervals, offset, block, shape)
    if isinstance(layout, Padded):
        pairs = layout.intervals
        for index, (interval, padding) in enumerate(pairs):
            rest = pairs[:index] + pairs[index + 1 :]
            shorter = [] if interval // 2 in (0, *(pair[0] for pair in rest)) else [((interval // 2, padding),)]
            for kept in ((), ((interval, 1),), ((interval, max(1, padding // 2)),), *shorter):
                if rest + kept:
                    yield replace(layout, intervals=rest + kept)
    if not offset:
        return
    plain = layout if isinstance(layout, Padded) else SharedLinear(offset, block)
    yield SharedLinear(offset, block)
    for order in permutations(row_major(len(shape))):
        yield replace(plain, offset=tuple(basis for basis in identity(shape, order) if basis not in block))
    for index, basis in enumerate(offset):
        for other in offset:
            mixed = tuple(ours ^ theirs for ours, theirs in zip(basis, other, strict=True))
            if other != basis and flatten(mixed, shape).bit_count() < flatten(basis, shape).bit_count():
                yield replace(plain, offset=(*offset[:index], mixed, *offset[index + 1 :]))
    for start in range(1, len(offset) - 1):
        yield replace(plain, offset=(*offset[:start], *sorted(offset[start:], key=lambda each: flatten(each, shape))))
