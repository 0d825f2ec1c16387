"""Threads that part ways, wait for each other, or never meet; and PTX that the emulator does not know."""

import pytest

from layoutfuzz.emulator.ptx.decoder import decode_ptx
from layoutfuzz.errors import Unsupported
from tests.emulator.running import only, outputs, run


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (
            "setp.lt.u32 p0, tid, 32; @p0 bra PAST; bar.sync 0; PAST:",
            "from lane 0 of warp 1 of CTA 0 wait at `bar.sync",
        ),
        (f"{only(5, 'ret')} bar.sync 0;", "threads from lane 5 of warp 0 of CTA 0 have exited"),
        ("setp.lt.u32 p0, tid, 32; @p0 bar.sync 1; @!p0 bar.sync 2;", "wait at `@!p0 bar.sync 2`"),
        ("bar.sync 1, 96;", "wait at `bar.sync 1, 96`"),
        ("setp.eq.u32 p0, cta, 0; @p0 barrier.cluster.arrive; @p0 barrier.cluster.wait;", "barrier.cluster.wait`"),
        ("barrier.cluster.wait;", "barrier.cluster.wait`"),
        (f"{only(0, 'bra PAST')} shfl.sync.bfly.b32 d0, tid, 1, 31, -1; PAST: bar.sync 0;", "wait at `shfl.sync"),
    ],
)
def test_a_barrier_that_not_all_threads_reach_is_a_hang(body, said):
    fault = run(body, ctas=2).fault
    assert (fault.kind, fault.symptom) == ("hang", "deadlock")
    assert said in fault.detail


def test_an_endless_loop_is_a_hang():
    fault = run("AGAIN: bra AGAIN;").fault
    assert (fault.kind, fault.symptom) == ("hang", "endless loop")


def test_warps_may_meet_at_one_barrier_from_different_instructions():
    body = """setp.lt.u32 p0, tid, 32; @p0 bra GIVE; barrier.sync 0; ld.shared.b32 d0, [base]; bra DONE;
        GIVE: st.shared.b32 [base], 7; barrier.sync 0; DONE:"""
    assert outputs(body) == [[0] * 32 + [7] * 32]


def test_a_spinning_warp_lets_the_others_run():
    body = """ld.param.u64 w0, [spare]; setp.ge.u32 p0, tid, 32; @p0 bra GIVE;
        SPIN: ld.acquire.gpu.global.b32 d0, [w0]; setp.eq.u32 p1, d0, 0; @p1 bra SPIN; bra DONE;
        GIVE: st.release.gpu.global.b32 [w0], 3; DONE:"""
    assert outputs(body) == [[3] * 32 + [0] * 32]


def test_a_matrix_load_by_part_of_a_warp_is_a_fault():
    assert run(only(0, "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {d0}, [base]")).fault.symptom == "illegal instruction"


def test_a_fault_carries_the_line_of_the_kernel_not_of_an_inlined_helper():
    text = ".entry k() {\n.loc 1 7 0\nret;\n.loc 2 90 4, function_name $L__x, inlined_at 1 12 3\ntrap;\n}"
    assert [operation.line for operation in decode_ptx(text).operations] == [7, 12]


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("pmevent 5;", "pmevent"),
        ("add.sat.s32 d0, tid, 1;", "add.sat.s32"),
        ("add.f16.f32 d0, tid, tid;", "add.f16.f32"),
        ("min.relu.u32 d0, tid, 1;", "min.relu.u32"),
        ("ld.const.b32 d0, [r0];", "ld.const.b32"),
        ("mov.u32 d0, %clock;", "%clock"),
        ("call.uni malloc, (w0, w1);", "malloc"),
        (".shared .b8 stack[8];", ".shared"),
        ("bra PAST; pmevent 5; PAST:", "pmevent"),
    ],
)
def test_what_is_not_in_the_table_is_unsupported_even_if_never_reached(body, named):
    with pytest.raises(Unsupported) as raised:
        run(body)
    assert named in str(raised.value)


@pytest.mark.parametrize("text", ["", ".entry k() { ret"])
def test_text_that_is_no_kernel_is_unsupported(text):
    with pytest.raises(Unsupported):
        decode_ptx(text)
