"""The data and the buffers that products take."""

from math import prod

from layoutfuzz.elements import Element
from layoutfuzz.layouts import NVMMAShared, Shape
from layoutfuzz.layouts.bases import replaced
from layoutfuzz.ops import Allocate, IndexView, PermuteView, SharedStore, SliceView
from layoutfuzz.program.data import Span
from layoutfuzz.strategies.builder import Builder

# Small enough for a sum of 200 products to be exact in fp16.
FACTORS, START = Span(-3, 3), Span(-99, 99)


def operand_buffer(builder: Builder, element: Element, shape: Shape, k_dim: int, span: Span | None = FACTORS) -> str:
    """A buffer of `shape`: as allocated, a stage, a half of one twice the size, or the transpose of one."""
    choose, name = builder.choose, builder.name("s")
    contiguous = 1 - k_dim if element.bits == 16 and shape[1 - k_dim] >= 16 and choose.chance(40) else k_dim
    permuted, staged = choose.chance(30), choose.chance(20)
    doubled = None if permuted or staged or not choose.chance(30) else choose.below(2)
    stored = shape[::-1] if permuted else shape if doubled is None else replaced(shape, doubled, 2 * shape[doubled])
    swizzles = [width for width in (128, 64, 32) if width <= shape[contiguous] * element.bytes]
    layout = NVMMAShared(choose.one_of(swizzles), element.bits, 2, (contiguous == 0) != permuted)
    source = builder.load(element, stored, builder.layout(stored), span)
    builder.shared_left -= prod(stored) * element.bytes * (1 + staged)
    if staged:
        builder.add(Allocate(name, element, (2, *stored), layout))
        builder.add(IndexView(view := builder.name("v"), name, choose.below(2), choose.chance(40)))
        builder.add(SharedStore(name := view, source))
    else:
        builder.add(Allocate(name, element, stored, layout, source))
    if permuted:
        builder.add(PermuteView(view := builder.name("v"), name, (1, 0)))
        return view
    if doubled is not None:
        builder.add(
            SliceView(view := builder.name("v"), name, doubled, shape[doubled] * choose.below(2), shape[doubled])
        )
        return view
    return name
