"""Expected values come from the examples and descriptions in AMD's ISA guides and in MLIR's `amdgpu` dialect."""

import numpy as np
import pytest

from layoutfuzz.errors import KernelFault, Unsupported
from tests.support.llvm import run, when

A, B, C, D = 10, 11, 12, 13
OLD = 99
ODD_LANES = "%c = trunc i32 %t to i1"


def span(first, last):
    return list(range(first, last + 1)) if first <= last else list(range(first, last - 1, -1))


def test_bpermute_follows_both_examples_of_the_isa_guide():
    source = "%s = add i32 %t, 10\n"
    permute = "call i32 @llvm.amdgcn.ds.bpermute(i32 %x, i32 %s)"
    assert run(f"{source}%r = {permute}", [0, 0, 12, 4])[:4] == [A, A, D, B]
    assert run(source + when(ODD_LANES, permute), [0, 0, 12, 4])[:4] == [-1, 0, -1, B]


@pytest.mark.parametrize(("target", "lane"), [("gfx942", 35), ("gfx1100", 3)])
def test_bpermute_ignores_high_address_bits_and_stays_in_its_wave(target, lane):
    got = run("%r = call i32 @llvm.amdgcn.ds.bpermute(i32 1164, i32 %t)", target=target, warps=2)
    assert (got[0], got[-1]) == (lane, len(got) // 2 + lane)


@pytest.mark.parametrize(
    ("pattern", "first_lanes"),
    [
        pytest.param(0x401F, span(16, 31) + span(0, 15), id="SWAPX16"),
        pytest.param(0x041F, [1, 0, 3, 2, 5, 4], id="SWAPX1"),
        pytest.param(0x1C1F, span(7, 0) + span(15, 8), id="REVERSEX8"),
        pytest.param(0x7C1F, span(31, 0), id="REVERSEX32"),
        pytest.param(0x0018 | 5 << 5, [5] * 8 + [13] * 8, id="BCASTX8 of thread 5"),
        pytest.param(0x801B, [3, 2, 1, 0, 7, 6, 5, 4], id="quads reversed"),
    ],
)
def test_swizzle_follows_the_named_patterns_in_each_half_of_a_wave(pattern, first_lanes):
    got = run(f"%r = call i32 @llvm.amdgcn.ds.swizzle(i32 %t, i32 {pattern})")
    assert got[: len(first_lanes)] == first_lanes
    assert got[32:][: len(first_lanes)] == [32 + lane for lane in first_lanes]


def dpp(control, rows=15, banks=15, bound="false", old=OLD):
    return (
        f"call i32 @llvm.amdgcn.update.dpp.i32(i32 {old}, i32 %t, i32 {control}, i32 {rows}, i32 {banks}, i1 {bound})"
    )


@pytest.mark.parametrize(
    ("call", "first_lanes"),
    [
        pytest.param(dpp(0xB1), [1, 0, 3, 2, 5, 4, 7, 6], id="quad_perm [1, 0, 3, 2]"),
        pytest.param(dpp(0x103), [*span(3, 15), OLD, OLD, OLD, 19], id="row_shl 3"),
        pytest.param(dpp(0x112), [OLD, OLD, *span(0, 13), OLD, OLD, 16], id="row_shr 2"),
        pytest.param(
            dpp(0x111, rows=5, bound="true"),
            [0, *span(0, 14), *[OLD] * 16, 0, *span(32, 46), *[OLD] * 16],
            id="row_shr 1 in rows 0 and 2, zero beyond",
        ),
        pytest.param(dpp(0x124), [*span(12, 15), *span(0, 11), 28], id="row_ror 4"),
        pytest.param(dpp(0xE4, banks=6), [*[OLD] * 4, *span(4, 11), *[OLD] * 8, 20], id="banks 1 and 2"),
        pytest.param(dpp(0x130), [*span(1, 63), OLD], id="wave_shl"),
        pytest.param(dpp(0x134), [*span(1, 63), 0], id="wave_rol"),
        pytest.param(dpp(0x138), [OLD, *span(0, 62)], id="wave_shr"),
        pytest.param(dpp(0x13C), [63, *span(0, 62)], id="wave_ror"),
        pytest.param(dpp(0x140), span(15, 0) + span(31, 16), id="row_mirror"),
        pytest.param(dpp(0x141), span(7, 0) + span(15, 8), id="row_half_mirror"),
        pytest.param(dpp(0x142), [OLD] * 16 + [15] * 16 + [31] * 16 + [47] * 16, id="row_bcast15"),
        pytest.param(dpp(0x143, bound="true"), [OLD] * 32 + [31] * 32, id="row_bcast31"),
        pytest.param(dpp(0x153), [3] * 16 + [19] * 16, id="row_share 3"),
        pytest.param(dpp(0x165), [5, 4, 7, 6, 1, 0, 3, 2, 13], id="row_xmask 5"),
    ],
)
def test_dpp(call, first_lanes):
    assert run(f"%r = {call}")[: len(first_lanes)] == first_lanes


@pytest.mark.parametrize(("bound", "got"), [("false", OLD), ("true", 0)])
def test_dpp_takes_an_inactive_source_as_out_of_bounds(bound, got):
    assert run(when(ODD_LANES, dpp(0xB1, bound=bound)))[:4] == [-1, got, -1, got]


def test_an_undefined_old_value_matters_only_in_lanes_that_keep_it():
    assert run(f"%r = {dpp(0x121, old='poison')}")[:2] == [15, 0]
    with pytest.raises(KernelFault, match=r"poison or undef.*lane 15 of warp 0"):
        run(f"%r = {dpp(0x101, old='poison')}")


def rotate(name, fetch_inactive="false"):
    selectors = f"i32 {0x87654321 - (1 << 32)}, i32 {0x0FEDCBA9}"
    return f"call i32 @llvm.amdgcn.{name}.i32(i32 {OLD}, i32 %t, {selectors}, i1 {fetch_inactive}, i1 false)"


def test_permlane16_rotates_each_row_as_in_the_isa_guide():
    assert run(f"%r = {rotate('permlane16')}", target="gfx1100") == [*span(1, 15), 0, *span(17, 31), 16]


def test_permlanex16_completes_the_isa_guides_rotation_of_a_whole_wave():
    last_of_row = "%place = and i32 %t, 15\n%c = icmp eq i32 %place, 15"
    got = run(when(last_of_row, rotate("permlanex16", "true")), target="gfx1100")
    assert got == [*[-1] * 15, 16, *[-1] * 15, 0]
    assert run(when(last_of_row, rotate("permlanex16")), target="gfx1100")[15::16] == [OLD, OLD]


@pytest.mark.parametrize(
    ("width", "first", "second"),
    [
        (16, [0, 100, 32, 132], [16, 116, 48, 148]),  # odd rows of the first trade with even rows of the second
        (32, [0, 16, 100, 116], [32, 48, 132, 148]),  # rows 2 and 3 of the first trade with rows 0 and 1 of the second
    ],
)
def test_permlane_swap(width, first, second):
    for member, starts in enumerate((first, second)):
        body = f"""
          %y = add i32 %t, 100
          %pair = call {{ i32, i32 }} @llvm.amdgcn.permlane{width}.swap(i32 %t, i32 %y, i1 false, i1 false)
          %r = extractvalue {{ i32, i32 }} %pair, {member}"""
        assert run(body, target="gfx950") == [start + place for start in starts for place in range(16)]


def test_readlane_and_readfirstlane_stay_within_a_wave():
    assert run("%r = call i32 @llvm.amdgcn.readlane.i32(i32 %t, i32 63)", warps=2) == [63] * 64 + [127] * 64
    first = run(when("%c = icmp ugt i32 %t, 4", "call i32 @llvm.amdgcn.readfirstlane.i32(i32 %t)"), warps=2)
    assert first == [-1] * 5 + [5] * 59 + [64] * 64


def test_ballot_has_a_bit_for_each_active_lane():
    body = "%b = trunc i32 %x to i1\n%r = call i64 @llvm.amdgcn.ballot.i64(i1 %b)"
    assert run(body, [1, 0, 1, *[0] * 60, 1], kind="i64", dtype=np.uint64) == [1 << 63 | 5] * 64
    assert run(when(ODD_LANES, "call i32 @llvm.amdgcn.ballot.i32(i1 true)"), target="gfx1100")[1] == 0xAAAAAAAA - (
        1 << 32
    )


def test_mbcnt_gives_the_lanes_number_as_in_the_isa_guide():
    low = (
        "%low = call i32 @llvm.amdgcn.mbcnt.lo(i32 {0}, i32 0)\n%r = call i32 @llvm.amdgcn.mbcnt.hi(i32 {0}, i32 %low)"
    )
    assert run(low.format(-1), warps=2) == span(0, 63) * 2
    assert run(low.format(2)) == [0, 0, *[1] * 32, *[2] * 30]


@pytest.mark.parametrize(
    "line",
    [
        f"%r = {dpp(0x131)}",
        "%r = call i32 @llvm.amdgcn.ds.swizzle(i32 %t, i32 49152)",
        "%r = call i32 @llvm.amdgcn.permlane64.i32(i32 %t)",
    ],
)
def test_a_mode_or_intrinsic_that_is_not_modelled_is_unsupported(line):
    with pytest.raises(Unsupported):
        run(line)


def test_permute_sends_to_the_named_lane():
    """Lanes 2n and 2n + 1 both send to lane n."""
    body = "%a = shl i32 %t, 1\n%r = call i32 @llvm.amdgcn.ds.permute(i32 %a, i32 %t)"
    assert run(body) == [*range(1, 64, 2), *[0] * 32]


def test_on_gfx11_the_upper_lanes_of_a_wmma_operand_must_repeat_the_lower():
    body = """
  %h = sitofp i32 %x to half
  %a = insertelement <16 x half> zeroinitializer, half %h, i32 0
  %s = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16(<16 x half> %a, <16 x half> %a, <8 x float> zeroinitializer)
  %r = extractelement <8 x float> %s, i32 0"""
    assert run(body, [3] * 32, kind="float", dtype="f4", target="gfx1100") == [9] * 32
    with pytest.raises(KernelFault, match="lane 31 of warp 0 does not repeat lane 15"):
        run(body, [3] * 31, kind="float", dtype="f4", target="gfx1100")
