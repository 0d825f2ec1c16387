"""Which cases are kept, and which are varied."""

from collections import Counter

from layoutfuzz.campaign.guide import Guide, Trace


def learn(guide, name, lines=(), shapes=()):
    guide.learn(Trace(frozenset(lines), frozenset(shapes), ((name, 0),)), steps=1, passed=True)


def choices(guide):
    return Counter(choices and choices[0][0] for choices in (guide.choose() for _ in range(400)))


def test_only_cases_with_a_new_line_or_shape_are_varied():
    guide = Guide(seed=1)
    assert guide.choose() is None
    learn(guide, 1, lines=[1, 2], shapes=["a"])
    learn(guide, 2, lines=[2], shapes=["a"])
    learn(guide, 3, shapes=["b"])
    learn(guide, 4, lines=[3])
    assert set(choices(guide)) == {None, 1, 3, 4}


def test_the_budget_goes_to_the_rarest_line_in_focus():
    guide = Guide(seed=1, focus=frozenset({7, 8, 9}))
    learn(guide, 1, lines=[1])
    for _ in range(20):
        learn(guide, 2, lines=[7])
    learn(guide, 3, lines=[7, 8])
    assert (guide.hits, guide.focused) == ({7: 21, 8: 1}, 21)
    assert choices(guide)[3] > 280
