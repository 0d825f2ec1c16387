import numpy as np
import torch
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


def test_loop_wrong_result():
    src0 = torch.tensor([0, 1, 2], dtype=torch.int32, device="cuda")
    src1 = torch.tensor(np.arange(5) % 4, dtype=torch.int32, device="cuda")
    src2 = torch.tensor([-3], dtype=torch.int32, device="cuda")
    dst0 = torch.tensor([0], dtype=torch.int32, device="cuda")
    dst1 = torch.tensor([0], dtype=torch.int32, device="cuda")
    kernel[(1,)](src0, src1, src2, dst0, dst1, n=0, m=3, num_warps=1)
    np.testing.assert_equal(dst0.tolist(), [0])
