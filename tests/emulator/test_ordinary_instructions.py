"""What ordinary kernels and their maths libraries add to the tables, held to the PTX manual and LLVM's reference."""

import numpy as np
import pytest

from layoutfuzz.emulator.launch import UNWRITTEN
from tests.emulator.running import outputs, run
from tests.support import llvm

ONE, TINY, INFINITY, NAN = "0f3F800000", "0f30800000", "0f7F800000", "0f7FC00000"
STACK = ".local .align 4 .b8 stack[8]; mov.u32 r0, stack;"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("add.cc.u32 r0, 0xFFFFFFFF, 1; addc.u32 d0, 5, 0;", 6),
        ("add.cc.s32 r0, -2, 1; addc.s32 d0, 5, 0;", 5),
        ("add.cc.u32 r0, -1, 1; addc.cc.u32 r0, -1, 0; addc.u32 d0, 0, 0;", 1),
        ("sub.cc.u32 r0, 1, 2; subc.u32 d0, 5, 0;", 4),
        ("sub.cc.u32 r0, 2, 2; subc.u32 d0, 5, 0;", 5),
        ("mad.lo.cc.u32 r0, 0x80000001, 7, 0x80000000; madc.hi.u32 d0, 0x80000001, 7, 10;", 14),
        ("mad.hi.cc.u32 r0, 0x80000000, 4, -2; madc.lo.u32 d0, 3, 4, 5;", 18),
        (f"fma.rp.f32 d0, {TINY}, {TINY}, {ONE};", 0x3F800001),
        (f"fma.rz.f32 d0, {TINY}, 0fB0800000, {ONE};", 0x3F7FFFFF),
        (f"fma.rm.f32 d0, {TINY}, {TINY}, {ONE};", 0x3F800000),
        (f"fma.rm.f32 d0, {ONE}, {ONE}, 0fBF800000;", 0x80000000),
        (f"cvt.sat.f32.f32 d0, {INFINITY};", 0x3F800000),
        (f"cvt.sat.f32.f32 d0, {TINY};", 0x30800000),
        (f"cvt.sat.f32.f32 d0, {NAN};", 0),
        (f"testp.infinite.f32 p0, {INFINITY}; selp.b32 d0, 1, 2, p0;", 1),
        (f"testp.finite.f32 p0, {NAN}; selp.b32 d0, 1, 2, p0;", 2),
        (f"testp.notanumber.f32 p0, {NAN}; selp.b32 d0, 1, 2, p0;", 1),
        (f"testp.number.f32 p0, {INFINITY}; selp.b32 d0, 1, 2, p0;", 1),
    ],
)
def test_ptx_arithmetic(body, expected):
    assert outputs(body, warps=1) == [[expected] * 32]


def test_each_thread_has_its_own_local_memory():
    body = f"{STACK} st.local.v2.b32 [r0], {{tid, 77}}; and.b32 r1, tid, 4; add.u32 r0, r0, r1; ld.local.b32 d0, [r0];"
    assert outputs(body, warps=1) == [[77 if lane & 4 else lane for lane in range(32)]]


def test_one_generic_address_may_lead_to_either_of_two_local_arrays():
    body = f"""{STACK} .local .b32 other[1]; st.local.b32 [stack], 5; st.local.b32 [other], 6; mov.u64 w0, stack;
        mov.u64 w1, other; setp.lt.u32 p0, tid, 16; selp.b64 w0, w0, w1, p0; cvta.local.u64 w0, w0;
        ld.b32 r1, [w0]; add.u32 r1, r1, 10; st.b32 [w0], r1; ld.local.b32 d0, [stack];"""
    assert outputs(body, warps=1) == [[15] * 16 + [5] * 16]


@pytest.mark.parametrize("space", ["local", "param"])
def test_a_function_may_take_the_address_of_its_parameter(space):
    callee = f""".func (.param .b32 out) pick(.param .align 4 .b8 in[8]) {{ .reg .b32 at, odd;
        mov.u32 odd, %laneid; and.b32 odd, odd, 4; mov.b32 at, in; add.u32 at, at, odd;
        ld.{space}.b32 at, [at]; st.param.b32 [out], at; ret; }}"""
    body = """.param .align 4 .b8 given[8]; .param .b32 got; st.param.v2.b32 [given], {tid, 77};
        call.uni (got), pick, (given); ld.param.b32 d0, [got];"""
    assert outputs(body, warps=1, outside=callee) == [[77 if lane & 4 else lane for lane in range(32)]]


@pytest.mark.parametrize(
    ("access", "symptom"),
    [
        ("st.local.b32 [r0+8], tid;", "out-of-bounds access"),
        ("st.local.b32 [r0+-4], tid;", "out-of-bounds access"),
        ("ld.local.b32 d0, [r0+2];", "misaligned address"),
        ("st.local.b32 [r0], tid; ld.local.b32 d0, [r0+4];", UNWRITTEN),
    ],
)
def test_local_memory_is_checked(access, symptom):
    done = run(f"{STACK} {access}", warps=1)
    assert (done.fault or done.hazard).symptom == symptom


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("exp2.f32(float -140.0)", 2.0**-140),
        ("amdgcn.exp2.f32(float -140.0)", 0),
        ("amdgcn.log.f32(float 8.0)", 3),
        ("amdgcn.rsq.f32(float 16.0)", 0.25),
        ("amdgcn.fmed3.f32(float 9.0, float 1.0, float 4.0)", 4),
        ("amdgcn.fmed3.f32(float 9.0, float +qnan, float 4.0)", 4),
        ("round.f32(float -2.5)", -3),
        ("roundeven.f32(float -2.5)", -2),
        ("ldexp.f32.i32(float 3.0, i32 -2)", 0.75),
    ],
)
def test_llvm_arithmetic(call, expected):
    assert llvm.run(f"%r = call float @llvm.{call}", kind="float", dtype=np.float32)[0] == expected


def test_frexp_gives_a_fraction_and_an_exponent():
    split = "%s = call { float, i32 } @llvm.frexp.f32.i32(float 0.1875)\n%r = extractvalue { float, i32 } %s, "
    assert llvm.run(split + "0", kind="float", dtype=np.float32)[0] == 0.75
    assert llvm.run(split + "1")[0] == -2


def test_pkrtz_rounds_towards_zero_and_never_overflows():
    body = "%r = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float -2051.0, float 131072.0)"
    assert llvm.run(body, kind="<2 x half>", dtype=np.float16, count=2)[0] == [-2050, 65504]


@pytest.mark.parametrize("bit", range(10))
def test_each_class_of_float_has_its_bit(bit):
    in_order = [0x7F800001, 0x7FC00000, 0xFF800000, 0xBF800000, 0x80000001, 0x80000000, 0, 1, 0x3F800000, 0x7F800000]
    body = f"%f = bitcast i32 %x to float\n%c = call i1 @llvm.is.fpclass.f32(float %f, i32 {1 << bit})"
    assert llvm.run(f"{body}\n%r = zext i1 %c to i32", in_order)[:10] == [each == bit for each in range(10)]
