"""The layouts of each target's matrix instructions."""

from layoutfuzz.layouts import AMDMFMA, AMDWMMA, NVMMA, Bases, DotOperand, MatrixParent
from layoutfuzz.layouts.bases import log2
from layoutfuzz.strategies.amd import draw_amd_matrix, draw_amd_operand
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.shapes import split_bits
from layoutfuzz.targets import Target


def draw_matrix(
    choose: Chooser, target: Target, num_warps: int, rank: int, cga: Bases, as_parent: bool
) -> MatrixParent:
    warps = split_bits(choose, log2(num_warps), rank)
    if target.is_amd:
        return draw_amd_matrix(choose, target, warps, cga)
    # Triton does not check versions against the target, but no sm80 kernel has a wgmma layout.
    # nvidiaMmaTile has no batched wgmma accumulator, though it has that accumulator's operands.
    if target.name != "sm80" and (rank == 2 or as_parent) and choose.chance(45):
        # From 3.8 nvidiaDotToLinearLayout reads a batched operand's rows from N, so only 16 means one thing in all.
        columns = choose.power_of_two(8, choose.weighted({64: 4, 256: 1})) if rank == 2 else 16
        return NVMMA((3, 0), warps, (16, columns, choose.one_of((16, 8, 32))), cga)
    return NVMMA((2, int(choose.chance(10))), warps, (1, 16, 8)[-rank:], cga)


def draw_matrix_operand(choose: Chooser, parent: MatrixParent) -> DotOperand:
    if isinstance(parent, AMDMFMA | AMDWMMA):
        return draw_amd_operand(choose, parent)
    # DotOperandEncodingAttr::verify: wgmma takes only its first operand from registers.
    operand = 0 if isinstance(parent, NVMMA) and parent.is_hopper else choose.below(2)
    return DotOperand(operand, parent, choose.weighted({2: 7, 1: 4, 4: 5, 8: 3, 16: 1}))
