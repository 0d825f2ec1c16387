"""Variations of any drawn case: its choices are played again, with a few made afresh.

A variation comes from the same strategies as its parent, so it is as valid, and keeps to the same operations.
Choices are filed by the place in the strategies that made them. One that changes then leaves the others in step.
"""

import sys
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from random import Random
from types import CodeType
from zlib import crc32

from layoutfuzz.case import Case
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.seeded import CaseSource, Recipe

Choices = tuple[tuple[int, int], ...]  # for each choice, its place and its value
_FRESH_SHARES = (0.02, 0.05, 0.1, 0.2)  # of the choices
_TRIES = 10  # many choices make no difference to the case


@cache
def _place(code: CodeType, instruction: int) -> int:
    return crc32(f"{code.co_filename}:{code.co_qualname}:{instruction}".encode())


class _Recording(Chooser):
    def __init__(self, pick: Callable[[int, int], int]) -> None:
        """`pick` takes a place and a count."""
        self._pick = pick
        self.choices: list[tuple[int, int]] = []

    def below(self, count: int) -> int:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_globals["__name__"] == Chooser.__module__:
            frame = frame.f_back
        place = _place(frame.f_code, frame.f_lasti)
        self.choices.append((place, self._pick(place, max(count, 1))))
        return self.choices[-1][1]


@dataclass(frozen=True)
class _Recorded(Recipe):
    latest: list[Choices] = field(default_factory=list, compare=False)

    def draw(self, choose: Chooser) -> Case:
        recording = _Recording(lambda _, count: choose.below(count))
        case = super().draw(recording)
        self.latest[:] = [tuple(recording.choices)]
        return case


class VaryingSource:
    """`choices` are those of the latest case."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self._recipe = recipe
        self._seed = seed
        self.choices: Choices = ()
        self._recorded = _Recorded(**vars(recipe))
        self._source = CaseSource(self._recorded, seed)

    def case(self, index: int) -> Case:
        """The case that a plain run of this seed has at `index`."""
        case, self.choices = self._source.case(index), self._recorded.latest[0]
        return case

    def variation(self, index: int, choices: Choices) -> Case:
        random = Random(f"{self._seed}:{index}:variation")
        parent, _ = self._play(choices, random, 0)
        for _ in range(_TRIES):
            case, self.choices = self._play(choices, random, random.choice(_FRESH_SHARES))
            if case.steps != parent.steps:
                break
        return case

    def _play(self, choices: Choices, random: Random, fresh_share: float) -> tuple[Case, Choices]:
        values: dict[int, deque[int]] = defaultdict(deque)
        for place, value in choices:
            values[place].append(value)

        def pick(place: int, count: int) -> int:
            value = values[place].popleft() if values[place] else count
            return value if value < count and random.random() >= fresh_share else random.randrange(count)

        recording = _Recording(pick)
        return self._recipe.draw(recording), tuple(recording.choices)
