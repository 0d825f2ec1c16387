import pytest

from layoutfuzz.elements import Element
from layoutfuzz.errors import BadInput
from layoutfuzz.ops import Convert, Store
from layoutfuzz.targets import TARGETS, find_target
from tests.support.cases import blocked, case, load

NVIDIA = [target for target in TARGETS.values() if target.backend == "cuda"]


@pytest.mark.parametrize(
    "spelling",
    ["sm90", "SM90", "sm_90", "sm90a", "cuda:90", "cuda:90:32", '"cuda:90"', " h100 ", TARGETS["sm90"]],
    ids=repr,
)
def test_common_spellings_name_one_target(spelling):
    assert find_target(spelling) is TARGETS["sm90"]


@pytest.mark.parametrize("spelling", ["GFX942", "hip:gfx942", "gfx942:sramecc+:xnack-", "mi300x"])
def test_amd_targets_have_their_spellings_too(spelling):
    assert find_target(spelling) is TARGETS["gfx942"]


def test_an_unknown_target_gets_the_nearest_name():
    with pytest.raises(BadInput, match=r"unknown target 'sm1000'; did you mean sm100\?"):
        find_target("sm1000")


def test_fp8_types_follow_the_generation():
    assert Element.FP8E4NV in set(TARGETS["sm90"].elements) - set(TARGETS["sm80"].elements)


@pytest.mark.parametrize("target", NVIDIA, ids=lambda target: target.name)
def test_each_row_claims_only_what_triton_compiles(bench, target):
    cga = ((0,),) * (target.max_ctas.bit_length() - 1)
    one, other = (blocked(1, target.max_warps, count, cga) for count in (1, 2))
    steps = []
    for index, element in enumerate(target.fp8):
        steps += [load(f"x{index}", (64,), element, one), Convert(f"y{index}", f"x{index}", other), Store(f"y{index}")]
    bench.assert_passes(case(*steps, warps=target.max_warps, ctas=target.max_ctas), target)
