from layoutfuzz.campaign.pairs import layout_pairs
from layoutfuzz.layouts import Layout
from layoutfuzz.ops import Call, Store
from layoutfuzz.report.tried import tried_grid, tried_in
from layoutfuzz.strategies.seeded import CaseSource, Recipe
from layoutfuzz.targets import TARGETS
from tests.support.cases import case, load
from tests.support.entries import MISALIGNED, SUM


def test_a_store_and_a_load_go_opposite_ways():
    assert layout_pairs(MISALIGNED) == [("shared", "blocked", "padded"), ("shared", "padded", "blocked")]


def test_a_side_with_no_layout_takes_the_family_of_the_other():
    assert layout_pairs(SUM) == [("reduce", "blocked", "blocked")]
    assert set(layout_pairs(case(load("x0", (32,)), Store("x0")))) == {("global", "blocked", "blocked")}


def test_a_call_has_the_pairs_inside_it():
    assert ("call", "blocked", "padded") in layout_pairs(case(Call(MISALIGNED.steps)))


def test_every_operation_of_a_generated_case_has_a_pair():
    source = CaseSource(Recipe(TARGETS["sm100"], ("mma", "tma", "tmem", "pipeline", "loop")), 1)
    for each in map(source.case, range(12)):
        pairs = layout_pairs(each)
        assert {operation for operation, *_ in pairs} == set(each.operations)
        assert {family for _, *pair in pairs for family in pair} <= set(Layout.members())


def test_the_grid_has_the_empty_cells_and_operations_too():
    grid = tried_grid(tried_in([MISALIGNED, MISALIGNED]), ["sm90"])
    stores = grid.tables[0]
    assert dict(zip(stores.columns, stores.rows["blocked"], strict=True)) == {
        "swizzled": 0,
        "padded": 2,
        "shared-linear": 0,
        "nvmma-shared": 0,
    }
    assert stores.rows["nvmma"] == [0, 0, 0, 0]
    assert "convert" in grid.untried
    assert "shared" not in grid.untried
