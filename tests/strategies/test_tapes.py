"""Variations made by playing a case's choices again."""

import pytest

from layoutfuzz.strategies.programs import choose_operations
from layoutfuzz.strategies.seeded import CaseSource, Recipe
from layoutfuzz.strategies.tapes import TapedSource
from layoutfuzz.targets import find_target


def recipe(name, operations=None):
    return Recipe(target := find_target(name), choose_operations(operations, target))


def test_taping_changes_no_case():
    plain, taped = CaseSource(recipe("sm90"), 3), TapedSource(recipe("sm90"), 3)
    assert [taped.case(index) for index in range(4)] == [plain.case(index) for index in range(4)]


@pytest.mark.parametrize("name", ["sm90", "gfx942"])
def test_variations_are_valid_and_differ_but_resemble_their_parents(name):
    source, alike = TapedSource(recipe(name), 1), 0
    for index in range(8):
        parent = source.case(index)
        child = source.variation(index, source.tape)
        child.check_target(find_target(name))
        assert child.steps != parent.steps
        alike += child.num_warps == parent.num_warps and not set(child.operations).isdisjoint(parent.operations)
    assert alike >= 6


def test_variations_keep_to_the_operations():
    source = TapedSource(recipe("sm90", ["scan"]), 1)
    source.case(0)
    assert all("scan" in source.variation(index, source.tape).operations for index in range(6))
