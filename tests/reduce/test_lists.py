from hypothesis import given, settings
from hypothesis import strategies as st

from layoutfuzz.reduce.lists import minimise


@settings(derandomize=True, max_examples=50)
@given(st.sets(st.integers(0, 39), max_size=6))
def test_just_the_needed_items_stay_and_nothing_is_asked_twice(needed):
    asked = []

    def holds(items):
        asked.append(tuple(items))
        return needed <= set(items)

    assert minimise(range(40), holds) == sorted(needed)
    assert len(asked) == len(set(asked))


def test_one_item_of_many_takes_few_questions():
    for needed in range(64):
        asked = []
        minimise(range(64), lambda items, needed=needed, asked=asked: asked.append(items) or needed in items)
        assert len(asked) <= 13


def test_items_may_be_equal_or_unhashable():
    assert minimise([[1], [2], [1], [1]], lambda items: items.count([1]) > 1) == [[1], [1]]
