"""The layouts of AMD's matrix instructions."""

from layoutfuzz.layouts import AMDMFMA, AMDWMMA, Bases, DotOperand, Shape
from layoutfuzz.layouts.amd import MFMA_LANES, WMMA_DEPTHS, WMMA_SIDE
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.shapes import split_bits
from layoutfuzz.targets import Target

# K moves no element of an MFMA layout, so each tile has one that is real.
_MFMA_SHAPES = {(16, 16, 16): 8, (32, 32, 8): 7, (4, 64, 64): 2, (64, 4, 64): 2}
_MFMA_K_WIDTHS = {4: 7, 8: 6, 1: 2, 2: 2, 16: 3, 32: 1}
# DotOperandEncodingAttr::verify takes only these under a WMMA parent, by version.
_WMMA_K_WIDTHS = {1: (8, 16), 2: (4, 8, 16), 3: (8, 2, 16)}
_TILES = {(1, 1): 14, (2, 1): 2, (1, 2): 2, (2, 2): 2, (4, 1): 1, (1, 4): 1}


def draw_matrix_shape(choose: Chooser, most_bits: int) -> Shape:
    """At least 16 x 16, and at most 2,048 elements."""
    return tuple(WMMA_SIDE * size for size in split_bits(choose, choose.between(0, max(0, min(most_bits, 11) - 8)), 2))


def draw_amd_matrix(choose: Chooser, target: Target, warps: Shape, cga: Bases) -> AMDMFMA | AMDWMMA:
    """The version is mostly the target's own. Triton does not check that, and older ones have the same lanes."""
    version = choose.between(1, target.matrix_version) if choose.chance(15) else target.matrix_version
    transposed, tiles = choose.chance(50), choose.weighted(_TILES)
    if target.lanes != MFMA_LANES:
        return AMDWMMA(
            version, transposed, warps, (WMMA_SIDE, WMMA_SIDE, choose.one_of(WMMA_DEPTHS[version])), tiles, cga
        )
    shape = choose.weighted(_MFMA_SHAPES)
    # AMDMfmaEncodingAttr::toLinearLayout has a 64 x 4 tile only transposed.
    return AMDMFMA(version, shape, transposed or shape[0] == 64, warps, 64 if choose.chance(15) else 32, tiles, cga)


def draw_amd_operand(choose: Chooser, parent: AMDMFMA | AMDWMMA) -> DotOperand:
    if isinstance(parent, AMDWMMA):
        return DotOperand(choose.below(2), parent, choose.one_of(_WMMA_K_WIDTHS[parent.version]))
    return DotOperand(choose.below(2), parent, choose.weighted(_MFMA_K_WIDTHS))
