"""Triton 3.8.0, sm90, wrong-result: 16 of 16 elements wrong; first out_x3[0, 0] (register 0, lane 0, warp 0): got
77.0, expected 72.0
Exits 1 on the bug, 0 when all is right, and 2 when it cannot tell."""

import re, sys

BUG = r"Items are not equal|Fault\(|error: (an illegal|misaligned|device-side|unspecified)"
sys.excepthook = lambda *e: (sys.__excepthook__(*e), sys.exit(1 if re.search(BUG, repr(e[1])) else 2))

import numpy as np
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


try:
    import torch
    assert torch.cuda.get_device_capability() == (9, 0)
    tensor = lambda data, dtype: torch.tensor(data, dtype=getattr(torch, dtype)).cuda()
except Exception:  # there is no sm90 GPU, so emulate one
    import layoutfuzz
    tensor = layoutfuzz.stand_in("sm90")

in_x0 = tensor(np.arange(256) % 3 + 1, "float32")
in_x1 = tensor(np.arange(16) % 3 + 1, "float32")
in_x2 = tensor(np.arange(16) % 3 + 1, "float32")
out_x3 = tensor([0.0] * 16, "float32")
kernel[(1,)](in_x0, in_x1, in_x2, out_x3, num_warps=1)
np.testing.assert_equal(out_x3.tolist(), ([72.0, 59.0, 61.0] * 6)[:16])
