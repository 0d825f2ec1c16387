"""Triton 3.9.0, gfx942, wrong-result: 1 of 1 elements wrong; first src1[0]: got 1, expected -3
Exits 1 on the bug, 0 when all is right, and 2 when it cannot tell."""

import re, sys

BUG = r"Items are not equal|Fault\(|error: (an illegal|misaligned|device-side|unspecified)"
sys.excepthook = lambda *e: (sys.__excepthook__(*e), sys.exit(1 if re.search(BUG, repr(e[1])) else 2))

import numpy as np
import triton
import triton.language as tl


@triton.jit
def kernel(src0, src1):
    tl.atomic_min(src1 + tl.zeros([2], tl.int32), tl.load(src0 + tl.arange(0, 2)))


try:
    import torch
    assert torch.cuda.get_device_properties().gcnArchName.startswith("gfx942")
    tensor = lambda data, dtype: torch.tensor(data, dtype=getattr(torch, dtype)).cuda()
except Exception:  # there is no gfx942 GPU, so emulate one
    import layoutfuzz
    tensor = layoutfuzz.stand_in("gfx942")

src0 = tensor([-3, 2], "int32")
src1 = tensor([1], "int32")
kernel[(1,)](src0, src1, num_warps=1)
np.testing.assert_equal([x + 0.0 for x in src1.tolist()], [-3.0])
