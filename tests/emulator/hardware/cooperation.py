"""Samples of memory, of what a warp, a CTA or a cluster does together, and of control flow."""

from layoutfuzz.emulator.ptx.table import expand
from tests.emulator.hardware.sample import snippets

ANY, TWO, FOUR = "b32:any", "b32:any b32:any", "b32:any b32:any b32:any b32:any"
CLUSTER_SYNC = "barrier.cluster.arrive; barrier.cluster.wait;"
# Each half of a warp is a group of its own.
_HALVES = "setp.lt.u32 p0, lane, 16; selp.b32 r0, 0xffff, 0xffff0000, p0;"

WARPS = [
    *snippets("shfl.sync.<up,down,bfly,idx>.b32 d0|d1, a, b, c, -1;", f"{TWO} {ANY}", "b32 pred", warps=4),
    *snippets("shfl.sync.<down,bfly,idx>.b32 d0, tid, <1,16,37>, <31,0x181f>, -1;"),
    *snippets("shfl.sync.up.b32 d0, tid, <1,16,37>, <0,0x1800>, -1;"),
    *snippets(f"{_HALVES} mov.b32 d0, 7; @p0 shfl.sync.bfly.b32 d0, a, 5, 31, r0;", ANY),
    *snippets("vote.sync.ballot.b32 d0, <a,!a>, -1;", "pred"),
    *snippets(f"{_HALVES} vote.sync.ballot.b32 d0, a, r0;", "pred"),
    *snippets("setp.lt.u32 p1, tid, 40; vote.sync.<all,any,uni>.pred d0, p1, -1;", "", "pred", warps=3),
    *snippets(f"{_HALVES} setp.lt.u32 p1, tid, 20; vote.sync.<all,any,uni>.pred d0, p1, r0;", "", "pred"),
    *snippets("redux.sync.<add.s32,add.u32,min.s32,min.u32,max.s32,max.u32,xor.b32> d0, a, -1;", ANY),
    *snippets("or.b32 r1, a, 0xf0f0; and.b32 r1, r1, 0xf0ffff; redux.sync.<and,or>.b32 d0, r1, -1;", ANY),
    *snippets(f"{_HALVES} redux.sync.<add.s32,min.u32,max.s32,xor.b32> d0, a, r0;", ANY),
    *snippets("elect.sync d0|d1, -1;", "", "b32 pred"),
    *snippets("elect.sync _|d0, -1;", "", "pred"),
    *snippets("and.b32 r0, a, 3; match.any.sync.b32 d0, r0, -1;", ANY),
    *snippets("and.b64 w0, a, 0x100000001; match.any.sync.b64 d0, w0, -1;", "b64:any"),
    *snippets("griddepcontrol.<wait,launch_dependents>; mov.b32 d0, tid;"),
    *snippets("activemask.b32 d0;"),
    *snippets("st.shared.b32 [own], a; bar.warp.sync -1; xor.b32 r0, own, 96; ld.shared.b32 d0, [r0];", ANY),
]

# Each 16-bit element of shared memory holds its own number; rows are in no plain order.
_ROWS = "mul.lo.u32 r0, tid, 37; and.b32 r0, r0, 63; mad.lo.u32 r0, r0, 32, base;"
_NUMBERED = """mad.lo.u32 r4, tid, 0x80008, 0x10000; add.u32 r5, r4, 0x20002; add.u32 r6, r5, 0x20002;
    add.u32 r7, r6, 0x20002;"""
MATRICES = [
    sample
    for count, loaded, stored in ((1, "d0", "r4"), (2, "d0, d1", "r4, r5"), (4, "d0, d1, d2, d3", "r4, r5, r6, r7"))
    for form in expand(f"sync.aligned.m8n8.x{count}<.shared,.trans.shared::cta>.b16")
    for sample in (
        *snippets(
            f"""{_ROWS} {_NUMBERED} st.shared.v4.b32 [own], {{r4, r5, r6, r7}}; bar.sync 0;
            ldmatrix.{form} {{{loaded}}}, [r0];""",
            results="b32 " * count,
        ),
        *snippets(
            f"""{_ROWS} {_NUMBERED} st.shared.v2.b64 [own], {{0, 0}}; bar.sync 0; stmatrix.{form} [r0], {{{stored}}};
            bar.sync 0; ld.shared.v2.b64 {{d0, d1}}, [own];""",
            results="b64 b64",
        ),
    )
]

_ORDERS = "weak,volatile,relaxed.cta,relaxed.cluster,relaxed.gpu,relaxed.sys"
_CACHES = "cg,cs,L1::evict_first,L1::evict_last,L1::evict_normal,L1::evict_unchanged,L1::no_allocate"
ACCESSES = [
    *snippets("ld.global.<s8,u8,b8,s16,u16,b32,f32> d0, [from+4];", "b64:any"),
    *snippets("ld.global.<s8,s32,u32,f64> d0, [from];", "b64:any", "b64"),
    *snippets("st.global.<s8,u8,s16,u16,s32,s64,u64,f64> [slot], a; ld.global.s64 d0, [slot];", "b64:any", "b64"),
    *snippets("st.global.f32 [slot], a; ld.global.b32 d0, [slot];", ANY),
    *snippets(f"ld.<{_ORDERS},acquire.gpu>.global.b32 d0, [from];", "b32"),
    *snippets(f"ld.global.<{_CACHES},nc,ca,lu,cv,L2::64B,L2::128B,L2::256B>.b32 d0, [from];", "b32"),
    *snippets(f"st.<{_ORDERS},release.gpu>.global.b32 [slot], a; ld.b32 d0, [slot];", "b32"),
    *snippets(f"st.global.<{_CACHES},wb,wt>.b32 [slot], a; ld.global.b32 d0, [slot];", "b32"),
    *snippets("st.global.<b8,b16> [slot+2], a; add.u64 w0, slot, 8; ld.global.b32 d0, [w0+-8];", ANY),
    *snippets("st.global.v4.<b8,b16,b32> [slot], {a, b, c, e}; ld.global.v2.b64 {d0, d1}, [slot];", FOUR, "b64 b64"),
    *snippets("st.v2.b32 [slot], {a, b}; ld.global.v4.<u8,s16> {d0, d1, d2, d3}, [slot];", TWO, "b32 " * 4),
    *snippets("st.shared<,::cta,::cluster>.b64 [own], a; ld.shared::cta.<s8,u16> d0, [own+6];", "b64:any"),
    *snippets("st.shared.v4.b32 [own], {a, b, c, e}; ld.shared.v2.b32 {d0, d1}, [own+8];", FOUR, "b32 b32"),
    *snippets("mov.b32 d0, 7; @b ld.global.b32 d0, [from]; @!b st.global.b32 [slot], a;", f"{ANY} pred"),
    *snippets("cvta.global.u64 w0, from; cvta.to.global.u64 w0, w0; ld.global.b32 d0, [w0];", "b32"),
    *snippets(
        "cvt.u64.u32 w0, own; cvta.shared<,::cta,::cluster>.u64 w0, w0; st.b32 [w0], a; ld.shared.b32 d0, [own];", "b32"
    ),
    *snippets("cvt.u64.u32 w0, own; cvta.shared.u64 w1, w0; cvta.to.shared.u64 d0, w1;", "", "b64"),
    *snippets(
        """<fence.sc.cta,fence.acq_rel.cluster,fence.acq_rel.gpu,fence.sc.sys,membar.cta,membar.gl,membar.sys>;
        mov.b32 d0, tid;"""
    ),
    *snippets("fence.<proxy.async.global,proxy.async.shared::cta,proxy.async.shared::cluster>; mov.b32 d0, tid;"),
    *snippets("fence.mbarrier_init.release.cluster; mov.b32 d0, tid;"),
    *snippets(
        """.local .b32 word[1]; mov.u64 w0, word; cvta.local.u64 w0, w0; cvta.to.local.u64 w0, w0;
        st.local.b32 [w0], tid; ld.local.b32 d0, [word];"""
    ),
    *snippets(
        """createpolicy.fractional.L2::evict_<first,normal,unchanged,last.L2::evict_first,last.L2::evict_unchanged>.b64
        w0, 0.5; st.global.L2::cache_hint.b32 [slot], a, w0; ld.global.L2::cache_hint.b32 d0, [slot], w0;""",
        "b32",
    ),
    *snippets(
        """.local .align 16 .b8 stack[16]; mov.u64 w0, stack; st.local.v4.b32 [w0], {a, b, c, e};
        st.local.v2.b32 [w0+8], {e, c}; cvt.u64.u32 w1, a; and.b64 w1, w1, 8; add.u64 w1, w0, w1;
        ld.local.v2.b32 {d0, d1}, [w1]; ld.local.v4.b32 {r0, r1, d2, r3}, [w0];""",
        FOUR,
        "b32 b32 b32",
    ),
    *snippets("mov.b64 w0, sources; cvta.param.u64 w0, w0; ld.b64 w0, [w0]; sub.u64 d0, from, w0;", "", "b64"),
    *snippets("ld.global.b16 d0, [table+2];", outside=".global .align 4 .b8 table[6] = {1, 2, 3, 4};"),
]


def _atomics(operation, kinds, space="global", sources=2):
    """The word that an atomic finds, and the one that it leaves."""
    at, samples = "[slot]" if "global" in space else "[own]", []
    for kind in kinds.split():
        bits = {"f16x2": 32, "bf16x2": 32}.get(kind, kind[-2:])
        find = f"atom.{space}.{operation}.{kind} d1, {at}, {'b, c' if sources == 3 else 'b'};"
        plain = "global" if "global" in space else "shared"
        body = f"st.{plain}.b{bits} {at}, a; {find} ld.{plain}.b{bits} d0, {at};"
        samples += snippets(body, f"{kind} " * sources, f"{kind} {kind}", warps=8)
    return samples


_KEPT = "st.global.b32 [slot], a; {} ld.global.b32 d0, [slot];"
ATOMICS = [
    *(
        sample
        for space in ("global", "shared")
        for sample in (
            *_atomics("add", "u32 s32 u64 f32 f64", space),
            *_atomics("add.noftz", "f16 bf16 f16x2 bf16x2", space),
            *_atomics("<min,max>", "u32 s32 u64 s64", space),
            *_atomics("<and,or,xor,exch>", "b32 b64", space),
            *_atomics("<inc,dec>", "u32", space),
            *_atomics("cas", "b16 b32 b64", space, sources=3),
        )
    ),
    *_atomics("add", "u32", "global.<gpu.acq_rel,cta.acquire,cluster.release,sys.relaxed>"),
    *_atomics("add", "u32", "shared::cta"),
    *snippets(_KEPT.format("red.global.<add,min,max,inc,dec>.u32 [slot], b;"), "u32 u32", warps=8),
    *snippets(_KEPT.format("red.global.<and,or,xor>.b32 [slot], b;"), "u32 u32", warps=8),
    *snippets(_KEPT.format("red.<relaxed.cta,release.cluster,relaxed.gpu,release.sys>.add.u32 [slot], b;"), "u32 u32"),
    *(
        sample
        for form, bits in (("max.s32", 32), ("min.s64", 64), ("add.u64", 64), ("xor.b64", 64), ("add.f64", 64))
        for sample in snippets(
            _KEPT.replace("32", str(bits)).format(f"red.global.{form} [slot], b;"),
            f"{form[-3:]} " * 2,
            form[-3:],
            warps=8,
        )
    ),
    *snippets(_KEPT.format("red.global.add.noftz.bf16x2 [slot], b;"), "bf16x2 bf16x2", warps=8),
    *snippets(_KEPT.format("red.global.add.noftz.bf16 [slot], b;"), "bf16x2 bf16", warps=8),
    *snippets(_KEPT.format("red.global.add.noftz.f16x2 [slot], b;"), "f16x2 f16x2", warps=8),
    *snippets(
        """st.global.v4.b32 [slot], {a, b, b, a}; atom.global.add.v2.f32 {d0, d1}, [slot], {b, b};
        red.global.add.v2.f32 [slot+8], {a, a}; ld.global.v2.b64 {d2, d3}, [slot];""",
        "f32 f32",
        "b32 b32 b64 b64",
        warps=8,
    ),
    *snippets(
        """atom.global.add.v4.f32 {r0, r1, r2, r3}, [slot], {a, b, a, b}; red.global.add.v4.f32 [slot], {a, a, b, b};
        ld.global.v2.b64 {d0, d1}, [slot];""",
        "f32:moderate f32:moderate",
        "b64 b64",
    ),
    *snippets(
        """atom.global.add.noftz.v8.f16 {h0, h1, h2, h3, h4, h5, h6, h7}, [slot], {a, b, a, a, b, b, b, a};
        red.global.<add,min,max>.noftz.v8.f16 [slot], {b, a, a, b, a, b, a, a}; ld.global.v2.b64 {d0, d1}, [slot];""",
        "f16 f16",
        "b64 b64",
        warps=8,
    ),
    # Many threads meet at each word, as in a histogram.
    *snippets(
        """st.shared.b32 [own], 0; bar.sync 0; and.b32 r0, a, 0xe0; add.u32 r0, r0, base;
        red.shared<,::cta>.add.u32 [r0], tid; atom.shared.add.u32 r1, [r0], 1; bar.sync 0; ld.shared.b32 d0, [own];""",
        ANY,
    ),
]

_PEER = "xor.b32 r0, cta, 1; mapa.shared::cluster.u32 r1, own, r0;"
CLUSTERS = [
    *snippets(
        f"""st.shared.b32 [own], thread; barrier.cluster.arrive<,.aligned,.release.aligned>;
        barrier.cluster.wait<,.acquire.aligned>; {_PEER} ld.shared::cluster.b32 d0, [r1];
        barrier.cluster.arrive.relaxed; barrier.cluster.wait;""",
        ctas=2,
    ),
    *snippets(
        f"""st.shared.b32 [own], cta; {CLUSTER_SYNC} {_PEER}
        <st.shared::cluster,red.shared::cluster.add>.u32 [r1], thread; {CLUSTER_SYNC} ld.shared.b32 d0, [own];""",
        ctas=4,
    ),
    *snippets(
        f"""st.shared.b32 [own], cta; {CLUSTER_SYNC} {_PEER} atom.shared::cluster.exch.b32 d1, [r1], thread;
        {CLUSTER_SYNC} ld.shared.b32 d0, [own];""",
        results="b32 b32",
        ctas=2,
    ),
    *snippets(
        f"""st.shared.b32 [own], thread; {CLUSTER_SYNC} cvt.u64.u32 w0, own; cvta.shared.u64 w0, w0;
        mapa.u64 w0, w0, 3; ld.b32 d0, [w0]; {CLUSTER_SYNC}""",
        ctas=4,
    ),
    *snippets(f"{_PEER} mov.b32 d0, r1; mov.b32 d1, base;", results="b32 b32", ctas=4),
    *snippets("mov.u32 d0, %<cluster_ctarank,cluster_nctarank,laneid>;", warps=1, ctas=2),
    *(
        sample
        for name in ("tid", "ntid", "ctaid", "nctaid", "clusterid", "nclusterid", "cluster_ctaid", "cluster_nctaid")
        for sample in snippets(
            f"mov.u32 d0, %{name}.x; mov.u32 d1, %{name}.y; mov.u32 d2, %{name}.z;", results="b32 b32 b32", ctas=2
        )
    ),
]

_ACROSS_WARPS = "xor.b32 r0, tid, 32; mad.lo.u32 r0, r0, 32, base; ld.shared.b32 d0, [r0];"
_CALLEE = """.func (.param .align 16 .b8 out[16]) swap(.param .align 16 .b8 in[16]) {
.reg .b32 x<4>; .reg .pred odd;
ld.param::func.v4.b32 {x0, x1, x2, x3}, [in]; st.param::func.v4.b32 [out], {x3, x2, x1, x0};
and.b32 x0, x0, 1; setp.ne.u32 odd, x0, 0; @odd ret;
ld.param::func.v2.b32 {x0, x1}, [in]; st.param::func.v2.b32 [out], {x0, x1}; ret;
}"""
CONTROL = [
    *snippets(
        f"st.shared.b32 [own], a; <bar,bar.cta,barrier,barrier.cta>.sync 0; {_ACROSS_WARPS}",
        ANY,
    ),
    *snippets(
        f"st.shared.b32 [own], a; shr.u32 r1, tid, 6; add.u32 r1, r1, 2; bar.sync r1, 64; {_ACROSS_WARPS}", ANY, warps=4
    ),
    *snippets(f"st.shared.b32 [own], a; barrier.sync.aligned 3, 64; {_ACROSS_WARPS}", ANY),
    *snippets(
        f"""st.shared.b32 [own], a; mov.b32 d0, 0; setp.lt.u32 p0, tid, 32; @p0 bra GIVE; bar.sync 1, 64;
        {_ACROSS_WARPS} bra.uni DONE;
        GIVE: <bar.arrive,bar.cta.arrive,barrier.arrive,barrier.cta.arrive.aligned> 1, 64; DONE:""",
        ANY,
    ),
    *snippets(
        """mov.b32 d0, 0; and.b32 r0, a, 7; AGAIN: mad.lo.u32 d0, d0, 3, r0; sub.s32 r0, r0, 1; setp.gt.s32 p0, r0, 0;
        @p0 bra AGAIN; shfl.sync.bfly.b32 d0, d0, 1, 31, -1;""",
        ANY,
    ),
    *snippets("setp.lt.u32 p0, tid, 32; @p0 <ret,ret.uni,exit>; mov.b32 d0, tid;"),
    *snippets("mov.b32 r0, 1; { .reg .b32 r0; mov.b32 r0, 2; mov.b32 r1, r0; } mad.lo.u32 d0, r1, 10, r0;"),
    *snippets("ld.param::entry.v2.b32 {r0, r1}, [sources]; mov.b64 w0, {r0, r1}; sub.u64 d0, from, w0;", "", "b64"),
    *snippets(
        "ld.param::entry.v4.b16 {h0, h1, h2, h3}, [sources]; mov.b64 w0, {h0, h1, h2, h3}; sub.u64 d0, from, w0;",
        results="b64",
    ),
    *snippets("ld.param::entry.u64 w0, [sources]; sub.u64 d0, from, w0;", "", "b64"),
    *snippets(
        """{ .param .align 16 .b8 given[16]; .param .align 16 .b8 got[16]; st.param.v4.b32 [given], {a, b, c, e};
        st.param.v2.b32 [given+8], {e, c}; call.uni (got), swap, (given); ld.param.v4.b32 {d0, r0, r1, d1}, [got];
        ld.param.v2.b32 {r0, d2}, [got]; }""",
        FOUR,
        "b32 b32 b32",
        outside=_CALLEE,
    ),
]

_ASSERT = """.extern .func __assertfail(.param .b64 m, .param .b64 f, .param .b32 l, .param .b64 n, .param .b64 s);
.global .align 1 .b8 message[3] = {110, 111};"""
# The offset comes from memory, so that the assembler cannot see it.
_OFFSET = "ld.global.b32 r0, [slot]; add.u32 r0, r0, own; mov.b32 d0, 0;"
# The driver has no code of its own for these, so it and the emulator name them differently.
WRONG_CTA = [
    *snippets(f"{CLUSTER_SYNC} {_PEER} ld.shared.b32 d0, [r1]; {CLUSTER_SYNC}", ctas=2),
    *snippets("add.u32 r0, cta, 2; mapa.shared::cluster.u32 r1, own, r0; ld.shared::cluster.b32 d0, [r1];", ctas=2),
]
FAULTS = [
    *snippets("ld.global.b32 d0, [slot+2];"),
    *snippets("mov.b32 d0, 0; st.global.v4.b32 [slot+8], {tid, tid, tid, tid};"),
    *snippets("ld.global.b64 w0, [slot]; ld.global.b32 d0, [w0+64];"),
    *snippets("mov.b32 d0, 0; st.global.b32 [slot+32], 1;"),
    *snippets(f"{_OFFSET} ld.shared.v2.b32 {{d0, d1}}, [r0+4];", results="b32 b32"),
    *snippets(f"{_OFFSET} ldmatrix.sync.aligned.m8n8.x1.shared.b16 {{d0}}, [r0+8];"),
    *snippets(f"{_OFFSET} ld.shared.b32 d0, [r0+<8192,1048576>];"),
    *WRONG_CTA,
    *snippets("mov.b32 d0, 0; setp.eq.u32 p0, tid, 33; @p0 trap;"),
    *snippets(
        """mov.b32 d0, 0; cvta.global.u64 w0, message; { .param .b64 m; .param .b64 f; .param .b32 l; .param .b64 n;
        .param .b64 s; st.param.b64 [m], w0; st.param.b64 [f], w0; st.param.b32 [l], 1; st.param.b64 [n], w0;
        st.param.b64 [s], 1; call.uni __assertfail, (m, f, l, n, s); }""",
        outside=_ASSERT,
        warps=1,
    ),
]
