import numpy as np
import pytest
import torch
import triton
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

layout0 = gl.constexpr(gl.DotOperandLayout(0, gl.NVMMADistributedLayout([2, 0], [1, 1], [16, 8]), 8))
layout1 = gl.constexpr(gl.DotOperandLayout(1, gl.NVMMADistributedLayout([2, 0], [1, 1], [16, 8]), 8))
layout2 = gl.constexpr(gl.NVMMADistributedLayout([2, 0], [1, 1], [16, 8]))


@gluon.jit
def kernel(in_x0, in_x1, in_x2, out_x3):
    offsets0 = gl.arange(0, 16, gl.SliceLayout(1, layout0))[:, None] * 16 \
        + gl.arange(0, 16, gl.SliceLayout(0, layout0))[None, :]
    x0 = gl.load(in_x0 + offsets0)
    offsets1 = gl.arange(0, 16, gl.SliceLayout(1, layout1))[:, None]
    x1 = gl.load(in_x1 + offsets1)
    offsets2 = gl.arange(0, 16, gl.SliceLayout(1, layout2))[:, None]
    x2 = gl.load(in_x2 + offsets2)
    x3 = gl.nvidia.hopper.mma_v2(x0, x1, x2)
    gl.store(out_x3 + offsets2, x3)


@pytest.mark.skipif(triton.runtime.driver.active.get_current_target().arch != 90, reason="Requires sm90")
def test_mma_wrong_result():
    in_x0 = torch.tensor(np.arange(256) % 3 + 1, dtype=torch.float32, device="cuda")
    in_x1 = torch.tensor(np.arange(16) % 3 + 1, dtype=torch.float32, device="cuda")
    in_x2 = torch.tensor(np.arange(16) % 3 + 1, dtype=torch.float32, device="cuda")
    out_x3 = torch.tensor([0.0] * 16, dtype=torch.float32, device="cuda")
    kernel[(1,)](in_x0, in_x1, in_x2, out_x3, num_warps=1)
    np.testing.assert_equal(out_x3.tolist(), ([72.0, 59.0, 61.0] * 6)[:16])
