"""Copies that are in flight together, and while scratch memory is in use."""

from dataclasses import replace

import numpy as np

from layoutfuzz.layouts import Blocked, Padded, Shared, Swizzled
from layoutfuzz.layouts.bases import cga_for, identity, log2, row_major
from layoutfuzz.ops import Allocate, AsyncCopy, AsyncStore, AsyncWait, DirectLoad
from layoutfuzz.ops.async_copy import MIN_COPY_BYTES, copies_whole_words
from layoutfuzz.ops.async_store import MIN_STORE_BYTES
from layoutfuzz.ops.shared import buffer_type
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.distributed import draw_blocked
from layoutfuzz.strategies.moves.convert import add_convert
from layoutfuzz.strategies.moves.shared import load_from, most_buffer_bits
from layoutfuzz.strategies.shapes import split_bits
from layoutfuzz.strategies.shared import Shelf, draw_shared

_MAX_COPY_BYTES = 16


def add_async_copy(builder: Builder) -> None:
    if builder.target.has_async_store and builder.scope.num_ctas > 1 and builder.choose.chance(40):
        _add_store(builder)
        return
    start = _start_direct_load if builder.target.is_amd else _start_copy
    buffers = [start(builder) for _ in range(builder.choose.weighted({1: 5, 2: 3, 3: 1}))]
    if builder.choose.chance(30):
        add_convert(builder)
    for name in buffers:
        builder.add(AsyncWait(name))
        builder.roots[name] = name
        load_from(builder, name)


def _add_store(builder: Builder) -> None:
    source = builder.tensor(lambda each: each.bytes >= MIN_STORE_BYTES, most_buffer_bits(builder))
    tensor, name = builder.scope.tensor(source), builder.name("s")
    shelf = Shelf(builder.target, tensor.element, tensor.shape, tensor.linear.block, tensor.linear)
    shared = draw_shared(builder.choose, shelf)
    builder.shared_left -= int(shared.pad(np.array(tensor.size))) * tensor.element.bytes
    builder.add(Allocate(name, tensor.element, tensor.shape, shared))
    builder.add(AsyncStore(name, source))
    builder.roots[name] = name
    load_from(builder, name)


def _start_copy(builder: Builder) -> str:
    choose, name = builder.choose, builder.name("s")
    shape = builder.shape(most_bits=most_buffer_bits(builder))
    room = builder.room(shape)
    row = shape[-1] >> sum(bool(basis[-1]) for basis in room.block)
    element = builder.element(lambda each: each.storage is each and each.bytes * row >= MIN_COPY_BYTES)
    narrow = element.bytes < MIN_COPY_BYTES
    layout = builder.layout(shape, room.block)
    if narrow or choose.chance(35):
        run = choose.power_of_two(max(1, MIN_COPY_BYTES // element.bytes), min(row, _MAX_COPY_BYTES // element.bytes))
        plain = draw_blocked(choose, room)
        layout = Blocked(
            (*[1] * (len(shape) - 1), run),
            plain.threads_per_warp,
            plain.warps_per_cta,
            row_major(len(shape)),
            plain.cga,
        )
    source, masked = builder.load(element, shape, layout), not narrow and choose.chance(40)
    tensor = builder.scope.tensor(source)
    shelf = Shelf(builder.target, element, shape, tensor.linear.block, tensor.linear, padding=choose.chance(20))
    shared: Shared = draw_shared(choose, shelf)
    # A layout that breaks up a thread's words gives way to a swizzle that keeps them.
    if not copies_whole_words(tensor, buffer_type(builder.scope, element, shape, shared), masked):
        swizzle = Swizzled(MIN_COPY_BYTES, choose.power_of_two(1, 4), choose.power_of_two(1, 8), row_major(len(shape)))
        shared = replace(swizzle, cga=cga_for(tensor.linear.block, shape) or ())
    builder.shared_left -= int(shared.pad(np.array(tensor.size))) * element.bytes
    builder.add(Allocate(name, element, shape, shared))
    builder.add(AsyncCopy(name, source, masked))
    return name


def _start_direct_load(builder: Builder) -> str:
    """canLoadDirectToLDS: each wave fills one run of shared memory, lane after lane."""
    choose, name, size = builder.choose, builder.name("s"), builder.choose.one_of(builder.target.direct_load_bytes)
    element = builder.element(lambda each: each.storage is each and each.bytes <= size)
    run, lanes, warps = log2(size // element.bytes), log2(builder.target.lanes), log2(builder.scope.num_warps)
    bits = choose.between(run + lanes, max(run + lanes, min(run + lanes + 3, most_buffer_bits(builder) + 2)))
    row_bits = choose.between(run, bits)
    shape = (*split_bits(choose, bits - row_bits, choose.weighted({1: 4, 2: 1})), 1 << row_bits)
    order, wave = row_major(len(shape)), run + lanes
    # Gluon 3.6 takes only blocked layouts here. Padding may follow the lanes in any order, but a swizzle only by rows.
    is_padded, dims = choose.chance(40), [basis.index(max(basis)) for basis in identity(shape, order)[run:]]
    along_lanes = (choose.shuffled(dims) if is_padded else dims)[:lanes]
    threads = tuple(1 << along_lanes.count(dim) for dim in range(len(shape)))
    layout = Blocked((*[1] * (len(shape) - 1), 1 << run), threads, split_bits(choose, warps, len(shape)), order)
    shared: Shared
    if is_padded:
        first = (*layout.linear(shape).register[:run], *layout.linear(shape).lane)
        offset = (*first, *choose.shuffled(basis for basis in identity(shape, order) if basis not in first))
        shared = Padded(((choose.power_of_two(1, 4) << wave, choose.power_of_two(1, 4) << run),), offset, (), shape)
    else:
        vec = choose.power_of_two(1, 4) << run
        phases = choose.power_of_two(1, max(1, (1 << min(wave, row_bits)) // vec))
        shared = Swizzled(vec, choose.power_of_two(1, 4), phases, order)
    source = builder.load(element, shape, layout)
    builder.shared_left -= int(shared.pad(np.array(1 << bits))) * element.bytes
    builder.add(Allocate(name, element, shape, shared))
    builder.add(DirectLoad(name, source, not run and choose.chance(50), choose.chance(50)))
    return name
