"""Every random decision, as a draw of one small integer.

Hypothesis shrinks integers towards 0, so the simplest option always comes first. Weights are spelled out because
`fuzz_one_input` ignores those of Hypothesis's own strategies.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import TypeVar

from hypothesis import strategies as st

T = TypeVar("T")


@cache
def _below(count: int) -> st.SearchStrategy[int]:
    return st.integers(0, count - 1)


class Chooser:
    def __init__(self, draw: st.DrawFn) -> None:
        self._draw = draw

    def below(self, count: int) -> int:
        return self._draw(_below(count)) if count > 1 else 0

    def between(self, low: int, high: int) -> int:
        return low + self.below(high - low + 1)

    def power_of_two(self, low: int, high: int) -> int:
        return 1 << self.between(low.bit_length() - 1, high.bit_length() - 1)

    def chance(self, percent: int) -> bool:
        return self.below(100) >= 100 - percent

    def one_of(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def weighted(self, weights: Mapping[T, int]) -> T:
        point = self.below(sum(weights.values()))
        for option, weight in weights.items():
            point -= weight
            if point < 0:
                return option
        raise ValueError("no option has any weight")

    def shuffled(self, items: Iterable[T]) -> tuple[T, ...]:
        left = list(items)
        return tuple(left.pop(self.below(len(left))) for _ in range(len(left)))


@st.composite
def drawn(draw: st.DrawFn, make: Callable[[Chooser], T]) -> T:
    return make(Chooser(draw))
