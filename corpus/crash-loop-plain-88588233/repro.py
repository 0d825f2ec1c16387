"""Triton 3.9.0, sm90, crash: LLVM ERROR: unsupported load type for producer commit
Exits 1 on the bug, 0 when all is right, and 2 when it cannot tell."""

import re, subprocess, sys

BUG = r"Assertion `|LLVM ERROR|UNREACHABLE|signal was caught|PTXASError|TimeoutExpired"
sys.excepthook = lambda *e: (sys.__excepthook__(*e), sys.exit(1 if re.search(BUG, repr(e[1])) else 2))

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


if sys.argv[1:] == ["compile"]:
    source = ASTSource(kernel, {"src": "*i8", "dst": "*i32"}, attrs={(i,): [["tt.divisibility", 16]] for i in range(2)})
    triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": 4})
else:  # a crash and a refusal raise the same exception; only what the compiler prints tells them apart
    done = subprocess.run([sys.executable, __file__, "compile"], stderr=subprocess.PIPE, text=True, timeout=120)
    print(done.stderr or "compiled", file=sys.stderr)
    sys.exit(done.returncode and (1 if done.returncode < 0 or re.search(BUG, done.stderr) else 2))
