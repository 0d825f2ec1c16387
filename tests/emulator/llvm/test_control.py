import pytest

from layoutfuzz.errors import KernelFault
from tests.support.llvm import run, when


def test_lanes_leave_a_loop_on_different_trips_and_meet_again_after_it():
    # The exit stands before the body, and the two phis swap.
    body = """
  br label %head
exit:
  %lane = call i32 @llvm.amdgcn.ds.swizzle(i32 %a, i32 1055)
  br label %end
head:
  %i = phi i32 [ 0, %entry ], [ %next, %body ]
  %a = phi i32 [ 10, %entry ], [ %b, %body ]
  %b = phi i32 [ 20, %entry ], [ %a, %body ]
  %done = icmp eq i32 %i, %x
  br i1 %done, label %exit, label %body
body:
  %next = add i32 %i, 1
  br label %head
end:
  %r = add i32 %lane, %i"""
    assert run(body, [0, 1, 2, 5])[:4] == [20, 11, 22, 15]


def test_switch():
    body = """
  switch i32 %x, label %end [
    i32 -1, label %one
    i32 7, label %two
  ], !dbg !3
one:
  br label %end
two:
  br label %end
end:
  %r = phi i32 [ 0, %entry ], [ 1, %one ], [ 2, %two ]"""
    assert run(body, [7, 3, -1])[:3] == [2, 0, 1]


def test_a_function_is_called_twice_with_its_own_arguments():
    function = """define internal fastcc range(i32 0, 99) i32 @"twice[1, 2]"(i32 noundef %0) unnamed_addr #1 {
  br label %2
2:
  %3 = phi i32 [ %0, %1 ]
  %4 = shl i32 %3, 1
  ret i32 %4
}"""
    body = '%a = tail call fastcc i32 @"twice[1, 2]"(i32 %t)\n%r = call fastcc i32 @"twice[1, 2]"(i32 %a)'
    assert run(body, functions=function)[:3] == [0, 4, 8]


@pytest.mark.parametrize(
    ("body", "reaches"),
    [
        (when("%c = trunc i32 undef to i1", "add i32 0, 0"), "a branch"),
        (
            "%p = getelementptr i32, ptr addrspace(1) %in, i32 poison\n%r = load i32, ptr addrspace(1) %p, align 4",
            "an address",
        ),
    ],
)
def test_poison_may_not_steer(body, reaches):
    with pytest.raises(KernelFault, match=f"it reaches {reaches}"):
        run(body)


def test_poison_in_a_lane_that_takes_no_part_is_harmless():
    address = "%c = icmp eq i32 %t, 1\n%p = select i1 %c, ptr addrspace(1) %in, ptr addrspace(1) poison"
    assert run(when(address, "load i32, ptr addrspace(1) %p, align 4"), [8])[:3] == [-1, 8, -1]


def test_a_failed_assertion_gives_its_message_and_the_kernels_line():
    texts = """@message = internal constant [9 x i8] c"overflow\\0A"
!1 = !DILocation(line: 3, column: 1, scope: !9, inlinedAt: !2)
!2 = distinct !DILocation(line: 17, column: 1, scope: !9)"""
    fails = "call fastcc i32 @__triton_assert_fail(ptr nonnull @message), !dbg !1"
    assert run(when("%c = icmp eq i32 %t, 99", fails), functions=texts)[0] == -1
    with pytest.raises(KernelFault, match="lane 5 of warp 0 fails `overflow`") as caught:
        run(when("%c = icmp eq i32 %t, 5", fails).replace("[ %v, %then ], ", ""), functions=texts)
    assert caught.value.lines == (17,)


def test_a_barrier_that_one_wave_never_reaches_is_a_deadlock():
    with pytest.raises(KernelFault, match="deadlock"):
        run(when("%c = icmp ult i32 %t, 64", "add i32 0, 0\ncall void @llvm.amdgcn.s.barrier()"), warps=2)


@pytest.mark.parametrize(("name", "last"), [("wave.id", 3), ("workitem.id.y", 0), ("workgroup.id.x", 0)])
def test_identifiers(name, last):
    assert run(f"%r = call i32 @llvm.amdgcn.{name}()", warps=4, target="gfx1250")[-1] == last
