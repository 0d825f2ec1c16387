"""What a product that is still in flight holds: wgmma's registers, and tcgen05's accumulator."""

import pytest

from layoutfuzz.emulator.pending import IN_FLIGHT
from tests.emulator.running import only, run

# Shared memory holds zeros, and w0 describes a matrix in it.
READY = """st.shared.v4.b64 [own], {0, 0, 0, 0}; fence.proxy.async; bar.sync 0; mov.b64 w0, 0xC000001000200040;
    mov.b32 r0, 0; mov.b32 r1, 0; mov.b32 r2, 0; mov.b32 r3, 0; mov.b32 r4, 0; mov.pred p1, -1;"""
COMMIT = "wgmma.commit_group.sync.aligned;"


def wgmma(total="r0, r1", first="{r4, r4, r4, r4}"):
    return f"wgmma.mma_async.sync.aligned.m64n8k32.f16.e4m3.e4m3 {{{total}}}, {first}, w0, p1, 1, 1;"


def wait(left):
    return f"wgmma.wait_group.sync.aligned {left};"


READ, ISSUED = "add.u32 d0, r0, 1;", wgmma() + COMMIT
REGISTER_USES = {
    "a sum is read after its wait": (ISSUED + wait(0) + READ, False),
    "a sum is read with no wait": (ISSUED + READ, True),
    "a sum is stored with no wait": (ISSUED + "st.global.b32 [slot], r1;", True),
    "a wait leaves the product out": (ISSUED + wait(1) + READ, True),
    "a wait covers only what is committed": (wgmma() + wait(0) + READ + COMMIT, True),
    "a later product may go on": (ISSUED + wgmma("r2, r3") + COMMIT + wait(1) + READ, False),
    "products add to one sum": (ISSUED + ISSUED, False),
    "a sum is a factor": (ISSUED + wgmma("r2, r3", "{r0, r1, r0, r1}") + COMMIT, True),
    "a copy is read after the wait": (ISSUED + "mov.b32 r5, r0;" + wait(0) + "add.u32 d0, r5, 1;", False),
    "a copy is read before the wait": (ISSUED + "mov.b32 r5, r0; mov.b32 r6, r5; add.u32 d0, r6, 1;", True),
    "a name is used for something else": (ISSUED + "mov.b32 r5, r0; mov.b32 r0, tid;" + READ, False),
    "a factor is read": (ISSUED + "add.u32 d0, r4, 1;", False),
    "a factor is overwritten after the wait": (ISSUED + wait(0) + "add.u32 r4, tid, 1;", False),
    "a factor is overwritten before the wait": (ISSUED + "add.u32 r4, tid, 1;", True),
    "a factor is overwritten by a move": (ISSUED + "mov.b32 r4, tid;", True),
    "a factor is set to its constant again": (ISSUED + "mov.b32 r4, 0;", False),
    "another warpgroup has its own registers": (
        f"setp.lt.u32 p0, tid, 128; @p0 {wgmma()} {COMMIT} @!p0 {READ} @!p0 add.u32 r4, tid, 1;",
        False,
    ),
}


def races(body, **settings):
    done = run(f"{READY} {body}", **settings)
    assert done.fault is None
    assert done.hazard is None or done.hazard.symptom == IN_FLIGHT
    return done.hazard is not None


@pytest.mark.parametrize("name", REGISTER_USES)
def test_wgmma_holds_its_registers_until_a_wait(name):
    body, is_race = REGISTER_USES[name]
    assert races(body + wait(0), warps=8) == is_race


def product(total, first="w0", columns=16):
    """Of f16 into f32, with 128 rows. Each is given by its column, and a first factor may be in shared memory."""
    first = first if first == "w0" else f"[r7+{first}]"
    shape = 128 << 20 | columns << 14 | 1 << 4
    return only(0, f"tcgen05.mma.cta_group::1.kind::f16 [r7+{total}], {first}, w0, {shape}, 0")


def copy(column):
    return only(0, f"tcgen05.cp.cta_group::1.128x256b [r7+{column}], w0")


def settled(phase):
    done = only(0, "tcgen05.commit.cta_group::1.mbarrier::arrive::one.b64 [base+8000]")
    return f"{done} mbarrier.try_wait.parity.shared.b64 p0, [base+8000], {phase};"


ALLOCATED = f"""{only(0, "mbarrier.init.shared.b64 [base+8000], 1")} setp.lt.u32 p1, tid, 32;
    @p1 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [base+8008], 64;
    bar.sync 0; ld.shared.b32 r7, [base+8008];"""
ORDERS = {
    "two products into one accumulator": (product(0) + product(0), False),
    "a copy, then a product of it": (copy(32) + product(0, 32), False),
    "a product, then a copy over its factor": (copy(32) + product(0, 32) + copy(32), False),
    "a product, then another over its factor": (copy(32) + product(0, 32) + product(32), False),
    "a product of a product": (product(0) + product(32, 0), True),
    "a product of a product that is over": (product(0) + settled(0) + product(32, 0), False),
    "a product into part of an accumulator": (product(0, columns=32) + product(16), True),
    "a copy over an accumulator": (product(0) + copy(0), True),
}


@pytest.mark.parametrize("name", ORDERS)
def test_tcgen05_orders_only_some_pairs_of_operations(name):
    body, is_race = ORDERS[name]
    end = f"{settled(body.count('commit'))} @p1 tcgen05.dealloc.cta_group::1.sync.aligned.b32 r7, 64;"
    assert races(f"{ALLOCATED} {body} {end}", warps=4) == is_race
