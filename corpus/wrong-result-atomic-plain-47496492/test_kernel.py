import numpy as np
import torch
import triton
import triton.language as tl


@triton.jit
def kernel(src0, src1):
    tl.atomic_min(src1 + tl.zeros([2], tl.int32), tl.load(src0 + tl.arange(0, 2)))


def test_atomic_wrong_result():
    src0 = torch.tensor([-3, 2], dtype=torch.int32, device="cuda")
    src1 = torch.tensor([1], dtype=torch.int32, device="cuda")
    kernel[(1,)](src0, src1, num_warps=1)
    np.testing.assert_equal([x + 0.0 for x in src1.tolist()], [-3.0])
