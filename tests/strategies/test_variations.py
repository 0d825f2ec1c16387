"""Variations made by playing a case's choices again."""

import pytest

from layoutfuzz.strategies.programs import choose_operations
from layoutfuzz.strategies.seeded import CaseSource, Recipe
from layoutfuzz.strategies.variations import VaryingSource
from layoutfuzz.targets import find_target


def recipe(name, operations=None):
    return Recipe(target := find_target(name), choose_operations(operations, target))


def test_taping_changes_no_case():
    plain, with_choices = CaseSource(recipe("sm90"), 3), VaryingSource(recipe("sm90"), 3)
    assert [with_choices.case(index) for index in range(4)] == [plain.case(index) for index in range(4)]


@pytest.mark.parametrize("name", ["sm90", "gfx942"])
def test_variations_are_valid_and_differ_but_resemble_their_parents(name):
    source, alike = VaryingSource(recipe(name), 1), 0
    for index in range(30):
        parent = source.case(index)
        child = source.variation(index, source.choices)
        child.check_target(find_target(name))
        assert child.steps != parent.steps
        alike += child.num_warps == parent.num_warps and not set(child.operations).isdisjoint(parent.operations)
    assert alike >= 20  # of unrelated cases, about 3 would be


def test_variations_keep_to_the_operations():
    source = VaryingSource(recipe("sm90", ["scan"]), 1)
    source.case(0)
    assert all("scan" in source.variation(index, source.choices).operations for index in range(6))
