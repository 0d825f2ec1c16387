"""Plainer forms of AMD's matrix layouts, which keep their names: a maintainer would rather read those than bases."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

from layoutfuzz.layouts import AMDMFMA, AMDWMMA, Distributed, DotOperand, Slice
from layoutfuzz.layouts.amd import WMMA_DEPTHS
from layoutfuzz.reduce.resizing import scaled

_PLAINEST_TILE = (16, 16, 16)


def simpler_amd(layout: Distributed) -> Iterator[Distributed]:
    """Nothing, unless `layout` is an MFMA or WMMA layout or derives from one."""
    if isinstance(layout, Slice | DotOperand):
        yield from (replace(layout, parent=parent) for parent in simpler_amd(layout.parent))
    if isinstance(layout, DotOperand) and isinstance(layout.parent, AMDMFMA) and layout.k_width > 1:
        yield replace(layout, k_width=layout.k_width // 2)
    if isinstance(layout, AMDMFMA | AMDWMMA):
        yield from (each for each in _simpler_parent(layout) if each != layout)


def _simpler_parent(layout: AMDMFMA | AMDWMMA) -> Iterator[Distributed]:
    yield replace(layout, tiles_per_warp=(1, 1))
    yield from (scaled(layout, "tiles_per_warp", dim, 0.5) for dim in (0, 1) if layout.tiles_per_warp[dim] > 1)
    if isinstance(layout, AMDMFMA):
        yield replace(layout, element_bits=32)
        yield replace(layout, instr_shape=_PLAINEST_TILE)
    else:
        yield replace(layout, instr_shape=(*layout.instr_shape[:2], WMMA_DEPTHS[layout.version][0]))
    if layout.instr_shape[0] != 64:
        yield replace(layout, transposed=False)
    for dim, other in permutations(range(layout.rank), 2):
        if layout.warps_per_cta[dim] > 1:
            yield scaled(scaled(layout, "warps_per_cta", dim, 0.5), "warps_per_cta", other, 2)
