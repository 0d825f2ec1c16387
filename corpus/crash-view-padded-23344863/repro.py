"""crash on Triton 3.9.0, sm90

index-view of 1 x 1 x 1 x 16 x 2 x pointer in PaddedShared([[1, 1]], [[0, 0, 0, 1], [0, 0, 1, 0], [0, 0, 2, 0], [0,
0, 4, 0], [0, 0, 8, 0]], [], [1, 1, 16, 2]), then store of 1 x 1 x 16 x 2 x pointer in Blocked([1, 1, 1, 1], [1, 1,
16, 2], [1, 1, 1, 1], [3, 2, 1, 0]) to PaddedShared([[1, 1]], [[0, 0, 0, 1], [0, 0, 1, 0], [0, 0, 2, 0], [0, 0, 4,
0], [0, 0, 8, 0]], [], [1, 1, 16, 2]): assertion `isIntOrFloat() && 'only integers and floats have a bitwidth'`
failed in Types.cpp:125

Needs only Triton. Exits 1 on the bug, 0 when all is right, and 2 when it cannot tell.
To compile in this very process, as under a debugger, add the argument `compile`.
"""

import re
import subprocess
import sys

try:
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.experimental import gluon
    from triton.experimental.gluon import language as gl
    from triton.experimental.gluon._runtime import GluonASTSource
except ImportError as error:
    print(error)
    sys.exit(2)

# An error of the script, such as a layout that this Triton lacks, is not the bug.
sys.excepthook = lambda *error: (sys.__excepthook__(*error), sys.exit(2))

layout0 = gl.constexpr(gl.BlockedLayout([1, 1, 1, 1], [1, 1, 16, 2], [1, 1, 1, 1], [3, 2, 1, 0]))
layout1 = gl.constexpr(gl.PaddedSharedLayout([[1, 1]], [[0, 0, 0, 1], [0, 0, 1, 0], [0, 0, 2, 0], [0, 0, 4, 0], [0, 0, 8, 0]], [], [1, 1, 16, 2]))


@gluon.jit
def kernel(in_x0):
    offsets0 = gl.arange(0, 16, gl.SliceLayout(0, gl.SliceLayout(1, gl.SliceLayout(3, layout0))))[None, None, :, None] * 2 + gl.arange(0, 2, gl.SliceLayout(0, gl.SliceLayout(1, gl.SliceLayout(2, layout0))))[None, None, None, :]
    x0 = gl.load(in_x0 + offsets0).to(gl.pointer_type(gl.float32))
    s0 = gl.allocate_shared_memory(gl.pointer_type(gl.float32), [1, 1, 1, 16, 2], layout1)
    v0 = s0.index(0)
    v0.store(x0)


def compile_kernel():
    signature = {"in_x0": "*i64"}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(signature))}
    source = GluonASTSource(kernel, signature, attrs=aligned)
    triton.compile(source, target=GPUTarget("cuda", 90, 32), options={"num_warps": 1, "num_ctas": 1})


def main():
    # A crash and a clean refusal can raise the same exception; only what the compiler prints tells them apart.
    try:
        done = subprocess.run([sys.executable, __file__, "compile"], stderr=subprocess.PIPE, text=True, timeout=120)
    except subprocess.TimeoutExpired:
        print("the compiler does not finish")
        return 1
    print(done.stderr or "compiled", file=sys.stderr)
    signs = r"Assertion `|LLVM ERROR|UNREACHABLE|A signal was caught|PTXASError|inferred type|error: '(llvm|nvvm|rocdl|arith)\."
    return 0 if done.returncode == 0 else 1 if done.returncode < 0 or re.search(signs, done.stderr) else 2


if __name__ == "__main__":
    sys.exit(compile_kernel() if sys.argv[1:] == ["compile"] else main())
