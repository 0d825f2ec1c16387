"""Triton 3.9.0, sm90, crash: 'ttng.async_tma_copy_global_to_local' op descriptor block and tensor must have the
same number of elements, but got descriptor block with 2048 elements tensor with 1024 elements
Exits 1 on the bug, 0 when all is right, and 2 when it cannot tell."""

import re, subprocess, sys

BUG = r"Assertion `|LLVM ERROR|UNREACHABLE|signal was caught|PTXASError|ttng.async_tma_copy_global_t|TimeoutExpired"
sys.excepthook = lambda *e: (sys.__excepthook__(*e), sys.exit(1 if re.search(BUG, repr(e[1])) else 2))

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


if sys.argv[1:] == ["compile"]:
    source = ASTSource(kernel, {"desc": "tensordesc<fp32[16, 128]>", "dst": "*fp32"},
        attrs={(1,): [["tt.divisibility", 16]]})
    triton.compile(source, GPUTarget("cuda", 90, 32), {"num_warps": 4})
else:  # a crash and a refusal raise the same exception; only what the compiler prints tells them apart
    done = subprocess.run([sys.executable, __file__, "compile"], stderr=subprocess.PIPE, text=True, timeout=120)
    print(done.stderr or "compiled", file=sys.stderr)
    sys.exit(done.returncode and (1 if done.returncode < 0 or re.search(BUG, done.stderr) else 2))
