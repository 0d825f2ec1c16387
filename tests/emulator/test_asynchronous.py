"""Each correct program has twins, with one synchronisation taken out of its PTX or weakened."""

import re

import pytest

from layoutfuzz.emulator.pending import IN_FLIGHT
from layoutfuzz.emulator.proxy import UNFENCED
from layoutfuzz.ops import Pairing
from tests.emulator.running import only, run
from tests.support.asynchronous import copies, failure_of, pipeline, tma_load, tma_store, wgmma

WAIT = r"mbarrier.try_wait.parity\S* (\w+), .*;", r"mov.pred \1, 1;"
BARRIER_AFTER_WAIT = r"(cp.async.wait_group\s+1;(?:\s*(?:\.loc|//).*)*)\s*bar.sync\s+0;", r"\1\n"
FENCE = r"fence.proxy.async\S*;", ""
TWINS = {
    "a copy is not waited for": (copies(), r"cp.async.wait_group\s+0;", "", "race", IN_FLIGHT),
    "a wait lets too many go on": (copies(), r"cp.async.wait_group\s+1;", "cp.async.wait_group 2;", "race", IN_FLIGHT),
    "a copy is not committed": (copies(), r"cp.async.commit_group;", "", "race", IN_FLIGHT),
    "only the copier knows of its wait": (copies(), *BARRIER_AFTER_WAIT, "race", IN_FLIGHT),
    "a TMA load is not waited for": (tma_load(), *WAIT, "race", IN_FLIGHT),
    "too many bytes are expected": (tma_load(), r"(expect_tx.*), 2048;", r"\1, 4096;", "hang", "deadlock"),
    "too many arrivals are expected": (tma_load(), r"(mbarrier.init.*), 1;", r"\1, 2;", "hang", "deadlock"),
    "the wrong phase is waited for": (tma_load(), r"(try_wait.parity.*), %r\d+;", r"\1, 1;", "hang", "deadlock"),
    "an mbarrier is not initialised": (tma_load(), r"@%p\d+ mbarrier.init.*;", "", "fault", "no mbarrier there"),
    "a TMA store is not waited for": (tma_store(), r"(@%p\d+ )?cp.async.bulk.wait_group.*;", "", "race", IN_FLIGHT),
    "a TMA store is not fenced": (tma_store(), *FENCE, "race", UNFENCED),
    "a product is not waited for": (wgmma(), r"wgmma.wait_group.*;", "", "race", IN_FLIGHT),
    "a product is not fenced": (wgmma(), *FENCE, "race", UNFENCED),
    "a stage for TMA is not fenced": (pipeline(Pairing.TMA_STORE, 1), *FENCE, "race", UNFENCED),
    "a stage that was read is not fenced": (pipeline(Pairing.TMA_LOAD, 1), *FENCE, "race", UNFENCED),
    "a stage is released early": (
        pipeline(Pairing.TMA_STORE, 1),
        r"(bulk.wait_group.read)\s+0",
        r"\1 1",
        "race",
        IN_FLIGHT,
    ),
    "no stage is released": (
        pipeline(Pairing.TMA_LOAD, 1),
        r"@%p\d+ mbarrier.arrive.shared.*;",
        "",
        "hang",
        "deadlock",
    ),
}


@pytest.mark.parametrize("twin", TWINS)
def test_a_twin_is_reported(bench, twin):
    *change, kind, symptom = TWINS[twin]
    failure = failure_of(bench, *change)
    assert (failure.kind, failure.symptom) == (kind, symptom), failure.detail


def test_a_deadlock_says_what_each_side_waits_for(bench):
    detail = failure_of(bench, *TWINS["no stage is released"][:3]).detail
    assert "from lane 0 of warp 0 wait at `mbarrier.try_wait" in detail
    assert re.search(r"32 threads from lane 0 of warp [4-7] wait at `mbarrier.try_wait", detail)
    assert "phase 0 of that mbarrier lacks 1 arrivals and 0 bytes" in detail


def test_a_changed_swizzle_is_a_wrong_result(bench):
    assert failure_of(bench, tma_load(), r"(swizzle_mode.*), 0x3;", r"\1, 0x0;").kind == "wrong-result"


@pytest.mark.parametrize(("written_first", "symptom"), [(True, None), (False, "no barrier within a CTA")])
def test_an_mbarrier_orders_what_came_before_the_arrival(written_first, symptom):
    start = f"{only(0, 'mbarrier.init.shared.b64 [base], 1')} bar.sync 0;"
    write, arrive = only(0, "st.shared.b32 [base+8], 7"), only(0, "mbarrier.arrive.shared.b64 _, [base]")
    read = "mbarrier.try_wait.parity.shared.b64 p1, [base], 0; ld.shared.b32 d0, [base+8];"
    hazard = run(f"{start} {write + arrive if written_first else arrive + write} {read}").hazard
    assert (hazard and hazard.symptom) == symptom
