import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def kernel(src, dst):
    a = tl.zeros([64, 64], tl.int32)
    offs0 = tl.arange(0, 64)
    offs1 = offs0[:, None]
    offs2 = offs0[None, :]
    ptrs = src + (offs1 + offs2)
    for i in tl.range(2, warp_specialize=True):
        a = tl.dot(tl.load(ptrs + i), tl.zeros([64, 64], tl.int8), out_dtype=tl.int32)
    tl.store(dst + (offs1 * 64 + offs2), a)


def test_loop_crash():
    source = ASTSource(kernel, {"src": "*i8", "dst": "*i32"}, attrs={(i,): [["tt.divisibility", 16]] for i in range(2)})
    triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": 4})
