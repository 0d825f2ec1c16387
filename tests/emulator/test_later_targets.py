"""Instructions that the recording GPU lacks, held to the PTX manual and to their recorded relatives."""

import numpy as np
import pytest

from tests.emulator.running import only, outputs

# Byte `n` of shared memory holds `n`, in 16 rows of 16.
COUNTING = "mad.lo.u32 r0, tid, 0x08080808, 0x03020100; add.u32 r1, r0, 0x04040404; mad.lo.u32 r2, tid, 8, base;"
COUNTING += "st.shared.v2.b32 [r2], {r0, r1}; bar.sync 0; mad.lo.u32 r3, tid, 16, base;"


def as_bytes(row):
    return np.array(row, np.uint32).view(np.uint8).reshape(-1, 4)


def as_floats(row):
    return np.array(row, np.uint32).view(np.float32)


def test_a_transposing_load_of_bytes_gives_each_group_of_lanes_two_columns():
    first, second = outputs(f"{COUNTING} ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {{d0, d1}}, [r3];", 2, warps=1)
    transposed = np.arange(256).reshape(16, 16).T
    np.testing.assert_array_equal(as_bytes(first).reshape(8, 16), transposed[:8])
    np.testing.assert_array_equal(as_bytes(second).reshape(8, 16), transposed[8:])


def test_a_transposing_store_of_bytes_takes_an_accumulator_fragment():
    (row,) = outputs(
        """mad.lo.u32 r0, tid, 0x04040404, 0x03020100; mad.lo.u32 r1, tid, 16, base;
        stmatrix.sync.aligned.m16n8.x1.trans.shared.b8 [r1], {r0}; bar.sync 0;
        mad.lo.u32 r1, tid, 4, base; ld.shared.b32 d0, [r1];""",
        warps=1,
    )
    # A lane holds two neighbours in row `group`, then the two that are 8 rows below.
    fragment = np.arange(128).reshape(8, 4, 2, 2).transpose(2, 0, 1, 3).reshape(16, 8)
    np.testing.assert_array_equal(as_bytes(row).reshape(8, 16), fragment.T)


@pytest.mark.parametrize(("form", "expected"), [("max", 30), ("min", 0), ("max.NaN", np.nan)])
def test_a_float_reduction_skips_a_nan_unless_told_to_keep_it(form, expected):
    values = "cvt.rn.f32.u32 r0, lane; setp.eq.u32 p0, lane, 31; @p0 mov.b32 r0, 0x7fc00000;"
    (row,) = outputs(f"{values} redux.sync.{form}.f32 d0, r0, -1;")
    np.testing.assert_array_equal(as_floats(row), np.full(64, expected))


def test_max_takes_three_sources():
    (row,) = outputs("cvt.rn.f32.u32 r0, tid; max.f32 d0, 2.0, 5.0, r0;")
    np.testing.assert_array_equal(as_floats(row), np.maximum(np.arange(64), 5))


def test_a_pair_of_f32_is_added_half_by_half():
    low, high = outputs(
        """cvt.rn.f32.u32 r0, tid; mov.b32 r1, 0f3F000000; mov.b64 w0, {r0, r1}; add.f32x2 w0, w0, w0;
        mov.b64 {d0, d1}, w0;""",
        2,
    )
    np.testing.assert_array_equal([as_floats(low), as_floats(high)], [2 * np.arange(64), np.ones(64)])


def test_an_access_may_be_32_bytes_wide():
    stored = "st.global.v8.b32 [slot], {0, 1, 2, 3, 4, 5, 6, tid};"
    assert outputs(f"{stored} ld.global.v8.b32 {{r0, r1, r2, r3, r4, d0, r6, d1}}, [slot];", 2) == [
        [5] * 64,
        list(range(64)),
    ]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("mov.b16 h0, 0x3C00; add.f32.f16 d0, h0, 100.0;", 101),
        ("mov.b16 h0, 0x3F80; sub.rn.f32.bf16 d0, h0, 100.0;", -99),
        ("mov.b16 h0, 0x4200; fma.rn.f32.f16 d0, h0, h0, 0.5;", 9.5),
        ("mov.b16 h0, 0x4040; fma.rn.f32.bf16 d0, h0, h0, 0.5;", 9.5),
        ("cvt.rn.f32.u32 r0, lane; neg.f32 r0, r0; redux.sync.max.abs.f32 d0, r0, -1;", 31),
    ],
)
def test_floats_of_mixed_sizes_and_signs(body, expected):
    np.testing.assert_array_equal(as_floats(outputs(body)[0]), np.full(64, expected))


@pytest.mark.parametrize(
    ("conversion", "expected"),
    [
        ("rn.satfinite.e2m1x2.f32 d0, 2.5, -100.0", 0x4F),  # 2 by a tie, and -6
        ("rn.satfinite.e2m1x2.f16x2 d0, 0x7E00B800", 0x79),  # a NaN becomes 6; -0.5
        ("rn.f16x2.e2m1x2 d0, 0xF1", 0xC6003800),
        ("rn.bf16x2.e4m3x2 d0, 0xB87E", 0xBF8043E0),
        ("rn.satfinite.e5m2x2.bf16x2 d0, 0x7F803F80", 0x7B3C),
        ("rp.satfinite.ue8m0x2.f32 d0, 3.0, 4.0", 0x8181),
        ("rz.ue8m0x2.f32 d0, 3.0, 0.5", 0x807E),
        ("rn.bf16x2.ue8m0x2 d0, 0x7F00", 0x3F800040),  # the least scale is a denormal bf16
    ],
)
def test_a_narrow_float_is_converted(conversion, expected):
    assert outputs(f"cvt.{conversion};", warps=1) == [[expected] * 32]


def test_a_request_to_cancel_a_cluster_ends_its_phase_and_fails():
    request = "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [base+16], [base]"
    body = f"""{only(0, "mbarrier.init.shared.b64 [base], 1")} bar.sync 0; {only(0, request)}
        {only(0, "mbarrier.arrive.expect_tx.shared.b64 _, [base], 16")}
        mbarrier.try_wait.parity.shared.b64 p0, [base], 0;
        ld.shared.v2.b64 {{w0, w1}}, [base+16]; .reg .b128 answer; mov.b128 answer, {{w0, w1}};
        clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p0, answer; selp.b32 d0, 1, 2, p0;"""
    assert outputs(body, warps=1) == [[2] * 32]
