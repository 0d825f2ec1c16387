"""What hand-written lists leave out must be common. Each floor is a percentage, well under what is drawn."""

from collections import Counter
from functools import cache
from math import prod

import pytest

from layoutfuzz.layouts import NVMMA, Blocked, DotOperand, NVMMAShared, Padded, SharedLinear, Slice
from layoutfuzz.ops import Allocate
from layoutfuzz.program.types import TensorType
from layoutfuzz.targets import TARGETS
from tests.support.drawing import sample_cases, share

CASES = 500


@cache
def tensors():
    """Those whose layout was drawn, and does not follow from another's."""
    return [
        value
        for case in sample_cases(CASES)
        for name, value in case.scope.types.items()
        if isinstance(value, TensorType) and hasattr(case.scope.definitions[name], "layout")
    ]


@cache
def shared_layouts():
    cases = sample_cases(300, operations=("shared",))
    return [step.layout for case in cases for step in case.all_steps if isinstance(step, Allocate)]


def of_family(family):
    return [tensor.layout for tensor in tensors() if isinstance(tensor.layout, family)]


def assert_floors(values, floors):
    counts = Counter(values)
    shares = {key: 100 * counts[key] / counts.total() for key in floors}
    assert {key: shares[key] for key in floors if shares[key] < floors[key]} == {}


def test_distributed_families():
    floors = {"blocked": 20, "linear": 20, "slice": 8, "dot-operand": 5, "nvmma": 5}
    assert_floors((tensor.layout.tag for tensor in tensors()), floors)
    assert_floors((layout.version[0] for layout in of_family(NVMMA)), {2: 30, 3: 15})


def test_operands():
    assert_floors((layout.operand for layout in of_family(DotOperand)), {0: 30, 1: 15})
    assert_floors((layout.k_width for layout in of_family(DotOperand)), {0: 2, 1: 8, 2: 15, 4: 8, 8: 3, 16: 0.5})


def test_slices_have_every_parent():
    floors = dict.fromkeys(("blocked", "linear", "slice", "dot-operand", "nvmma"), 5)
    assert_floors((layout.parent.tag for layout in of_family(Slice)), floors)


def test_shared_families():
    layouts = shared_layouts()
    assert_floors(
        (each.tag for each in layouts), {"swizzled": 15, "padded": 12, "shared-linear": 15, "nvmma-shared": 12}
    )
    kinds = ((each.swizzle_bytes, each.transposed) for each in layouts if isinstance(each, NVMMAShared))
    assert_floors(kinds, {(width, transposed): 2 for width in (0, 32, 64, 128) for transposed in (False, True)})
    assert_floors((len(each.intervals) for each in layouts if isinstance(each, Padded)), {1: 30, 2: 15, 3: 3})
    linear = [each for each in layouts if isinstance(each, SharedLinear)]
    assert share(linear, lambda each: any(sum(map(int.bit_count, basis)) > 1 for basis in each.offset)) >= 40


@pytest.mark.parametrize(("level", "floor"), [("register", 12), ("lane", 30), ("warp", 30), ("block", 3)])
def test_repeated_data(level, floor):
    assert share(tensors(), lambda tensor: tensor.linear.repeats(level)) >= floor


def test_data_that_does_not_repeat():
    assert share(tensors(), lambda tensor: not tensor.linear.repeats()) >= 15


def test_tensors_smaller_and_larger_than_the_tile():
    def sides(tensor):
        tile = zip(
            tensor.layout.size_per_thread, tensor.layout.threads_per_warp, tensor.layout.warps_per_cta, strict=True
        )
        pairs = list(zip(tensor.shape, map(prod, tile), strict=True))
        return any(size < side for size, side in pairs), any(size > side for size, side in pairs)

    blocked = [tensor for tensor in tensors() if isinstance(tensor.layout, Blocked) and not tensor.layout.cga]
    assert_floors(map(sides, blocked), {(True, False): 20, (False, True): 8, (True, True): 8, (False, False): 4})


def test_shapes():
    assert_floors((len(tensor.shape) for tensor in tensors()), {1: 15, 2: 30, 3: 7, 4: 3})
    assert share(tensors(), lambda tensor: 1 in tensor.shape and tensor.size > 1) >= 12
    assert share(tensors(), lambda tensor: tensor.size >= 1024) >= 5


def test_launches():
    assert_floors((case.num_warps for case in sample_cases(CASES)), dict.fromkeys((1, 2, 4, 8, 16, 32), 2))
    assert_floors((case.num_ctas for case in sample_cases(CASES)), dict.fromkeys((1, 2, 4), 3))


def test_elements():
    assert_floors((tensor.element for tensor in tensors()), dict.fromkeys(TARGETS["sm90"].elements, 0.4))
