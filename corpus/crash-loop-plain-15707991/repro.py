"""Triton 3.8.0, sm100, crash: LLVM ERROR: Layout conflict for block arg
Exits 1 on the bug, 0 when all is right, and 2 when it cannot tell."""

import re, subprocess, sys

BUG = r"Assertion `|LLVM ERROR|UNREACHABLE|signal was caught|PTXASError|TimeoutExpired"
sys.excepthook = lambda *e: (sys.__excepthook__(*e), sys.exit(1 if re.search(BUG, repr(e[1])) else 2))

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


if sys.argv[1:] == ["compile"]:
    source = ASTSource(kernel, {"dst": "*fp32"}, attrs={(0,): [["tt.divisibility", 16]]})
    triton.compile(source, GPUTarget("cuda", 100, 32), {"num_warps": 1, "num_ctas": 2})
else:  # a crash and a refusal raise the same exception; only what the compiler prints tells them apart
    done = subprocess.run([sys.executable, __file__, "compile"], stderr=subprocess.PIPE, text=True, timeout=120)
    print(done.stderr or "compiled", file=sys.stderr)
    sys.exit(done.returncode and (1 if done.returncode < 0 or re.search(BUG, done.stderr) else 2))
