"""Compiles a matmul and a causal attention kernel for sm90 and gfx942, which fills Triton's cache."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def matmul(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    cols = tl.program_id(1) * BN + tl.arange(0, BN)
    ks = tl.arange(0, BK)
    pa = a + rows[:, None] * K + ks[None, :]
    pb = b + ks[:, None] * N + cols[None, :]
    acc = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        x = tl.load(pa, mask=ks[None, :] < K - k, other=0.0)
        y = tl.load(pb, mask=ks[:, None] < K - k, other=0.0)
        acc = tl.dot(x, y, acc)
        pa += BK
        pb += BK * N
    tl.store(c + rows[:, None] * N + cols[None, :], acc.to(tl.float16), mask=(rows[:, None] < M) & (cols[None, :] < N))


@triton.jit
def attention(q, k, v, o, lse, N, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    d = tl.arange(0, BK)
    query = tl.load(q + rows[:, None] * BK + d[None, :])
    top = tl.full((BM,), float("-inf"), tl.float32)
    total = tl.zeros((BM,), tl.float32)
    acc = tl.zeros((BM, BK), tl.float32)
    for start in range(0, N, BN):
        cols = start + tl.arange(0, BN)
        key = tl.load(k + cols[:, None] * BK + d[None, :])
        s = tl.dot(query, tl.trans(key)) * 0.18
        s = tl.where(rows[:, None] >= cols[None, :], s, -1e6)
        new = tl.maximum(top, tl.max(s, 1))
        p = tl.exp2(s - new[:, None])
        scale = tl.exp2(top - new)
        total = total * scale + tl.sum(p, 1)
        acc = tl.dot(p.to(tl.float16), tl.load(v + cols[:, None] * BK + d[None, :]), acc * scale[:, None])
        top = new
    tl.store(lse + rows, top + tl.log2(total))
    tl.store(o + rows[:, None] * BK + d[None, :], (acc / total[:, None]).to(tl.float16))


def source(kernel, **blocks):
    passed = [name for name in kernel.arg_names if name not in blocks]
    signature = {name: "i32" if name.isupper() else "*fp32" if name == "lse" else "*fp16" for name in passed}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(passed))}
    return ASTSource(kernel, signature | dict.fromkeys(blocks, "constexpr"), blocks, aligned)


if __name__ == "__main__":
    for target in (GPUTarget("cuda", 90, 32), GPUTarget("hip", "gfx942", 64)):
        triton.compile(source(matmul, BM=128, BN=128, BK=64), target=target)
        triton.compile(source(attention, BM=128, BN=64, BK=64), target=target)
