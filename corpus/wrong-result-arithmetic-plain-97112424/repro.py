"""Triton 3.9.0, sm90, wrong-result: 1 of 128 elements wrong; first dst[1]: got -1, expected 0
Exits 1 on the bug, 0 when all is right, and 2 when it cannot tell."""

import re, sys

BUG = r"Items are not equal|Fault\(|error: (an illegal|misaligned|device-side|unspecified)"
sys.excepthook = lambda *e: (sys.__excepthook__(*e), sys.exit(1 if re.search(BUG, repr(e[1])) else 2))

import zlib
import numpy as np
import triton
import triton.language as tl


@triton.jit
def kernel(dst):
    offs = tl.arange(0, 128)
    tl.store(dst + offs, (offs - 2) // 2)


try:
    import torch
    assert torch.cuda.get_device_capability() == (9, 0)
    tensor = lambda data, dtype: torch.tensor(data, dtype=getattr(torch, dtype)).cuda()
except Exception:  # there is no sm90 GPU, so emulate one
    import layoutfuzz
    tensor = layoutfuzz.stand_in("sm90")

dst = tensor([0] * 128, "int32")
kernel[(1,)](dst, num_warps=1)
np.testing.assert_equal((dst.tolist()[1:5], zlib.crc32(str(dst.tolist()).encode())), ([0, 0, 0, 1], 4128833431))
