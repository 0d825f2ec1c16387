import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def kernel(dst):
    a = tl.zeros([16, 16], tl.float32)
    for i in range(3):
        a = tl.dot(tl.zeros([16, 16], tl.float16), a.to(tl.float16), a)
    offs = tl.arange(0, 16)
    tl.store(dst + (offs[:, None] * 16 + offs[None, :]), a)


def test_loop_crash():
    source = ASTSource(kernel, {"dst": "*fp32"}, attrs={(0,): [["tt.divisibility", 16]]})
    triton.compile(source, GPUTarget("cuda", 100, 32), {"num_warps": 1, "num_ctas": 2})
