import triton
from triton.backends.compiler import GPUTarget
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource

layout0 = gl.constexpr(gl.BlockedLayout([1, 1, 1, 1], [1, 1, 16, 2], [1, 1, 1, 1], [3, 2, 1, 0]))
layout1 = gl.constexpr(gl.PaddedSharedLayout([[1, 1]], [[0, 0, 0, 1], [0, 0, 1, 0], [0, 0, 2, 0], [0, 0, 4, 0],
    [0, 0, 8, 0]], [], [1, 1, 16, 2]))


@gluon.jit
def kernel(in_x0):
    offsets0 = gl.arange(0, 16, gl.SliceLayout(0, gl.SliceLayout(1, gl.SliceLayout(3, layout0))))[None, None, :, None] \
        * 2 + gl.arange(0, 2, gl.SliceLayout(0, gl.SliceLayout(1, gl.SliceLayout(2, layout0))))[None, None, None, :]
    x0 = gl.load(in_x0 + offsets0).to(gl.pointer_type(gl.float32))
    s0 = gl.allocate_shared_memory(gl.pointer_type(gl.float32), [1, 1, 1, 16, 2], layout1)
    v0 = s0.index(0)
    v0.store(x0)


def test_view_crash():
    source = GluonASTSource(kernel, {"in_x0": "*i64"}, attrs={(0,): [["tt.divisibility", 16]]})
    triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": 1})
