"""Samples of asynchronous copies and of mbarriers."""

from math import prod

from layoutfuzz.compiler.arguments import TensorMap
from layoutfuzz.emulator.ptx.table import expand
from layoutfuzz.engines.runs import Pointer
from tests.emulator.hardware.cooperation import ANY, CLUSTER_SYNC
from tests.emulator.hardware.sample import snippets

_CODES = {
    "u8": 0,
    "u16": 1,
    "u32": 2,
    "s32": 3,
    "u64": 4,
    "s64": 5,
    "f16": 6,
    "f32": 7,
    "f64": 9,
    "bf16": 10,
    "tf32": 11,
}
_FIRST = "setp.eq.u32 p0, tid, 0;"
_WAIT = "AGAIN: mbarrier.try_wait.parity.shared.b64 p1, [base+4096], 0; @!p1 bra AGAIN;"
_POLICY = "createpolicy.fractional.L2::evict_last.b64 w3, 1.0;"


def _with_map(kind, columns, box, swizzle=0, fill=0):
    """A tensor of 14 rows, 128 bytes apart, holds a and b. Shared memory holds c and e. The map is at w2."""
    fields = [
        "global_address.shared::cta.b1024.b64 [r1], w0",
        "global_stride.shared::cta.b1024.b64 [r1], 0, 128",
        *(
            f"{name}.shared::cta.b1024.b32 [r1], {axis}, {size}"
            for name, sizes in (("global_dim", (columns, 14)), ("box_dim", box), ("element_stride", (1, 1)))
            for axis, size in enumerate(sizes)
        ),
        *(
            f"{name}.shared::cta.b1024.b32 [r1], {code}"
            for name, code in zip(
                ("rank", "elemtype", "interleave_layout", "swizzle_mode", "fill_mode"),
                (1, _CODES[kind], 0, swizzle, fill),
                strict=True,
            )
        ),
    ]
    return f"""ld.param.u64 w0, [spare]; mad.wide.u32 w1, tid, 16, w0; st.global.v2.b64 [w1], {{a, b}};
        mad.lo.u32 r0, tid, 16, base; st.shared.v2.b64 [r0], {{c, e}}; st.shared.v2.b64 [r0+2048], {{0, 0}};
        fence.proxy.async; bar.sync 0; {_FIRST} setp.lt.u32 p1, tid, 32; add.u32 r1, base, 2048; add.u64 w2, w0, 3968;
        {" ".join(f"@p0 tensormap.replace.tile.{field};" for field in fields)}
        @p0 mbarrier.init.shared.b64 [base+4096], 1; bar.sync 0;
        @p1 tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [w2], [r1], 128;
        @p1 fence.proxy.tensormap::generic.acquire.gpu [w2], 128; fence.proxy.async; bar.sync 0;"""


def _size(kind):
    return int(kind.lstrip("bfstu")) // 8


def _samples(body, kind):
    source = f"b64:{kind}+bits" if "f" in kind else "b64:any"
    return snippets(
        body, f"{source} " * 4, "f64 f64" if kind == "f64" and ".add" in body else "b64 b64", warps=4, version="8.7"
    )


def _load(kind, row=64, at="0, 0", form="", policy="", **layout):
    size = _size(kind)
    return _samples(
        f"""{_with_map(kind, 88 // size, (row // size, 16), **layout)} {_POLICY}
        @p0 mbarrier.arrive.expect_tx.shared.b64 _, [base+4096], {16 * row};
        @p0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes{form}
        [base], [w2, {{{at}}}], [base+4096]{policy}; {_WAIT} ld.shared.v2.b64 {{d0, d1}}, [r0];""",
        kind,
    )


def _store(kind, operation="", length=88):
    """Rows are `length` bytes long, and the box reaches past their end."""
    size = _size(kind)
    return _samples(
        f"""{_with_map(kind, length // size, (128 // size, 16))}
        @p0 cp{operation and ".reduce"}.async.bulk.tensor.2d.global.shared::cta{operation}.bulk_group
        [w2, {{0, 1}}], [base]; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0; fence.proxy.async; bar.sync 0;
        ld.volatile.global.v2.b64 {{d0, d1}}, [w1];""",
        kind,
    )


def _reductions(pattern):
    return [sample for each in expand(pattern) for sample in _store(each.split()[1], f".{each.split()[0]}")]


def _reversed(numbers):
    return "{" + ", ".join(map(str, numbers[::-1])) + "}"


def _from_host(shape, box, at, mode="tile", shifts="", fills=False, element="u32", **window):
    """A dense tensor of words, in the sources."""
    strides = tuple(4 * prod(shape[axis + 1 :]) for axis in range(len(shape)))
    made = TensorMap(Pointer("sources"), shape, strides, box, _CODES[element], 0, fills, **window)
    return snippets(
        f"""{_FIRST} @p0 mbarrier.init.shared::cta.b64 [base+4096], 1; fence.proxy.async; bar.sync 0; mov.b64 w2, map;
        cvta.param.u64 w2, w2; @p0 mbarrier.arrive.expect_tx.shared.b64 _, [base+4096], {4 * prod(box)};
        @p0 cp.async.bulk.tensor.{len(shape)}d.shared::cta.global.{mode}.mbarrier::complete_tx::bytes
        [base], [w2, {_reversed(at)}], [base+4096]{shifts}; {_WAIT}
        rem.u32 r0, tid, {prod(box) // 4}; mad.lo.u32 r0, r0, 16, base; ld.shared.v2.b64 {{d0, d1}}, [r0]; bar.sync 0;
        @p0 mbarrier.inval.shared.b64 [base+4096];""",
        "b64:any " * 4,
        "b64 b64",
        warps=4,
        version="8.7",
        tensor_map=made,
    )


def _im2col(shape, at, offsets, lower, upper, steps=(), **settings):
    shifts = f", {_reversed(offsets)}"
    return _from_host(shape, (64, 8), at, "im2col", shifts, steps=steps, corners=(lower, upper), **settings)


_IMAGES = (3, 5, 7, 8)
_BARRIER = f"{_FIRST} @p0 mbarrier.init.shared.b64 [base+4096], 64; bar.sync 0;"
COPIES = [
    *(sample for kind in ("u8", "f16", "f32", "tf32", "f64") for sample in _load(kind, 128, "0, -1")),
    *(sample for kind in ("f16", "bf16", "f32", "tf32", "f64") for sample in _load(kind, 128, "-16, 1", fill=1)),
    *(sample for mode in (1, 2, 3) for row in (16, 16 << mode) for sample in _load("u32", row, swizzle=mode)),
    *_load("u16", form=".L2::cache_hint", policy=", w3"),
    *(
        sample
        for kind, length in (("u8", 81), ("f16", 94), ("f32", 84), ("u64", 96))
        for sample in _store(kind, "", length)
    ),
    *_store("tf32"),
    *_from_host((201,), (256,), (-4,)),
    *_from_host((5, 9, 12), (4, 8, 16), (2, -1, 0)),
    *_from_host((5, 9, 12), (4, 8, 16), (2, -1, 0), element="tf32"),
    *_from_host(_IMAGES, (2, 4, 8, 8), (1, 2, -1, 4)),
    *_from_host((2, *_IMAGES[:2], 4, 8), (2, 2, 4, 4, 8), (0, 2, -1, 1, 0)),
    *_im2col(_IMAGES, (0, 0, 0, 0), (0, 0), (0, 0), (0, 0)),
    *_im2col(_IMAGES, (1, 2, 3, 4), (1, 2), (-1, -2), (-1, 1)),
    *_im2col(_IMAGES, (0, -1, -1, 0), (2, 0), (-1, -1), (-1, -1), fills=True, element="f32"),
    *_im2col(_IMAGES, (0, 1, 2, 0), (0, 1), (-1, -1), (0, -1), (1, 2, 3, 1)),
    *_im2col(_IMAGES, (0, 0, 1, 0), (0, 1), (-1, -1), (0, -1), (1, 2, 3, 1)),
    *_im2col(_IMAGES, (0, 0, 0, 0), (0, 0), (0, 0), (-2, -3), (2, 1, 1, 1)),
    *_im2col(_IMAGES, (-1, 0, 0, 0), (0, 0), (0, 0), (0, 0)),
    *_im2col((6, 17, 8), (1, 3, 0), (2,), (-2,), (-1,)),
    *_im2col((2, 3, 4, 5, 8), (0, 1, 0, 2, 0), (1, 0, 2), (0, -1, -1), (-1, 0, -1)),
    *snippets(
        """and.b64 w0, from, -16; cp.async.cg.shared.global.L2::128B [own], [w0], 16; cp.async.wait_all;
        cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0; ld.shared.b64 d0, [own+8];""",
        "b64:any",
        "b64",
    ),
    *_reductions("add <u32,s32,u64,f16,bf16,f32,f64>"),
    *_reductions("<min,max> <u32,s32,u64,s64,f16,bf16>"),
    *_reductions("<inc,dec> u32"),
    *_reductions("<and,or,xor> <u32,s32,u64>"),
    *snippets(
        f"""{_POLICY} cp.async.ca.shared<.global,::cta.global.L2::64B,.global.L2::256B>.L2::cache_hint
        [own], [from], 8, 3, w3; cp.async.wait_all; ld.shared.b64 d0, [own];""",
        "b64:any",
        "b64",
    ),
    *(
        sample
        for arrival in (
            "cp.async.mbarrier.arrive.noinc.shared.b64 [base+4096];",
            "cp.async.mbarrier.arrive.shared.b64 [base+4096]; mbarrier.arrive.release.cta.shared.b64 _, [base+4096];",
        )
        for sample in snippets(
            f"""{_BARRIER} cp.async.ca.shared.global [own], [from], 4; {arrival}
            AGAIN: mbarrier.test_wait.parity.shared.b64 p1, [base+4096], 0; @!p1 nanosleep.u32 20; @!p1 bra AGAIN;
            xor.b32 r0, tid, 32; mad.lo.u32 r0, r0, 32, base; ld.shared.b32 d0, [r0];""",
            ANY,
        )
    ),
    *snippets(
        f"""{_BARRIER} {CLUSTER_SYNC} xor.b32 r0, cta, 1; mapa.shared::cluster.u32 r1, own, r0;
        mapa.shared::cluster.u32 r2, base, r0; st.shared::cluster.b32 [r1], thread;
        mbarrier.arrive.release.cluster.shared::cluster.b64 _, [r2+4096];
        {_WAIT.replace("parity", "parity.acquire.cluster")} ld.shared.b32 d0, [own]; {CLUSTER_SYNC}""",
        ctas=2,
    ),
]
REFUSED_COPIES = [
    *_reductions("<add s64,add u16,add u8,min f32,max f64,and s64,or s64,xor f32>"),
    *_im2col(_IMAGES, (0, 0, -2, 0), (0, 0), (-1, -1), (0, 0)),
    *_im2col(_IMAGES, (0, 4, 0, 0), (0, 0), (0, 0), (-1, -1)),
]
