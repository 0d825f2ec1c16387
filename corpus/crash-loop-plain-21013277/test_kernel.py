import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def kernel(desc, dst):
    a = tl.zeros([128, 16], tl.float32)
    for i in tl.range(3, warp_specialize=True):
        t3 = tl.dot(tl.trans(desc.load([0, 12])).to(tl.float16), tl.zeros([16, 16], tl.float16))
        a = t3
    tl.store(dst + tl.arange(0, 128)[:, None] * 16 + tl.arange(0, 16)[None, :], a)


def test_loop_crash():
    source = ASTSource(kernel, {"desc": "tensordesc<fp32[16, 128]>", "dst": "*fp32"},
        attrs={(1,): [["tt.divisibility", 16]]})
    triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": 4})
