"""Large seeded samples of what the strategies draw, without the cost of Hypothesis's bookkeeping."""

from functools import cache
from random import Random

from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.programs import choose_operations, draw_case
from layoutfuzz.targets import find_target


class Dice(Chooser):
    """Uniform choices, as seeded bytes give a campaign."""

    def __init__(self, seed):
        self._random = Random(seed)

    def below(self, count):
        return self._random.randrange(count)


@cache
def _case(seed, target, operations):
    return draw_case(Dice(f"{target.name} {seed}"), target, choose_operations(operations, target))


def sample_cases(count, target="sm90", operations=None):
    return [_case(seed, find_target(target), operations) for seed in range(count)]


def share(items, condition):
    """The percentage of `items` that meet `condition`."""
    return 100 * sum(bool(condition(item)) for item in items) / len(items)
