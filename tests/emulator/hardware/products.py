"""Samples of mma and wgmma, most of them on factors whose sums are exact in any order."""

from dataclasses import replace

from tests.emulator.hardware.sample import Sample

_SPLIT = "mov.b64 {r0, r1}, a; mov.b64 {r2, r3}, b; mov.b64 {r4, r5}, c; mov.b64 {r6, r7}, e;"
_FP8 = [(left, right) for left in ("e4m3", "e5m2") for right in ("e4m3", "e5m2")]
_INT8 = [(left, right) for left in ("s8", "u8") for right in ("s8", "u8")]
# The K of a full instruction, and the types of its sum and its factors.
_KINDS = [
    (16, "f16", "f16", "f16"),
    (16, "f32", "f16", "f16"),
    (16, "f32", "bf16", "bf16"),
    (8, "f32", "tf32", "tf32"),
    *((32, total, *factors) for total in ("f16", "f32") for factors in _FP8),
    *((32, "s32", *factors) for factors in _INT8),
]


def _listed(names):
    return "{" + ", ".join(names) + "}"


def _inputs(total, left, right):
    """Small numbers; then with infinities, NaNs and negative zeros among them; then denormals."""
    yield f"b64:{left}", f"b64:{left}", f"b64:{right}", f"b64:{total}"
    if total != "s32":
        yield f"b64:{left}+edges", f"b64:{left}", f"b64:{right}+edges", f"b64:{total}+edges"
        yield f"b64:{left}+denormal", f"b64:{left}+denormal", f"b64:{right}", f"b64:{total}+zeros"
        yield f"b64:{left}+zeros", f"b64:{left}+zeros", f"b64:{right}+zeros", f"b64:{total}+zeros"


def _sums(total):
    count = 2 if total == "f16" else 4
    return [f"d{index}" for index in range(count)], ["r6", "r7", "r7", "r6"][:count]


def _mma(depth, total, left, right):
    results, starts = _sums(total)
    for halved in (0,) if left.startswith("e") else (0, 1):
        factors = _listed(["r0", "r1", "r2", "r3"][: 4 >> halved]), _listed(["r4", "r5"][: 2 >> halved])
        for limit in ("", ".satfinite") if total == "s32" else ("",):
            opcode = f"mma.sync.aligned.m16n8k{depth >> halved}.row.col{limit}.{total}.{left}.{right}.{total}"
            body = f"{_SPLIT} {opcode} {', '.join([_listed(results), *factors, _listed(starts)])};"
            for sources in _inputs(total, left, right):
                yield Sample(body, sources, ("b32",) * len(results), version="8.7")


def _mma_f64(rows, depth):
    results = [f"d{index}" for index in range(rows // 4)]
    operands = results, "abcebeac"[: rows * depth // 32], "caeb"[: depth // 4], "ecba"[: rows // 4]
    body = f"mma.sync.aligned.m{rows}n8k{depth}.row.col.f64.f64.f64.f64 {', '.join(map(_listed, operands))};"
    return [Sample(body, (f"b64:f64{edges}",) * 4, ("f64",) * len(results)) for edges in ("", "+edges", "+zeros")]


def _wgmma(depth, total, left, right, first="w0", rest=None, limit="", keeps=-1):
    """Both factors are in shared memory, with a swizzle of 32 bytes, unless `first` names registers."""
    results, starts = _sums(total)
    rest = rest or ("" if total == "s32" else ", 1, 1, 0, 0" if depth == 16 else ", 1, 1")
    moves = " ".join(f"mov.b32 {result}, {start};" for result, start in zip(results, starts, strict=True))
    if first != "w0":
        # ptxas gives wgmma the wrong half of a register that `mov` has split.
        moves += " ld.volatile.global.v2.b32 {r0, r1}, [from]; ld.volatile.global.v2.b32 {r2, r3}, [from+1024];"
    body = f"""{_SPLIT} {moves} mad.lo.u32 own, tid, 16, base; st.shared.v2.b64 [own], {{a, b}};
        mad.lo.u32 own, tid, 8, base; st.shared.b64 [own+2048], c; fence.proxy.async; bar.sync 0;
        cvt.u64.u32 w0, base; shr.u64 w0, w0, 4; or.b64 w0, w0, 0xC000001000200000; add.u64 w1, w0, 128;
        mov.pred p0, {keeps}; wgmma.fence.sync.aligned;
        wgmma.mma_async.sync.aligned.m64n8k{depth}{limit}.{total}.{left}.{right} {_listed(results)}, {first}, w1,
        p0{rest}; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"""
    return [Sample(body, each, ("b32",) * len(results), warps=4, version="8.7") for each in _inputs(total, left, right)]


def _inexact(samples):
    """Hardware cuts digits off as it sums, and of fp8 it keeps only 14 in wgmma."""
    for sample in samples:
        left, _, right, total = (each.removeprefix("b64:") for each in sample.sources)
        if total in ("f32", "f64") and "+" not in left + right:
            sources, results = tuple(f"{each}+random" for each in sample.sources), (total,) * len(sample.results)
            tolerance = 1e-14 if total == "f64" else 4e-3 if left.startswith("e") and "wgmma" in sample.body else 4e-6
            yield replace(sample, sources=sources, results=results, tolerance=tolerance)


_IN_REGISTERS = "{r0, r1, r2, r3}"
_EXACT = [
    *(sample for kind in _KINDS for sample in _mma(*kind)),
    *(sample for shape in ((8, 4), (16, 4), (16, 8), (16, 16)) for sample in _mma_f64(*shape)),
    *(sample for kind in _KINDS for sample in _wgmma(*kind)),
    *(sample for factors in _INT8 for sample in _wgmma(32, "s32", *factors, limit=".satfinite")),
    *_wgmma(32, "f32", "e4m3", "e5m2", _IN_REGISTERS),
    *_wgmma(32, "s32", "s8", "s8", _IN_REGISTERS),
    *_wgmma(8, "f32", "tf32", "tf32", _IN_REGISTERS),
    *_wgmma(16, "f32", "f16", "f16", _IN_REGISTERS, ", 1, 1, 1"),
    *_wgmma(16, "f32", "f16", "f16", rest=", -1, 1, 0, 0"),
    *_wgmma(16, "f32", "f16", "f16", keeps=0),
]
PRODUCTS = [*_EXACT, *_inexact(_EXACT)]
