"""Histograms."""

from dataclasses import replace

from layoutfuzz.elements import Element
from layoutfuzz.layouts.bases import log2
from layoutfuzz.ops import Histogram
from layoutfuzz.program.data import Span
from layoutfuzz.strategies.builder import Builder
from layoutfuzz.strategies.distributed import draw_distributed

# The lowering ballots once for each bit of each bin of each register, so compile time soon grows.
_REGISTER_BITS = 3
_BINS = {2: 3, 1: 1, 4: 3, 8: 3, 16: 4, 32: 5, 64: 4, 128: 2, 256: 1, 512: 1}


def add_histogram(builder: Builder) -> None:
    choose = builder.choose
    element = builder.element(lambda each: each.is_integer) if choose.chance(20) else Element.I32
    bins = min(choose.weighted(_BINS), element.exact_range[1] + 1)
    register_bits = builder.register_bits - 2 if builder.large else _REGISTER_BITS
    shape = builder.shape(1, log2(builder.target.lanes * builder.scope.num_warps) + register_bits)
    layout = draw_distributed(choose, replace(builder.room(shape), register_bits=register_bits))
    source = builder.load(element, shape, layout, Span(0, bins - 1))
    builder.add_checked(Histogram(builder.name(), source, bins, builder.layout((bins,)), choose.chance(35)))
