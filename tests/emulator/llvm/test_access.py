import numpy as np
import pytest

from layoutfuzz.errors import KernelFault, Unsupported
from tests.support.llvm import UNTOUCHED, run

BARRIER = "call void @llvm.amdgcn.s.barrier()"


def own(kind="i32", name="%p", index="%t"):
    return f"{name} = getelementptr {kind}, ptr addrspace(3) @smem, i32 {index}\n"


def exchange(stored="%t", between=BARRIER, distance=64):
    return f"""{own()}store i32 {stored}, ptr addrspace(3) %p, align 4
      {between}
      %other = xor i32 %t, {distance}
      {own(name="%q", index="%other")}%r = load i32, ptr addrspace(3) %q, align 4"""


def test_a_split_barrier_orders_what_precedes_its_signal_before_what_follows_its_wait():
    signal, wait = "call void @llvm.amdgcn.s.barrier.signal(i32 -1)", "call void @llvm.amdgcn.s.barrier.wait(i16 -1)"
    assert run(exchange(between=f"{signal}\n{wait}"), warps=2)[::64] == [64, 0]
    for too_little in (exchange(between=signal), f"{signal}\n{exchange(between=wait)}"):
        with pytest.raises(KernelFault, match="between warps"):
            run(too_little, warps=2)
    with pytest.raises(KernelFault, match="deadlock"):
        run(exchange(between=wait), warps=2)
    with pytest.raises(Unsupported, match="named barrier"):
        run(exchange(between=signal.replace("-1", "2")))


def test_a_compiler_fence_does_nothing():
    assert run(exchange(between='call void asm sideeffect "", "~{memory}"()', distance=1))[:2] == [1, 0]


def test_waves_need_a_barrier_between_them_and_lanes_do_not():
    assert run(exchange(), warps=2)[::64] == [64, 0]
    assert run(exchange(between="", distance=1), warps=2)[:2] == [1, 0]
    with pytest.raises(KernelFault, match="between warps") as caught:
        run(exchange(between='fence syncscope("workgroup") release'), warps=2)
    assert caught.value.kind == "race"


@pytest.mark.parametrize(
    ("offset", "alignment", "symptom"),
    [(4, 8, "misaligned address"), (4092, 4, "out-of-bounds access"), (-8, 8, "out-of-bounds access")],
)
def test_a_shared_access_is_held_to_its_stated_alignment_and_to_the_allocation(offset, alignment, symptom):
    place = "ptr addrspace(3) getelementptr inbounds nuw (i8, ptr addrspace(3) @smem, i32 {})"
    body = f"store <2 x i32> <i32 1, i32 2>, {place}, align {{}}\n%r = add i32 0, 0"
    run(body.format(4, 4))
    with pytest.raises(KernelFault, match=symptom):
        run(body.format(offset, alignment))


def test_poison_is_followed_through_shared_memory():
    half = "%c = icmp ult i32 %t, 64\n%v = select i1 %c, i32 %t, i32 poison\n"
    with pytest.raises(KernelFault, match="reaches global memory in lane 0 of warp 0"):
        run(half + exchange("%v"), warps=2)
    overwritten = f"{own(name='%early')}store i32 undef, ptr addrspace(3) %early, align 4\n"
    assert run(overwritten + exchange(), warps=2)[0] == 64


@pytest.mark.parametrize(
    "overwrite",
    [
        "%old = atomicrmw xchg ptr addrspace(3) %p, i32 7 monotonic, align 4",
        "call void @llvm.amdgcn.global.load.lds(ptr addrspace(1) %in, ptr addrspace(3) %p, i32 4, i32 0, i32 0)\n"
        "call void @llvm.amdgcn.s.waitcnt(i32 0)",
    ],
)
def test_every_way_to_overwrite_shared_memory_ends_its_poison(overwrite):
    spoilt = f"{own()}store i32 undef, ptr addrspace(3) %p, align 4\n"
    assert set(run(f"{spoilt}{overwrite}\n%r = load i32, ptr addrspace(3) %p, align 4", [7])) == {7}


def test_unwritten_shared_memory_that_reaches_an_output_is_a_fault():
    with pytest.raises(KernelFault, match="never written"):
        run(f"{own()}%r = load i32, ptr addrspace(3) %p, align 4")


@pytest.mark.parametrize(
    ("update", "olds"), [("add", [5, 2, 9]), ("max", [5, 5, 7]), ("umax", [5, -3, -3]), ("xchg", [5, -3, 7])]
)
def test_atomics_take_turns(update, olds):
    body = f"""store i32 5, ptr addrspace(3) @smem, align 4
      %r = atomicrmw {update} ptr addrspace(3) @smem, i32 %x syncscope("workgroup") monotonic, align 4"""
    assert run(body, [-3, 7])[:3] == olds


def resource(base, length):
    return f"%b = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) {base}, i16 0, i64 {length}, i32 159744)\n"  # noqa: E501


def test_a_buffer_load_beyond_the_length_gives_zero():
    load = "%r = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %b, i32 %x, i32 0, i32 0)"
    assert run(resource("%in", 12) + load, [8, 12, 4, -(1 << 31)])[:4] == [4, 0, 12, 0]
    with pytest.raises(KernelFault, match="out-of-bounds"):
        run(resource("%in", 1 << 30) + load, [256])
    with pytest.raises(Unsupported, match="partly"):
        run(resource("%in", 10) + load, [8])


def test_a_buffer_store_beyond_the_length_is_dropped_even_if_it_is_poison():
    body = f"""{resource("%out", 8)}%at = shl i32 %t, 2
      %c = icmp ult i32 %t, 2
      %v = select i1 %c, i32 7, i32 poison
      call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %v, ptr addrspace(8) %b, i32 %at, i32 0, i32 0)
      %mine = getelementptr i32, ptr addrspace(1) %out, i32 %t
      %r = load i32, ptr addrspace(1) %mine, align 4"""
    assert run(body, dtype=np.uint32)[:3] == [7, 7, UNTOUCHED * 0x01010101]


def transposed(name, bits, count, target):
    """For each lane's elements, which (lane, element) of the loaded runs each one is."""
    element, lanes = np.dtype(f"u{bits // 8}"), 64 if target == "gfx950" else 32
    kind = f"<{count} x i{bits}>"
    body = f"""%g = getelementptr {kind}, ptr addrspace(1) %in, i32 %t
      %run = load {kind}, ptr addrspace(1) %g, align 8
      {own(kind)}store {kind} %run, ptr addrspace(3) %p, align 8
      %r = call {kind} @llvm.amdgcn.{name}.v{count}i{bits}(ptr addrspace(3) nonnull %p)"""
    grids = np.indices((lanes, count)).astype(element)
    found = [run(body, grid.ravel().view(np.uint32), kind, element, count, target=target) for grid in grids]
    return [list(zip(*each, strict=True)) for each in zip(*found, strict=True)]


@pytest.mark.parametrize(
    ("name", "bits", "target", "lane", "suppliers", "element"),
    [
        # A 4 x 16 matrix, of which 4 lanes load each row: lane i receives column i.
        ("ds.read.tr16.b64", 16, "gfx950", 0, [0, 4, 8, 12], 0),
        ("ds.read.tr16.b64", 16, "gfx950", 1, [0, 4, 8, 12], 1),
        ("ds.read.tr16.b64", 16, "gfx950", 4, [1, 5, 9, 13], 0),
        ("ds.read.tr16.b64", 16, "gfx950", 63, [51, 55, 59, 63], 3),
        # 8 x 16, with 2 lanes to a row.
        ("ds.read.tr8.b64", 8, "gfx950", 3, [0, 2, 4, 6, 8, 10, 12, 14], 3),
        ("ds.read.tr8.b64", 8, "gfx950", 25, [17, 19, 21, 23, 25, 27, 29, 31], 1),
        # 8 x 8, with a lane to a row.
        ("ds.load.tr16.b128", 16, "gfx1250", 10, [8, 9, 10, 11, 12, 13, 14, 15], 2),
        # 8 x 16: lanes 0 to 3 load the left halves of 4 rows, lanes 4 to 7 their right halves, and so on.
        ("ds.load.tr8.b64", 8, "gfx1250", 2, [0, 1, 2, 3, 8, 9, 10, 11], 2),
        ("ds.load.tr8.b64", 8, "gfx1250", 29, [20, 21, 22, 23, 28, 29, 30, 31], 5),
    ],
)
def test_a_transposed_read_gives_each_lane_a_column(name, bits, target, lane, suppliers, element):
    assert transposed(name, bits, len(suppliers), target)[lane] == [(each, element) for each in suppliers]


def test_the_clusters_barrier_waits_for_each_workgroup():
    signal = "call void @llvm.amdgcn.s.barrier.signal(i32 -3)"
    body = f"""
  %rank = call i32 @llvm.amdgcn.cluster.workgroup.id.x()
  %gives = icmp eq i32 %rank, 0
  br i1 %gives, label %give, label %take
take:
  {signal}
  call void @llvm.amdgcn.s.barrier.wait(i16 -3)
  br label %end
give:
  {signal}
  call void @llvm.amdgcn.s.barrier.wait(i16 -3)
  ret void
end:
  %r = add i32 %rank, 1"""
    assert run(body, target="gfx1250", ctas=2) == [2] * 32
    with pytest.raises(KernelFault, match="deadlock"):
        run(body.replace(signal, "", 1), target="gfx1250", ctas=2)


@pytest.mark.parametrize("left", [0, 1])
def test_gfx1250_counts_the_copies_that_each_lane_addresses(left):
    body = f"""
  %place = getelementptr i32, ptr addrspace(3) @smem, i32 %t
  call void @llvm.amdgcn.global.load.async.to.lds.b32(ptr addrspace(1) %from, ptr addrspace(3) %place, i32 0, i32 0)
  call void @llvm.amdgcn.s.wait.asynccnt(i16 {left})
  %r = load i32, ptr addrspace(3) %place, align 4"""
    if left:
        with pytest.raises(KernelFault, match="may still be in flight"):
            run(body, range(32), target="gfx1250")
    else:
        assert run(body, range(32), target="gfx1250") == list(range(32))


def test_a_shared_store_to_the_address_that_switches_a_lane_off_is_dropped():
    body = """
  %odd = trunc i32 %t to i1
  %place = getelementptr i32, ptr addrspace(3) @smem, i32 %t
  store i32 1, ptr addrspace(3) %place, align 4
  %or_not = select i1 %odd, ptr addrspace(3) inttoptr (i32 2147483647 to ptr addrspace(3)), ptr addrspace(3) %place
  store i32 2, ptr addrspace(3) %or_not, align 4
  %r = load i32, ptr addrspace(3) %place, align 4"""
    assert run(body)[:4] == [2, 1, 2, 1]
