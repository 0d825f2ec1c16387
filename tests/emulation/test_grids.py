"""Whole grids of ordinary kernels: programs that wait for each other, race, hang, or follow tables of pointers."""

import tracemalloc

import numpy as np
import pytest
import triton
import triton.language as tl

from layoutfuzz import KernelFault, emulated
from layoutfuzz.emulator import handovers, launch
from layoutfuzz.emulator.buffers import BETWEEN_PROGRAMS, BETWEEN_WARPS
from layoutfuzz.emulator.grid import TOO_LONG


@pytest.fixture(params=["sm90", "gfx942"])
def target(request):
    with emulated(request.param):
        yield request.param


@pytest.fixture(params=["one machine", "a machine for each two programs"])
def run(request, target, monkeypatch):
    if request.param != "one machine":
        monkeypatch.setattr(launch, "MACHINE_THREADS", 256 if target == "sm90" else 512)
    return lambda kernel, programs, *arguments: kernel[(programs,)](*arguments)


def ints(count, value=0):
    return np.full(count, value, np.int32)


def fault_of(run, *launched):
    with pytest.raises(KernelFault) as caught:
        run(*launched)
    return caught.value


@triton.jit(do_not_specialize=["awaited"])
def relay(x, flags, out, RELEASE: tl.constexpr, ACQUIRE: tl.constexpr, awaited, SCOPE: tl.constexpr = "gpu"):
    """Each program adds its row to the sum of the later ones."""
    me, at = tl.program_id(0), tl.arange(0, 128)
    total = tl.load(x + me * 128 + at)
    if me < tl.num_programs(0) - 1:
        while tl.atomic_add(flags + me + awaited, 0, sem=ACQUIRE) == 0:
            pass
        total += tl.load(out + (me + 1) * 128 + at)
    tl.store(out + me * 128 + at, total)
    tl.debug_barrier()
    tl.atomic_xchg(flags + me, 1, sem=RELEASE, scope=SCOPE)


def test_a_program_may_wait_for_a_later_one(run):
    out = ints((5, 128))
    run(relay, 5, ints((5, 128), 1), ints(5), out, "release", "acquire", 1)
    assert (out.T == [5, 4, 3, 2, 1]).all()


@pytest.mark.parametrize(
    "orders", [("relaxed", "acquire", 1), ("release", "relaxed", 1), ("release", "acquire", 1, "cta")]
)
def test_a_flag_that_is_relaxed_or_of_too_narrow_a_scope_orders_nothing(run, orders):
    assert fault_of(run, relay, 3, ints((3, 128), 1), ints(3), ints((3, 128)), *orders).symptom == BETWEEN_PROGRAMS


def test_a_wait_for_a_flag_that_nobody_sets_is_a_hang(run):
    fault = fault_of(run, relay, 5, ints((5, 128)), ints(5), ints((5, 128)), "release", "acquire", 0)
    assert (fault.kind, "loop for ever" in fault.detail, all(fault.lines)) == ("hang", True, True)


@triton.jit(do_not_specialize=["count"])
def locked_sum(x, locks, out, count):
    lock, at = locks + tl.program_id(0) % count, tl.arange(0, 16)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(out + at, tl.load(out + at) + tl.load(x + tl.program_id(0)))
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


def test_one_lock_guards_a_sum_and_two_do_not(run):
    x, out = np.arange(7, dtype=np.int32), ints(16)
    run(locked_sum, 7, x, ints(2), out, 1)
    assert (out == 21).all()
    assert fault_of(run, locked_sum, 7, x, ints(2), out, 2).symptom == BETWEEN_PROGRAMS


@triton.jit
def last_one_sums(parts, counter, out, turn):
    tl.store(parts + tl.program_id(0), tl.program_id(0) + 1)
    if tl.atomic_add(counter, 1) == turn:
        tl.store(out, tl.sum(tl.load(parts + tl.arange(0, 8))))
        tl.store(counter + 1, 1)


def test_only_the_last_program_to_count_may_read_what_all_have_written(run):
    run(last_one_sums, 8, ints(8), ints(2), out := ints(1), 7)
    assert out == 36
    assert fault_of(run, last_one_sums, 8, ints(8), ints(2), out, 6).symptom == BETWEEN_PROGRAMS


@triton.jit
def clear_and_count(total):
    if tl.program_id(0) == 0:
        tl.store(total, 0)
    tl.atomic_add(total, 1)


def test_an_atomic_is_not_ordered_by_what_it_acquires_itself(run):
    run(clear_and_count, 1, ints(1))
    assert fault_of(run, clear_and_count, 4, ints(1)).symptom == BETWEEN_PROGRAMS


@triton.jit
def peek(flag, out):
    is_set = tl.load(flag, tl.program_id(0) == 0, 0) == 1
    tl.store(out + tl.program_id(0), is_set)
    tl.store(flag, 1, tl.program_id(0) == 1)


def test_a_racing_read_matters_even_if_only_the_other_sides_value_would_show(run):
    assert fault_of(run, peek, 2, ints(1), ints(2)).symptom == BETWEEN_PROGRAMS


@triton.jit
def move(x, out, source_step, target_step, N: tl.constexpr):
    at = tl.arange(0, N)
    tl.store(out + tl.program_id(0) * target_step + at, tl.load(x + tl.program_id(0) * source_step + at) + 1)


def test_a_small_tile_may_be_updated_in_place_but_not_by_two_programs(run):
    run(move, 3, x := ints(48), x, 16, 16, 16)
    assert (x == 1).all()
    fault = fault_of(run, move, 3, x, x, 0, 0, 16)
    assert fault.symptom == BETWEEN_PROGRAMS
    assert "of program" in fault.detail


def test_programs_may_store_one_value_to_one_place_but_not_two(run):
    run(move, 3, ints(16), out := ints(16), 0, 0, 16)
    assert (out == 1).all()
    assert fault_of(run, move, 3, np.arange(48, dtype=np.int32), out, 16, 0, 16).symptom == BETWEEN_PROGRAMS


@triton.jit
def reverse(x, scratch, out, WAITS: tl.constexpr):
    at = tl.arange(0, 256)
    tl.store(scratch + at, tl.load(x + at))
    if WAITS:
        tl.debug_barrier()
    tl.store(out + at, tl.load(scratch + 255 - at))


def test_warps_race_even_where_the_values_happen_to_be_equal(target):
    reverse[(1,)](ints(256), ints(256), ints(256), True)
    with pytest.raises(KernelFault, match=f"{BETWEEN_WARPS}: byte \\d+ of scratch"):
        reverse[(1,)](ints(256), ints(256), ints(256), False)


@triton.jit
def look_up_in_place(indices, table):
    at = tl.arange(0, 16)
    tl.store(indices + at, tl.load(table + tl.load(indices + at)))


def test_a_spare_warp_may_follow_an_index_that_it_then_discards(target):
    look_up_in_place[(1,)](indices := ints(16, 1), np.array([0, 2, 1, 0], np.int32))
    assert (indices == 2).all()


@triton.jit
def count_up(out, end, step):
    at, total = 0, 0
    while at < end:
        at, total = at + step, total * 3 + 1
    tl.store(out, total)


def test_a_loop_hangs_when_nothing_that_steers_it_changes(target, monkeypatch):
    monkeypatch.setattr(launch, "MAX_JUMPS", 10)  # which binds only generated kernels
    count_up[(1,)](out := ints(1), 1200, 2, num_warps=1)
    assert out.view(np.uint32) == (3**600 - 1) // 2 % 2**32
    with pytest.raises(KernelFault, match="loop for ever") as caught:
        count_up[(1,)](out, 1200, 0, num_warps=1)
    assert TOO_LONG not in caught.value.detail


@triton.jit
def spin_and_count(flag, spins):
    count = 0
    while tl.load(flag, volatile=True) == 0:
        count += 1
        tl.store(spins + tl.program_id(0), count)


def test_an_endless_wait_that_counts_its_trips_is_a_hang_in_a_grid_too_large_to_be_resident(run, monkeypatch):
    monkeypatch.setattr(launch, "RESIDENT_MACHINES", 2)
    monkeypatch.setattr(launch, "RESIDENT_PROGRAMS", 4)
    assert fault_of(run, spin_and_count, 9, ints(1), ints(9)).kind == "hang"


@triton.jit
def give_up(flag):
    count = 0
    while tl.load(flag, volatile=True) == 0:
        count += 1
        tl.store(flag, 1, count == 100)


def test_a_wait_that_a_masked_store_will_end_is_no_hang(target):
    give_up[(1,)](flag := ints(1), num_warps=1)
    assert flag == 1


@triton.jit
def through_table(table, out, shift):
    source = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.int32))
    tl.store(out + tl.program_id(0) * 16 + tl.arange(0, 16), tl.load(source + shift + tl.arange(0, 16)))


def test_a_table_may_point_to_any_live_array(target):
    rows, out = {"first": ints(16, 1), "second": ints(16, 2)}, ints((2, 16))
    table = np.array([each.ctypes.data for each in rows.values()])
    through_table[(2,)](table, out, 0)
    assert (out.T == [1, 2]).all()
    with pytest.raises(KernelFault, match=r"byte 64 of an array of int32 with shape \[16\], which has 64"):
        through_table[(1,)](table, out, 2)


def test_an_overrun_into_another_argument_names_the_one_that_was_overrun(target):
    whole = ints(48)
    with pytest.raises(KernelFault, match="byte 64 of x, which has 64"):
        move[(2,)](whole[:16], whole[16:], 16, 16, 16)


@triton.jit
def reach_across(x, y, out):
    tl.store(out, tl.load(x + (y.to(tl.int64) - x.to(tl.int64)) // 4))


def test_the_distance_between_two_arguments_may_lead_from_one_to_the_other(target):
    reach_across[(1,)](ints(4, 1), ints(4, 2), out := ints(1))
    assert out == 2


@triton.jit
def inner_product(x, y, out):
    at = tl.arange(0, 128)
    tl.store(out, tl.sum(tl.load(x + at) * tl.load(y + at)))


def test_the_lanes_of_a_sum_may_differ_in_their_last_bit(target):
    (x, y), out = np.random.default_rng(0).standard_normal((2, 128), np.float32), np.zeros(1, np.float32)
    inner_product[(1,)](x, y, out)
    np.testing.assert_allclose(out, x @ y, atol=1e-4)


@triton.jit(noinline=True)
def next_two(a, b):
    return a + 1, b + 2


@triton.jit
def branches(x, out):
    me = tl.program_id(0)
    if me == 1:
        return
    a, b = next_two(me, tl.load(x) if me % 2 else tl.load(x + 1))
    tl.store(out + me, a * b)


def test_programs_part_ways_and_call_a_function_with_two_results(run):
    run(branches, 5, np.array([10, 20], np.int32), out := ints(5))
    assert out.tolist() == [22, 0, 66, 48, 110]


@triton.jit
def tally(counter):
    tl.atomic_add(counter + tl.program_id(0) % 2, 1)


def test_memory_does_not_grow_with_the_grid(monkeypatch):
    def peak(programs):
        tracemalloc.start()
        tally[(programs,)](counter := ints(2), num_warps=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert counter.sum() == programs
        return most

    monkeypatch.setattr(handovers, "KEPT_EVENTS", 256)
    with emulated("sm90"):
        tally[(1,)](ints(2), num_warps=1)
        assert peak(2048) < 1.3 * peak(512)


@triton.jit
def count_down(total, out):
    for i in range(tl.program_id(0), 0, -1):
        tl.store(out + i, tl.atomic_add(total, i))


def test_each_cluster_has_a_barrier_of_its_own():
    """Only the second program enters the loop, whose atomic takes cluster barriers."""
    total, out = ints(1, 5), ints(2)
    with emulated("sm90"):
        count_down[(2,)](total, out, num_ctas=2, num_warps=1)
    assert (total.tolist(), out.tolist()) == ([6], [0, 5])
