"""Triton 3.8.0, gfx942, crash: could not find LLVM intrinsic: 'llvm.amdgcn.raw.ptr.buffer.atomic.exch'
Exits 1 on the bug, 0 when all is right, and 2 when it cannot tell."""

import re, subprocess, sys

BUG = r"Assertion `|LLVM ERROR|UNREACHABLE|signal was caught|PTXASError|could not find LLVM intrinsi|TimeoutExpired"
sys.excepthook = lambda *e: (sys.__excepthook__(*e), sys.exit(1 if re.search(BUG, repr(e[1])) else 2))

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def kernel(src, n):
    tl.atomic_xchg(src + tl.arange(0, 2), n)


if sys.argv[1:] == ["compile"]:
    source = ASTSource(kernel, {"src": "*i32", "n": "i32"}, attrs={(0,): [["tt.divisibility", 16],
        ["tt.pointer_range", 32]], (1,): [["tt.divisibility", 16]]})
    triton.compile(source, GPUTarget("hip", "gfx942", 64), {"num_warps": 1})
else:  # a crash and a refusal raise the same exception; only what the compiler prints tells them apart
    done = subprocess.run([sys.executable, __file__, "compile"], stderr=subprocess.PIPE, text=True, timeout=120)
    print(done.stderr or "compiled", file=sys.stderr)
    sys.exit(done.returncode and (1 if done.returncode < 0 or re.search(BUG, done.stderr) else 2))
