"""The simpler forms that every layout has, because it has bases."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

from layoutfuzz.layouts.base import Form, Layout
from layoutfuzz.layouts.bases import Bases, Shape, cga_for, flatten, identity, row_major
from layoutfuzz.layouts.blocked import Blocked
from layoutfuzz.layouts.linear import Distributed, Linear
from layoutfuzz.layouts.shared import Shared, SharedLinear


def simpler_forms(layout: Layout, shape: Shape) -> Iterator[Layout]:
    """Its own come first, since they keep its name. A plain layout is never given up for bases."""
    yield from layout.simpler(shape)
    if layout.form is Form.PLAIN:
        return
    if isinstance(layout, Shared):
        yield from _simpler_offsets(layout, shape)
    elif isinstance(layout, Distributed):
        linear = layout.linear(shape)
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


def _simpler_offsets(layout: Shared, shape: Shape) -> Iterator[Shared]:
    offset, block = layout.bases(shape)
    if not offset:
        return
    yield SharedLinear(offset, block)
    for order in permutations(row_major(len(shape))):
        yield layout.with_bases(tuple(basis for basis in identity(shape, order) if basis not in block), block, shape)
    for index, basis in enumerate(offset):
        for other in offset:
            mixed = tuple(ours ^ theirs for ours, theirs in zip(basis, other, strict=True))
            if other != basis and flatten(mixed, shape).bit_count() < flatten(basis, shape).bit_count():
                yield layout.with_bases((*offset[:index], mixed, *offset[index + 1 :]), block, shape)
    for start in range(1, len(offset) - 1):
        yield layout.with_bases((*offset[:start], *sorted(offset[start:])), block, shape)
