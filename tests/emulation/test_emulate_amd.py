import numpy as np
import pytest
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

import layoutfuzz
from layoutfuzz.targets import TARGETS


@gluon.jit
def row_sums(x, y, rows, scale, LAYOUT: gl.constexpr):
    row = gl.program_id(0) * 8 + gl.arange(0, 8, gl.SliceLayout(1, LAYOUT))
    column = gl.arange(0, 32, gl.SliceLayout(0, LAYOUT))
    block = gl.load(x + row[:, None] * 32 + column[None, :], row[:, None] < rows, 0)
    gl.store(y + row, gl.sum(block, 1) * scale, row < rows)


def launch(target, x, y, rows):
    layout = gl.BlockedLayout([1, 2], [TARGETS[target].lanes // 8, 8], [1, 2], [1, 0])
    return layoutfuzz.emulate(row_sums, x, y, rows, 0.5, target=target, num_warps=2, grid=(3,), LAYOUT=layout)


@pytest.mark.parametrize("target", ["gfx942", "gfx1250"])
def test_a_grid_with_scalars_and_masks(target):
    x, y = np.arange(21 * 32, dtype=np.float32).reshape(21, 32), np.zeros(21, np.float32)
    assert "amdgpu_kernel" in launch(target, x, y, 21).assembly
    assert y.tolist() == (x.sum(axis=1) / 2).tolist()


def test_a_mask_that_lets_too_much_through_is_a_fault():
    with pytest.raises(layoutfuzz.KernelFault, match=r"out-of-bounds access.* of x"):
        launch("gfx942", np.zeros((21, 32), np.float32), np.zeros(24, np.float32), 22)
