"""The race model, on kernels small enough to read."""

from dataclasses import replace

import pytest

from layoutfuzz.engines.emulated import run_emulated
from tests.emulator.hardware.sample import Sample
from tests.emulator.running import CLUSTER_SYNC, only, outputs, run

READ, ATOMIC = "ld.shared::cluster.b32 r1, [r0+4]", "red.shared::cluster.add.u32 [r0+4], 1"
# Every thread points at the same word of CTA 0, which starts as 0.
START = f"mapa.shared::cluster.u32 r0, base, 0; st.shared.b32 [base+4], 0; {CLUSTER_SYNC}"
WARP_SYNC, CTA_SYNC = "bar.warp.sync -1;", "bar.sync 0;"
# The thread that meets thread 0, the barriers too narrow to order the two, and the narrowest that does.
RIVALS = {
    "lanes": (1, ["", "fence.sc.gpu;", "shfl.sync.bfly.b32 r2, tid, 1, 31, -1;"], WARP_SYNC),
    "warps": (32, ["", WARP_SYNC], CTA_SYNC),
    "CTAs": (64, ["", CTA_SYNC], CLUSTER_SYNC),
}


def write(value):
    return f"st.shared::cluster.b32 [r0+4], {value}"


def race(*steps):
    done = run(" ".join([START, *steps, CLUSTER_SYNC]), ctas=2)
    assert done.fault is None
    return done.hazard


@pytest.mark.parametrize("between", RIVALS)
@pytest.mark.parametrize(
    ("first", "second", "order"),
    [
        (write(1), READ, "read after write"),
        (READ, write(1), "write after read"),
        (write(1), write(2), "write after write"),
        (ATOMIC, READ, "read after atomic"),
        (READ, ATOMIC, "atomic after read"),
        (write(1), ATOMIC, "atomic after write"),
        (ATOMIC, write(7), "write after atomic"),
    ],
)
def test_two_accesses_race_until_a_barrier_spans_both_threads(between, first, second, order):
    rival, too_narrow, enough = RIVALS[between]
    for barrier in too_narrow:
        found = race(only(0, first), barrier, only(rival, second))
        assert found.kind == "race"
        assert found.detail.endswith(f"{order} between {between}")
    assert race(only(0, first), enough, only(rival, second)) is None


@pytest.mark.parametrize("rival", [1, 32, 64])
@pytest.mark.parametrize(("first", "second"), [(READ, READ), (ATOMIC, ATOMIC), (write(1), write(1))])
def test_accesses_whose_order_cannot_matter_do_not_race(rival, first, second):
    assert race(only(0, first), only(rival, second)) is None


def test_a_thread_does_not_race_with_itself():
    assert race(*(only(70, each) for each in (write(1), READ, ATOMIC, write(5)))) is None


def test_neighbouring_bytes_do_not_race():
    assert race(only(0, "st.shared.b8 [base+4], 1"), only(32, "ld.shared.b8 h0, [base+5]")) is None


def test_a_report_names_both_instructions_both_threads_and_the_byte():
    assert race(only(33, "st.shared.b8 [base+6], 1"), only(69, READ)).detail == (
        "shared byte 6 of CTA 0: nothing orders the write `@p0 st.shared.b8 [base+6], 1` by lane 1 of warp 1 of CTA 0 "
        f"and the read `@p0 {READ}` by lane 5 of warp 0 of CTA 1, read after write between CTAs"
    )


def test_one_store_may_give_a_byte_one_value_but_not_two():
    assert race(f"{write(9)};") is None
    assert race(f"{write('thread')};").symptom == "one store writes two values to one place"


@pytest.mark.parametrize(("first", "second"), [(READ, write(0)), (write(0), READ)])
def test_a_write_that_happens_to_change_nothing_races_with_a_read(first, second):
    assert race(only(0, first), only(32, second))


def test_stores_of_one_value_are_copies_only_if_one_line_makes_them():
    def race_of_lines(first, second):
        body = f"{START}\n.loc 1 {first} 0\n{only(0, write(1))}\n.loc 1 {second} 0\n{only(32, write(1))} {CLUSTER_SYNC}"
        sample = Sample("mov.b32 d0, 0; BODY", ctas=2)
        binary = replace(sample.binary(), assembly=sample.ptx.replace("BODY", body))
        return run_emulated(binary, [sample.memory])[0].hazard

    assert race_of_lines(7, 7) is None
    assert race_of_lines(7, 8).lines == (7, 8)


@pytest.mark.parametrize(
    ("give", "take", "is_ordered"),
    [
        ("st.release.cta.shared.b32 [base], 1", "ld.acquire.cta.shared.b32 r2, [base];", True),
        ("fence.sc.cta; @p0 red.shared.add.u32 [base], 1", "ld.relaxed.cta.shared.b32 r2, [base]; fence.sc.cta;", True),
        ("red.shared.add.u32 [base], 1", "ld.acquire.cta.shared.b32 r2, [base];", False),
        ("st.release.cta.shared.b32 [base], 1", "ld.relaxed.cta.shared.b32 r2, [base];", False),
    ],
)
def test_a_flag_orders_warps_if_it_is_released_and_acquired(give, take, is_ordered):
    start = f"{only(0, 'st.shared.b32 [base], 0')} {CTA_SYNC}"
    hazard = run(
        f"{start} {only(0, 'st.shared.b32 [base+4], 5')} {only(0, give)} {take} ld.shared.b32 d0, [base+4];"
    ).hazard
    assert (hazard is None) == is_ordered


def test_a_read_races_with_each_copy_of_a_write():
    writes = only(0, write(1)), only(32, write(1)), WARP_SYNC
    assert race(*writes, only(33, READ))
    assert race(*writes, CTA_SYNC, only(33, READ)) is None


def test_a_repeated_write_races_with_a_read_of_the_older_value():
    found = race(only(0, READ), only(0, write(1)), only(32, write(1)))
    assert found.detail.endswith("write after read between warps")


def test_a_repeated_write_races_with_a_later_one_of_another_value():
    assert race(only(0, write(1)), only(32, write(1)), only(0, write(2)))


def test_order_carries_through_a_chain_of_barriers():
    def meet(number, first_warp):
        inside = f"sub.u32 r0, tid, {32 * first_warp}; setp.lt.u32 p1, r0, 64;"
        return f"{inside} @p1 bar.sync {number}, 64;"

    give, take = only(0, "st.shared.b32 [base], 5"), only(64, "ld.shared.b32 d0, [base]")
    assert outputs(f"{give} {meet(1, 0)} {meet(2, 1)} {take}", warps=3)[0][64] == 5
    assert run(f"{give} {meet(2, 1)} {meet(1, 0)} {take}", warps=3).hazard.kind == "race"


def test_a_warp_barrier_orders_only_the_lanes_that_it_names():
    halves = "setp.lt.u32 p1, lane, 16; selp.b32 r2, 0xffff, 0xffff0000, p1; bar.warp.sync r2;"
    assert race(only(0, write(1)), halves, only(15, READ)) is None
    assert race(only(0, write(1)), halves, only(16, READ))


def test_a_write_between_arriving_and_waiting_is_not_ordered():
    assert race("barrier.cluster.arrive;", only(0, write(1)), "barrier.cluster.wait;", only(64, READ))


def test_order_survives_many_narrow_barriers():
    many = "mov.b32 r2, 0; AGAIN: bar.warp.sync -1; add.u32 r2, r2, 1; setp.lt.u32 p1, r2, 50; @p1 bra AGAIN;"
    assert race(only(0, write(1)), many, only(1, READ)) is None
    assert race(only(0, write(1)), many, only(32, READ))


@pytest.mark.parametrize("access", [READ, write(1)])
@pytest.mark.parametrize("ending", ["", CTA_SYNC, "barrier.cluster.arrive;"])
def test_a_cta_must_not_exit_while_a_peer_can_use_its_memory(access, ending):
    found = run(f"{START} {only(64, access)} {ending}", ctas=2).hazard
    assert (found.kind, found.symptom) == ("race", "a CTA exits while a peer uses its memory")
    assert "shared byte 4 of CTA 0: CTA 0 can exit" in found.detail
    assert f"`@p0 {access}` by lane 0 of warp 0 of CTA 1" in found.detail


def test_it_is_enough_that_the_owner_waits():
    ending = "barrier.cluster.arrive; setp.eq.u32 p1, cta, {}; @p1 barrier.cluster.wait;"
    assert run(f"{START} {only(64, READ)} {ending.format(0)}", ctas=2).hazard is None
    assert run(f"{START} {only(64, READ)} {ending.format(1)}", ctas=2).hazard
