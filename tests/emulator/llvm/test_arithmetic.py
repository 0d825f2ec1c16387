"""One instruction at a time. Many of the values are the examples of LLVM's language reference."""

import numpy as np
import pytest

from layoutfuzz.errors import KernelFault, Unsupported
from tests.support.llvm import run

_DTYPES = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64, "half": np.float16, "float": np.float32}
LAST_ACTIVE = "call i32 @llvm.experimental.vector.extract.last.active.v3i32(<3 x i32> <i32 5, i32 6, i32 poison>"


def bf16_dot(a, b, c, d, start):
    factors = f"<2 x bfloat> <bfloat {a}, bfloat {c}>, <2 x bfloat> <bfloat {b}, bfloat {d}>"
    return f"%d = call bfloat @llvm.amdgcn.fdot2.bf16.bf16({factors}, bfloat {start}); fpext bfloat %d to float"


def value(lines, kind, **options):
    *before, last = lines.split("; ")
    return run("\n".join([*before, f"%r = {last}"]), kind=kind, dtype=_DTYPES[kind], **options)[0]


@pytest.mark.parametrize(
    ("lines", "kind", "expected"),
    [
        ("add i8 127, 1", "i8", -128),
        ("sub nsw i32 0, 5", "i32", -5),
        ("mul nuw i64 4294967296, 3", "i64", 3 << 32),
        ("sdiv i32 -7, 2", "i32", -3),
        ("srem i32 -7, 2", "i32", -1),
        ("udiv i8 -7, 2", "i8", 124),
        ("shl i32 1, 10", "i32", 1024),
        ("lshr i8 -2, 1", "i8", 0x7F),
        ("ashr i8 -2, 1", "i8", -1),
        ("and i32 15, 40", "i32", 8),
        ("or i32 15, 40", "i32", 47),
        ("xor i32 15, 40", "i32", 39),
        ("trunc i32 257 to i8", "i8", 1),
        ("sext i8 -1 to i16", "i16", -1),
        ("zext i1 true to i32", "i32", 1),
        ("%c = icmp ule i16 -4, 5; sext i1 %c to i8", "i8", 0),
        ("%c = icmp slt i16 -4, 5; sext i1 %c to i8", "i8", -1),
        ("call i8 @llvm.fshl.i8(i8 255, i8 0, i8 15)", "i8", -128),
        ("call i8 @llvm.fshl.i8(i8 15, i8 15, i8 11)", "i8", 120),
        ("call i8 @llvm.fshr.i8(i8 15, i8 15, i8 11)", "i8", 225 - 256),
        ("call i8 @llvm.fshr.i8(i8 0, i8 255, i8 8)", "i8", -1),
        ("%s = call i4 @llvm.uadd.sat.i4(i4 8, i4 8); zext i4 %s to i8", "i8", 15),
        ("%s = call i4 @llvm.usub.sat.i4(i4 2, i4 6); zext i4 %s to i8", "i8", 0),
        ("call i8 @llvm.bitreverse.i8(i8 182)", "i8", 0b01101101),
        ("%s = call i3 @llvm.bitreverse.i3(i3 1); zext i3 %s to i8", "i8", 4),
        ("call i32 @llvm.bswap.i32(i32 16909060)", "i32", 0x04030201),
        ("call i64 @llvm.ctpop.i64(i64 -2)", "i64", 63),
        ("call i32 @llvm.ctlz.i32(i32 2, i1 false)", "i32", 30),
        ("call i32 @llvm.cttz.i32(i32 0, i1 false)", "i32", 32),
        ("call i8 @llvm.abs.i8(i8 -5, i1 true)", "i8", 5),
        ("call i8 @llvm.smax.i8(i8 -1, i8 1)", "i8", 1),
        ("call i8 @llvm.umax.i8(i8 -1, i8 1)", "i8", -1),
        ("call i8 @llvm.vector.reduce.smax.v2i8(<2 x i8> <i8 -1, i8 1>)", "i8", 1),
        ("call i8 @llvm.vector.reduce.add.v4i8(<4 x i8> splat (i8 3))", "i8", 12),
        (
            "%p = call { i8, i1 } @llvm.sadd.with.overflow.i8(i8 127, i8 1); "
            "%c = extractvalue { i8, i1 } %p, 1; zext i1 %c to i8",
            "i8",
            1,
        ),
        ("bitcast <2 x i16> <i16 1, i16 2> to i32", "i32", 0x20001),
        ("bitcast <8 x i1> <i1 true, i1 0, i1 0, i1 1, i1 0, i1 0, i1 0, i1 0> to i8", "i8", 9),
        ("%i = add i32 %t, 1; extractelement <2 x i8> <i8 5, i8 6>, i32 1", "i8", 6),
        ("%i = and i32 %t, 1; extractelement <2 x i8> <i8 5, i8 6>, i32 %i", "i8", 5),
        (
            "%v = shufflevector <2 x i8> <i8 1, i8 2>, <2 x i8> <i8 3, i8 4>, <2 x i32> <i32 3, i32 0>; "
            "bitcast <2 x i8> %v to i16",
            "i16",
            0x0104,
        ),
        ("%s = insertvalue { i8, { i8, i8 } } poison, i8 4, 1, 1; extractvalue { i8, { i8, i8 } } %s, 1, 1", "i8", 4),
        # Selectors, lowest first: byte 0 of the second word, byte 3 of the first, 0, 255.
        (
            f"call i32 @llvm.amdgcn.perm(i32 {0x44332211}, i32 {0x08070605}, i32 {0x0D0C0700})",
            "i32",
            0xFF004405 - 2**32,
        ),
        (f"call i32 @llvm.amdgcn.perm(i32 0, i32 {0x8000}, i32 {0x0C0C0908})", "i32", 0xFF),
        ("fadd half 0xH6800, 0xH3C00", "half", 2048),
        ("fsub float 1.500000e+00, 0x3FD0000000000000", "float", 1.25),
        ("fneg float f0x40000000", "float", -2),
        ("call float @llvm.maxnum.f32(float +qnan, float -inf)", "float", -np.inf),
        ("call float @llvm.fma.f32(float 2.0, float 3.0, float 1.0)", "float", 7),
        ("bitcast bfloat +nan(0x3F) to i16", "i16", 0x7FFF),
        ("fpext bfloat 0xR4040 to float", "float", 3),
        ("sitofp i8 -1 to float", "float", -1),
        ("fptosi double -123.9 to i32", "i32", -123),
        ("%c = fcmp one float +qnan, 5.0; zext i1 %c to i8", "i8", 0),
        ("%c = fcmp ueq float +qnan, 5.0; zext i1 %c to i8", "i8", 1),
        ("%c = fcmp olt float 4.0, 5.0; zext i1 %c to i8", "i8", 1),
        ("call i8 @llvm.sadd.sat.i8(i8 100, i8 100)", "i8", 127),
        ("call i64 @llvm.ssub.sat.i64(i64 -2, i64 9223372036854775807)", "i64", -(2**63)),
        ("call i8 @llvm.scmp.i8.i32(i32 -1, i32 1)", "i8", -1),
        ("call i8 @llvm.ucmp.i8.i32(i32 -1, i32 1)", "i8", 1),
        ("call i8 @llvm.fptosi.sat.i8.f32(float -300.0)", "i8", -128),
        ("call i8 @llvm.fptoui.sat.i8.f32(float +qnan)", "i8", 0),
        ("%w = zext i64 -1 to i128; %p = mul nuw i128 %w, %w; %h = lshr i128 %p, 64; trunc i128 %h to i64", "i64", -2),
        ("%w = sext i8 -3 to i65; %p = mul i65 %w, -1; %h = lshr i65 %p, 1; trunc i65 %h to i64", "i64", 1),
        ("%c = icmp slt i65 -1, 0; zext i1 %c to i8", "i8", 1),
        ("call float @llvm.canonicalize.f32(float 1.5)", "float", 1.5),
        (
            "%v = fadd <2 x half> <half 1.0, half 2.0>, splat (half 1.0); "
            "call float @llvm.amdgcn.fdot2(<2 x half> %v, <2 x half> %v, float 1.0, i1 false)",
            "float",
            14,
        ),
        (bf16_dot("3.0", "5.0", "2.0", "-1.0", "0.5"), "float", 13.5),
        (bf16_dot("0xR0040", "0xR7E80", "0.0", "0.0", "0.0"), "float", 0),  # a denormal factor
        (bf16_dot("0xR0080", "0.5", "0.0", "0.0", "0.0"), "float", 0),  # a denormal product
        (f"{LAST_ACTIVE}, <3 x i1> <i1 true, i1 true, i1 false>, i32 poison)", "i32", 6),
        (f"{LAST_ACTIVE}, <3 x i1> zeroinitializer, i32 9)", "i32", 9),
        (f"call i32 @llvm.amdgcn.sdot4(i32 {0x02FF}, i32 {0x0305}, i32 10, i1 false)", "i32", 11),
        # Each lies just above a tie, which a rounding to a wider type on the way would land on.
        (f"%b = fptrunc double {1 + 2**-8 + 2**-40} to bfloat; fpext bfloat %b to float", "float", 1 + 2**-7),
        (f"sitofp i64 {2**62 + 2**38 + 1} to float", "float", 2**62 + 2**39),
        # What is undefined is discarded on the way.
        ("and i32 undef, 0", "i32", 0),
        ("or i32 undef, -1", "i32", -1),
        ("select i1 true, i32 3, i32 poison", "i32", 3),
        ("%w = bitcast <2 x i16> <i16 7, i16 poison> to i32; %s = add i32 %w, 1; trunc i32 %s to i16", "i16", 8),
        ("%w = bitcast <2 x i16> <i16 poison, i16 7> to i32; lshr i32 %w, 16", "i32", 7),
        ("%s = insertvalue { i8, float } poison, float 2.0, 1; extractvalue { i8, float } %s, 1", "float", 2),
        (
            "%w = and i32 undef, 133169152; %f = bitcast i32 %w to float; %p = fmul float %f, 2.0; "
            "%b = bitcast float %p to i32; trunc i32 %b to i16",
            "i16",
            0,
        ),
        ("%f = freeze i32 poison; sub i32 %f, %f", "i32", 0),
    ],
)
def test_value(lines, kind, expected):
    assert value(lines, kind) == expected


@pytest.mark.parametrize(
    "lines",
    [
        "add i8 undef, 1",
        "add nsw i8 127, 1",
        "sub nuw i8 0, 1",
        "%m = mul nsw i64 4294967296, 2147483648; trunc i64 %m to i8",
        "or disjoint i8 3, 1",
        "shl i8 1, 8",
        "shl nuw i8 -128, 1",
        "shl nsw i8 64, 1",
        "lshr exact i8 3, 1",
        "trunc nuw i16 256 to i8",
        "trunc nsw i16 128 to i8",
        "zext nneg i4 -1 to i8",
        "udiv i8 1, 0",
        "fptosi float 300.0 to i8",
        "%c = icmp samesign ult i8 -1, 1; zext i1 %c to i8",
        "select i1 poison, i8 1, i8 2",
        "extractelement <2 x i8> zeroinitializer, i32 2",
        "%v = shufflevector <1 x i8> <i8 1>, <1 x i8> poison, <1 x i32> <i32 poison>; bitcast <1 x i8> %v to i8",
        "%w = bitcast <2 x i8> <i8 poison, i8 7> to i16; %s = add i16 %w, 1; %h = lshr i16 %s, 8; trunc i16 %h to i8",
    ],
)
def test_poison_that_reaches_an_output_is_a_fault(lines):
    with pytest.raises(KernelFault, match="use of poison or undef: it reaches global memory"):
        value(lines, "i8")


@pytest.mark.parametrize(("target", "expected"), [("gfx1100", 1.515625), ("gfx1200", 1.5078125)])
def test_a_bf16_dot_product_is_rounded_on_gfx11_and_cut_off_on_gfx12(target, expected):
    assert value(bf16_dot("1.0078125", "1.5", "0.0", "0.0", "0.0"), "float", target=target) == expected


def test_a_partly_undefined_float_is_still_no_answer():
    with pytest.raises(KernelFault, match=r"reaches byte \d of out"):
        value("%w = and i32 undef, 133169152; %f = bitcast i32 %w to float; fmul float %f, 2.0", "float")


def test_frozen_poison_is_still_no_answer():
    with pytest.raises(KernelFault, match="reaches byte 0 of out"):
        value("freeze i8 poison", "i8")


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("va_arg ptr null, i32", "va_arg"),
        ("call i32 @llvm.amdgcn.made.up.i32(i32 1)", "llvm.amdgcn.made.up"),
        ("add brandnew i32 1, 2", "brandnew"),
        ('call i32 asm "v_mov_b32 $0, $1", "=v,v"(i32 1)', "v_mov_b32"),
        (
            "call half @llvm.amdgcn.fdot2.f16.f16(<2 x half> poison, <2 x half> poison, half 0.0)",
            r"\(v2f16, v2f16, f16\)",
        ),
        ("call i32 @llvm.amdgcn.perm(i32 1, i32 2, i32 3, i1 true)", r"\(i32, i32, i32, i1\)"),
        ("sdiv i128 1, 2", r"sdiv in the form \(i128, i128\)"),
        ("xor disjoint i32 1, 2", "xor disjoint"),
        ("addrspacecast ptr addrspace(3) @smem to ptr", r"\(p3\) -> p0"),
        ("alloca i32, align 4, addrspace(5)", "alloca"),
    ],
)
def test_what_is_unknown_is_unsupported_and_named(line, named):
    with pytest.raises(Unsupported, match=named):
        value(line, "i32")


def test_a_float_sum_of_a_vector_goes_in_order():
    """Each 1 is lost against 2**24, though together they would not be."""
    call = "call float @llvm.vector.reduce.fadd.v2f32(float 16777216.0, <2 x float> splat (float 1.0))"
    assert run(f"%r = {call}", kind="float", dtype=np.float32)[0] == 2**24


@pytest.mark.parametrize("operands", ["float 0.0, float -0.0", "float -0.0, float 0.0"])
@pytest.mark.parametrize("name", ["maxnum", "maximum", "maximumnum", "minnum", "minimum", "minimumnum"])
def test_minus_zero_is_less_than_zero(name, operands):
    assert np.signbit(value(f"call float @llvm.{name}.f32({operands})", "float")) == name.startswith("min")


def test_the_pieces_of_two_over_pi():
    calls = (f"%r = call double @llvm.amdgcn.trig.preop.f64(double 1.0, i32 {piece})" for piece in (0, 1))
    pieces = [run(call, kind="double", dtype=np.float64)[0] for call in calls]
    assert [each.hex() for each in pieces] == ["0x1.45f306dc9c882p-1", "0x1.4a7f09d5f47d4p-54"]


def test_a_kernel_that_allows_it_flushes_denormal_f32():
    line, attributes = "%r = fmul float 0x3800000000000000, 2.0", 'attributes #0 = { "denormal-fp-math-f32"="%s" }'
    assert run(line, kind="float", dtype=np.float32, functions=attributes % "ieee")[0] == 2.0**-126
    assert run(line, kind="float", dtype=np.float32, functions=attributes % "preserve-sign")[0] == 0


SATURATE = "call void @llvm.amdgcn.s.setreg(i32 1473, i32 1)\n"


@pytest.mark.parametrize(
    ("target", "mode", "call", "codes"),
    [
        ("gfx942", "", "pk.fp8.f32(float 1.0, float 300.0, i32 0, i1 false)", [0x40, 0x80, 0, 0]),
        ("gfx942", SATURATE, "pk.fp8.f32(float -0.0, float 300.0, i32 513, i1 true)", [1, 2, 0, 0x7F]),
        ("gfx1200", "", "pk.fp8.f32(float 1.0, float 500.0, i32 0, i1 false)", [0x38, 0x7F, 0, 0]),
        ("gfx1200", SATURATE, "pk.bf8.f32(float 1.0e9, float +inf, i32 0, i1 false)", [0x7B, 0x7C, 0, 0]),
    ],
)
def test_fp8_has_the_targets_format_and_saturates_by_the_waves_mode(target, mode, call, codes):
    assert run(f"{mode}%r = call i32 @llvm.amdgcn.cvt.{call}", dtype=np.uint8, count=4, target=target)[0] == codes


def test_the_mode_that_saturates_fp8_saturates_f16_too():
    line = "%r = fmul <2 x half> <half 256.0, half +inf>, splat (half 256.0)"
    assert run(line, kind="<2 x half>", dtype=np.float16, count=2)[0] == [np.inf, np.inf]
    assert run(SATURATE + line, kind="<2 x half>", dtype=np.float16, count=2)[0] == [65504, np.inf]


def test_a_scale_counts_only_by_its_exponent():
    line = f"%r = call <2 x float> @llvm.amdgcn.cvt.scalef32.pk.f32.fp4(i32 {0xF300}, float 6.0, i32 1)"
    assert run(line, kind="<2 x float>", dtype=np.float32, count=2, target="gfx950")[0] == [1.5 * 4, -6 * 4]
