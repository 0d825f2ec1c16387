"""Triton 3.9.0, gfx942, wrong-result: 1 of 1 elements wrong; first dst0[0]: got -3, expected 0 (with n = 0, m = 3)
Exits 1 on the bug, 0 when all is right, and 2 when it cannot tell."""

import re, sys

BUG = r"Items are not equal|Fault\(|error: (an illegal|misaligned|device-side|unspecified)"
sys.excepthook = lambda *e: (sys.__excepthook__(*e), sys.exit(1 if re.search(BUG, repr(e[1])) else 2))

import numpy as np
import triton
import triton.language as tl


@triton.jit
def kernel(src0, src1, src2, dst0, dst1, n, m):
    a = tl.load(src2)
    x = 0
    for i in tl.range(m, num_stages=4):
        y = tl.load(src0 + tl.load(src1))
        a = x
        n = y
        src1 += 2
    tl.store(dst0, a)
    tl.store(dst1, n)


try:
    import torch
    assert torch.cuda.get_device_properties().gcnArchName.startswith("gfx942")
    tensor = lambda data, dtype: torch.tensor(data, dtype=getattr(torch, dtype)).cuda()
except Exception:  # there is no gfx942 GPU, so emulate one
    import layoutfuzz
    tensor = layoutfuzz.stand_in("gfx942")

src0 = tensor([0, 1, 2], "int32")
src1 = tensor(np.arange(5) % 4, "int32")
src2 = tensor([-3], "int32")
dst0 = tensor([0], "int32")
dst1 = tensor([0], "int32")
kernel[(1,)](src0, src1, src2, dst0, dst1, n=0, m=3, num_warps=1)
np.testing.assert_equal(dst0.tolist(), [0])
