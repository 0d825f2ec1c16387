import zlib
import numpy as np
import torch
import triton
import triton.language as tl


@triton.jit
def kernel(dst):
    offs = tl.arange(0, 128)
    tl.store(dst + offs, (offs - 2) // 2)


def test_arithmetic_wrong_result():
    dst = torch.tensor([0] * 128, dtype=torch.int32, device="cuda")
    kernel[(1,)](dst, num_warps=1)
    np.testing.assert_equal((dst.tolist()[1:5], zlib.crc32(str(dst.tolist()).encode())), ([0, 0, 0, 1], 4128833431))
