"""What is drawn for AMD targets is valid, and reaches the lowerings that only they have."""

import re
from collections import Counter

import pytest

from layoutfuzz.compiler.client import request_for
from layoutfuzz.compiler.messages import Binary, Rejection, Stage
from layoutfuzz.layouts import AMDMFMA
from layoutfuzz.strategies.families import layout_families
from layoutfuzz.targets import TARGETS
from tests.support.drawing import sample_cases


def layouts(cases):
    for layout in (getattr(step, "layout", None) for case in cases for step in case.all_steps):
        while layout:
            yield layout
            layout = getattr(layout, "parent", None)


@pytest.mark.parametrize("target", ["sm90", "gfx942", "gfx1250"])
def test_the_listed_families_are_those_that_are_drawn(target):
    cases = sample_cases(150, target)
    assert {layout.tag for layout in layouts(cases)} == set(layout_families(TARGETS[target]))
    for case in cases:
        case.check_target(TARGETS[target])


def test_every_option_of_mfma_is_drawn():
    drawn = [layout for layout in layouts(sample_cases(150, "gfx942")) if isinstance(layout, AMDMFMA)]
    assert len({(layout.instr_shape[:2], layout.transposed) for layout in drawn}) == 7
    assert {layout.version for layout in drawn} == {1, 2, 3}
    assert {layout.element_bits for layout in drawn} == {32, 64}
    assert len({layout.tiles_per_warp for layout in drawn}) > 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "wanted"),
    [
        ("gfx950", "ds.read.tr16 ds.read.tr8 permlane16.swap permlane32.swap update.dpp ds.bpermute"),
        ("gfx942", "update.dpp ds.bpermute"),
        ("gfx1250", "ds.load.tr16 ds.load.tr8 permlanex16 permlane16.swap"),
    ],
)
def test_drawn_cases_reach_each_cross_lane_path(bench, target, wanted):
    setup, reached = bench.setup(target), Counter()
    for case in sample_cases(120, target, ("convert", "shared", "reduce")):
        result = bench.compiler.compile(
            request_for(case, case.kernel(setup.features).module, setup.target, Stage.ASSEMBLY)
        )
        assert not isinstance(result, Rejection), result
        if isinstance(result, Binary):
            reached.update(name for name in wanted.split() if re.search(rf"@llvm.amdgcn.{name}\b", result.assembly))
        if min(reached[name] for name in wanted.split()) >= 2:
            return
    pytest.fail(f"some paths are rare: {reached}")
