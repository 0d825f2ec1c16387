import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import NVMMA, NVMMAShared, Padded, Swizzled
from layoutfuzz.ops import Allocate, Call, Inspect, SharedLoad, SharedStore, Store
from tests.support.cases import blocked, case, evaluate, load, refused, unswizzled

I32 = Element.I32


def test_a_load_sees_the_latest_store():
    program = case(
        load("x", (2,)),
        load("y", (2,)),
        Allocate("s", I32, (2,), unswizzled(1), "x"),
        SharedLoad("a", "s", blocked(1)),
        SharedStore("s", "y"),
        SharedLoad("b", "s", blocked(1)),
    )
    values = evaluate(program, in_x=[1, 2], in_y=[3, 4])
    assert (values["a"].tolist(), values["b"].tolist()) == ([1, 2], [3, 4])


@pytest.mark.parametrize(
    ("layout", "offsets", "held"),
    [
        (Swizzled(1, 1, 2, (1, 0)), [0, 1, 2, 3], [[10, 11, 13, 12]]),
        (Padded(((2, 1),), ((1, 0), (0, 1)), (), (2, 2)), [0, 1, 3, 4], [[10, 12, 11, 13]]),
    ],
)
def test_an_inspection_expects_each_element_at_its_offset(layout, offsets, held):
    program = case(load("x", (2, 2)), Allocate("s", I32, (2, 2), layout, "x"), Inspect("s"))
    (placement,) = evaluate(program, in_x=[[10, 11], [12, 13]]).placements
    assert (placement.offsets.tolist(), placement.values.tolist()) == (offsets, held)


def test_reading_what_was_never_written_is_refused():
    with refused("steps[1]", "no step has written"):
        evaluate(case(Allocate("s", I32, (2,), unswizzled(1)), SharedLoad("y", "s", blocked(1))))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([Allocate("s", Element.BOOL, (4,), unswizzled(1))], "element is bool"),
        ([Allocate("s", I32, (8,), unswizzled(1), "x")], "the tensor is 4 x i32"),
        ([Allocate("s", Element.FP32, (4,), unswizzled(1), "x")], "the tensor is 4 x i32"),
        ([Allocate("s", I32, (2, 4), unswizzled(1), "x")], "stages"),
        ([Allocate("s", I32, (99, 4), unswizzled(1))], "stages"),
        ([Allocate("s", I32, (4,), unswizzled(1, ((1,),)))], "2 CTAs"),
        ([Allocate("s", I32, (4, 64), NVMMAShared(128, 32))], "layout.swizzle_bytes is 128"),
        ([Allocate("s", I32, (4, 4), NVMMAShared(0, 32, transposed=True)), Inspect("s")], "every release"),
        ([Call((Allocate("s", I32, (4,), unswizzled(1)), Inspect("s")))], "outside any loop or call"),
        ([Allocate("s", I32, (4,), unswizzled(1), "x"), Inspect("s"), Store("x")], "follow an inspect"),
        ([SharedLoad("y", "x", blocked(1))], "not a shared buffer"),
    ],
)
def test_misuse_is_refused(steps, message):
    with refused(message):
        case(load("x", (4,)), *steps)


def test_no_cta_may_reach_into_the_memory_of_another():
    with refused("CTAs must split it"):
        tensor = load("x", (64,), layout=blocked(1, cga=((0,),)))
        case(tensor, Allocate("s", I32, (64,), unswizzled(1, ((1,),)), "x"), ctas=2)


@pytest.mark.parametrize(
    ("element", "layout"),
    [(Element.FP16, NVMMAShared(64, 16)), (Element.I8, Swizzled(4, 2, 4, (0, 1))), (Element.FP64, unswizzled(2))],
)
def test_it_passes_when_compiled(bench, element, layout):
    steps = Allocate("s", element, (16, 32), layout), SharedStore("s", "x")
    checks = SharedLoad("y", "s", NVMMA((2, 0), (1, 1), (16, 8))), Store("y"), Inspect("s")
    bench.assert_passes(case(load("x", (16, 32), element), *steps, *checks))
