"""Pictures of where a tensor's or a buffer's elements lie."""

from math import prod

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import require
from layoutfuzz.layouts import Bases, Blocked, Distributed, Layout, Linear, Shape, Shared, TensorMemory, Tiling
from layoutfuzz.layouts.base import LEVELS, source_of
from layoutfuzz.layouts.bases import MAX_ELEMENTS, check_sizes, extent, flatten
from layoutfuzz.program.types import BufferType, TensorType, TmemType
from layoutfuzz.report.pictures.picture import Picture
from layoutfuzz.targets import TARGETS

BANK_BYTES = 4
_WORDS = {"register": "register", "lane": "lane", "warp": "warp", "block": "CTA"}
_ROWS_PER_WARP = 32  # of tensor memory
_FEW_ELEMENTS = 256  # a larger tensor is seen through a window, and its bases say the rest
_MAX_MAPPED_BITS = 5  # a map has one character for each owner
Placed = TensorType | BufferType | TmemType


def banks_of(target: str | None) -> int:
    return TARGETS[target if target in TARGETS else "sm90"].banks


def natural_shape(layout: Layout) -> Shape | None:
    """The shape that a layout covers just once, if it has one."""
    if isinstance(layout, Blocked):
        counts = (
            layout.size_per_thread,
            layout.threads_per_warp,
            layout.warps_per_cta,
            extent(layout.cga, layout.rank),
        )
        return tuple(map(prod, zip(*counts, strict=True)))
    return layout.block if isinstance(layout, TensorMemory) else getattr(layout, "shape", None)


def placed(layout: Layout, shape: Shape, element: Element) -> Placed:
    """A whole tensor or buffer in `layout`."""
    check_sizes("shape", shape, layout.rank)
    require(prod(shape) <= MAX_ELEMENTS, "shape", shape, f"the limit is {MAX_ELEMENTS} elements")
    if isinstance(layout, Distributed):
        return TensorType(element, shape, layout)
    if isinstance(layout, Tiling):
        return TmemType(element, shape, layout, shape)
    assert isinstance(layout, Shared)
    offsets = layout.offsets(shape)
    return BufferType(
        element, shape, layout, offsets, tuple(int(offsets[basis]) for basis in layout.bases(shape)[1]), 0
    )


def picture_of(title: str, value: Placed, banks: int) -> Picture:
    if isinstance(value, TensorType):
        return _tensor(title, value.linear)
    return _buffer(title, value, banks) if isinstance(value, BufferType) else _tensor_memory(title, value)


def _places(bases: Bases, shape: Shape) -> Array:
    """For each element, the lowest number whose bits select it. The bases are single bits, or zero."""
    elements, places = np.arange(prod(shape)), np.zeros(prod(shape), np.int64)
    for bit, basis in enumerate(bases):
        places |= (elements & flatten(basis, shape) != 0) << bit
    return places


def _levels(linear: Linear) -> list[str]:
    return [level for level in reversed(LEVELS) if getattr(linear, level) or level in ("lane", "register")]


def holder_text(linear: Linear, element: int, copy: int = 0) -> str:
    holder = linear.holder(element, copy)
    return ", ".join(f"{_WORDS[level]} {holder[level]}" for level in _levels(linear))


def _tensor(title: str, linear: Linear) -> Picture:
    places = {level: _places(getattr(linear, level), linear.shape) for level in _levels(linear)}
    legend = [f"Each cell is the {':'.join(_WORDS[level] for level in places)} that holds the element."]
    copies = {level: 1 << linear.flat(level).count(0) for level in places if linear.repeats(level)}
    if copies:
        holders = " and ".join(f"{count} {_WORDS[level]}s" for level, count in copies.items())
        legend.append(f"{holders} hold each element; the lowest is shown.")
    tinted = next((level for level in ("warp", "block", "lane") if any(linear.flat(level))), "register")
    bases = (f"{_WORDS[level]} {source_of(getattr(linear, level))}" for level in LEVELS if getattr(linear, level))
    is_mapped = tinted in ("warp", "block") and len(getattr(linear, tinted)) <= _MAX_MAPPED_BITS
    return Picture(
        title,
        tuple(legend),
        linear.shape,
        lambda element: ":".join(str(place[element]) for place in places.values()),
        places[tinted],
        _WORDS[tinted] if is_mapped else "",
        notes=(f"Bases: {'; '.join(bases)}",) if prod(linear.shape) > _FEW_ELEMENTS else (),
    )


def _buffer(title: str, buffer: BufferType, banks: int) -> Picture:
    offsets = buffer.offsets.ravel()
    ctas = np.zeros_like(offsets)
    for bit, selected in enumerate(buffer.block):
        ctas |= (offsets & selected != 0) << bit
    # Each CTA's part starts at its own byte 0, so the bits that choose a CTA are no part of the address.
    for selected in sorted(filter(None, buffer.block), reverse=True):
        offsets = offsets // (2 * selected) * selected + offsets % selected
    addresses = buffer.layout.pad(offsets) * buffer.element.bytes
    bank, is_split = addresses // BANK_BYTES % banks, any(buffer.block)
    legend = [
        f"Each cell is the element's {'CTA:' * is_split}byte/bank in shared memory, from the start of the buffer, "
        f"with {banks} banks of {BANK_BYTES} bytes."
    ]
    if not buffer.layout.settled:
        legend.append("Triton's releases differ in where this layout puts elements.")
    return Picture(
        title,
        tuple(legend),
        buffer.shape,
        lambda element: f"{ctas[element]}:" * is_split + f"{addresses[element]}/{bank[element]}",
        # Neighbouring banks share a colour, so that a swizzle of 16-byte pieces shows as one.
        bank // 4 if addresses.max() >= banks * BANK_BYTES else bank,
    )


def _tensor_memory(title: str, memory: TmemType) -> Picture:
    shape, bits = memory.allocated, memory.element.bytes * 8
    rows, columns = (_places(bases, shape) for bases in memory.tiling.bases(shape))
    part = "" if memory.shape == shape else " This is one whole stage, as allocated."
    return Picture(
        title,
        (f"Each cell is the element's row:column in tensor memory, whose columns have 32 bits.{part}",),
        shape,
        lambda element: f"{rows[element]}:{columns[element] * bits // 32}",
        rows // _ROWS_PER_WARP,
        "warp",
    )
