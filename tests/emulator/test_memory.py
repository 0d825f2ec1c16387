"""Alignment, bounds, and memory that was never written."""

from dataclasses import replace

import numpy as np
import pytest

from layoutfuzz.emulator.launch import UNWRITTEN
from layoutfuzz.engines.emulated import run_emulated
from tests.emulator.hardware.sample import SHARED_BYTES, Sample
from tests.emulator.running import CLUSTER_SYNC, only, outputs, run

ACCESSES = {
    "ld.{}.b16 h0, [{}]": 2,
    "st.{}.b32 [{}], 1": 4,
    "ld.{}.v2.b32 {{r0, r1}}, [{}]": 8,
    "st.{}.v4.b32 [{}], {{1, 2, 3, 4}}": 16,
    "atom.{}.add.u64 w0, [{}], 1": 8,
}
SPARE_BYTES = 64 * 32
SPACES = [("global", "slot", SPARE_BYTES), ("shared", "base", SHARED_BYTES)]


@pytest.mark.parametrize(("access", "size"), ACCESSES.items())
@pytest.mark.parametrize(("space", "start", "length"), SPACES)
def test_an_access_must_be_aligned_to_its_whole_size_and_lie_inside(access, size, space, start, length):
    def symptom(offset):
        fault = run(only(0, access.format(space, f"{start}+{offset}"))).fault
        return fault and (fault.kind, fault.symptom)

    assert symptom(0) is symptom(length - size) is None
    assert symptom(size // 2) == ("fault", "misaligned address")
    assert symptom(length) == symptom(-size) == ("fault", "out-of-bounds access")


def test_a_vector_atomic_is_aligned_as_a_whole():
    assert run("red.global.add.v2.f32 [slot+4], {tid, tid};").fault.symptom == "misaligned address"


def test_a_fault_names_the_thread_the_place_and_the_instruction():
    assert run(only(35, "ld.global.b32 d0, [slot+1024]")).fault.detail == (
        "lane 3 of warp 1 accesses 4 bytes at byte 2144 of spare, which has 2048, "
        "at `@p0 ld.global.b32 d0, [slot+1024]`"
    )


def test_a_wild_address_is_blamed_on_no_buffer():
    assert "at global address 0x40," in run("mov.b64 w0, 64; ld.global.b32 d0, [w0];").fault.detail


def test_a_masked_thread_may_hold_any_address():
    assert outputs("mov.b64 w0, 3; setp.eq.u32 p0, tid, 99; @p0 ld.global.b32 d0, [w0];") == [[0] * 64]


def test_one_load_may_span_several_buffers():
    mixed = "st.global.b32 [slot], 1; st.global.b32 [to], 2; setp.lt.u32 p0, tid, 3; selp.b64 w0, slot, to, p0;"
    assert outputs(f"{mixed} ld.global.b32 d0, [w0];") == [[1] * 3 + [2] * 61]


def test_a_constant_cannot_be_written():
    fault = run("st.global.b8 [table], 1;", outside=".global .b8 table[2] = {1, 2};").fault
    assert fault.symptom == "write to read-only memory"


@pytest.mark.parametrize(("rank", "space", "faults"), [(1, "::cluster", False), (2, "::cluster", True), (1, "", True)])
def test_only_a_cluster_access_reaches_a_peer_and_only_one_that_exists(rank, space, faults):
    body = f"mapa.shared::cluster.u32 r0, own, {rank}; ld.shared{space}.b32 r1, [r0]; {CLUSTER_SYNC}"
    fault = run(body, ctas=2).fault
    assert (fault and fault.symptom) == ("out-of-bounds access" if faults else None)


def test_a_matrix_load_checks_only_the_lanes_that_name_rows():
    rows = "setp.lt.u32 p0, lane, 8; selp.b32 r0, own, 3, p0;"
    assert not run(f"{rows} ldmatrix.sync.aligned.m8n8.x1.shared.b16 {{r1}}, [r0];").fault
    assert run(f"{rows} ldmatrix.sync.aligned.m8n8.x2.shared.b16 {{r1, r2}}, [r0];").fault


def test_outputs_are_repeatable_unless_one_store_gives_a_byte_two_values():
    assert run("ld.param.u64 w0, [spare]; st.global.b32 [w0], 5;").repeatable
    assert not run("ld.param.u64 w0, [spare]; st.global.b32 [w0], tid;").repeatable


@pytest.mark.parametrize("start", ["shared.v4.b32 {r0, r1, d0, r3}, [base", "global.v4.b32 {r0, r1, d0, r3}, [slot"])
def test_a_widened_load_may_overhang_by_the_bytes_that_it_does_not_use(start):
    before = "setp.eq.u32 p0, tid, 0; mov.b32 d0, 0; @p0 st.shared.b32 [base+8], 0;"

    def symptom(pragma, offset=0):
        sample = Sample(f"{before} {pragma} @p0 ld.{start}+{offset}];")
        memory = sample.memory | {"spare": np.zeros(12, np.uint8)}
        (done,) = run_emulated(replace(sample.binary(), shared_bytes=12), [memory])
        return (problem := done.fault or done.hazard) and problem.symptom

    assert symptom('.pragma "used_bytes_mask 0xf0f";') is None
    assert symptom("") == symptom('.pragma "used_bytes_mask 0xff0f";') == "out-of-bounds access"
    assert symptom('.pragma "used_bytes_mask 15";', offset=4) == "misaligned address"
    assert symptom('.pragma "used_bytes_mask 0xf0f"; mov.b32 r0, 0;') == "out-of-bounds access"


def test_the_unused_bytes_of_a_widened_load_race_with_nothing_and_hold_nothing():
    def hazard(mask, result):
        written = f"st.shared.b32 [base], 1; bar.sync 0; {only(32, 'st.shared.b32 [base+4], 2')}"
        load = f'.pragma "used_bytes_mask {mask}"; ld.shared.v2.b32 {{r0, r1}}, [base]; mov.b32 d0, {result};'
        return (found := run(f"{written} {load}").hazard) and found.symptom

    assert hazard("0xf", "r0") is None
    assert hazard("0xff", "r0") == "no barrier within a CTA"
    assert hazard("0xf", "r1") == UNWRITTEN


UNWRITTEN_SOURCES = [
    "ld.shared.b32 r0, [own];",
    "",  # a register
    "st.shared.b16 [own], 0; ld.shared.b32 r0, [own];",
    "atom.shared.add.u32 r0, [own], 0;",
    "mov.b32 r0, 0; setp.lt.u32 p1, lane, 16; @p1 shfl.sync.bfly.b32 r0, 0, 16, 31, 0xffff;",
]


@pytest.mark.parametrize("source", UNWRITTEN_SOURCES)
@pytest.mark.parametrize(
    ("use", "said"),
    [
        ("mov.b32 d0, r0;", "of results"),
        ("shr.u32 r0, r0, 31; mad.wide.u32 w0, r0, 4, slot; ld.global.b32 r1, [w0];", "steers `ld.global.b32 r1"),
        ("setp.lt.s32 p0, r0, 0; @p0 bra ON; ON:", "steers `@p0 bra ON`"),
        ("setp.ge.s32 p0, r0, 0; @p0 bra ON; ON:", "steers `@p0 bra ON`"),
    ],
)
def test_an_unwritten_value_is_a_finding_in_an_output_an_address_or_a_branch(source, use, said):
    hazard = run(f"{source} {use}").hazard
    assert (hazard.kind, hazard.symptom) == ("fault", UNWRITTEN)
    assert said in hazard.detail


@pytest.mark.parametrize("source", UNWRITTEN_SOURCES)
@pytest.mark.parametrize("use", ["", "and.b32 d0, r0, 0;", "selp.b32 d0, r0, 0, 0;", "st.shared.b32 [own+8], r0;"])
def test_an_unwritten_value_that_is_discarded_is_no_finding(source, use):
    assert outputs(f"{source} {use}") == [[0] * 64]


def test_what_an_mbarrier_leaves_behind_counts_as_unwritten():
    used = "mbarrier.init.shared::cta.b64 [own], 1; mbarrier.inval.shared::cta.b64 [own];"
    assert run(f"{used} ld.shared.b32 d0, [own];").hazard.symptom == UNWRITTEN
    assert outputs(f"{used} st.shared.b32 [own], 7; ld.shared.b32 d0, [own];") == [[7] * 64]


def test_unwritten_bits_that_cancel_in_one_rerun_show_in_more():
    sample = Sample("ld.shared.b32 r0, [own]; ld.shared.b32 r1, [own+4]; xor.b32 r0, r0, r1; and.b32 d0, r0, 1;")
    once, often = (run_emulated(sample.binary(), [sample.memory], reruns)[0] for reruns in (1, 8))
    assert once.repeatable
    assert (often.repeatable, often.hazard.symptom) == (False, UNWRITTEN)
