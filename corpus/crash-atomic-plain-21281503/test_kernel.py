import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def kernel(src, n):
    tl.atomic_xchg(src + tl.arange(0, 2), n)


def test_atomic_crash():
    source = ASTSource(kernel, {"src": "*i32", "n": "i32"}, attrs={(0,): [["tt.divisibility", 16],
        ["tt.pointer_range", 32]], (1,): [["tt.divisibility", 16]]})
    triton.compile(source, GPUTarget("hip", "gfx942", 64), {"num_warps": 1})
