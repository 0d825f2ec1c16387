"""Keeps the cases that reached something new, and chooses which to vary next."""

import math
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from random import Random

from layoutfuzz.strategies.variations import Choices

VARIED_SHARE = 0.5  # of cases; the rest are drawn as a plain run draws them
FOCUSED_SHARE = 0.8  # of cases, once one has reached a line in focus
_LINE_WORTH = 4  # against a new shape
_FAILURE_WORTH = 0.25  # its variations would mostly meet the same bug
_KEPT_FOR_A_LINE = 8


@dataclass(frozen=True)
class Trace:
    """What compiling one case showed."""

    lines: frozenset[int]  # those new to its worker, and all that are in focus
    shapes: frozenset[str]
    choices: Choices = ()
    is_variation: bool = False


@dataclass
class _Kept:
    choices: Choices
    worth: float
    varied: int = 0


class Guide:
    def __init__(self, seed: int, focus: frozenset[int] = frozenset()) -> None:
        self.lines: set[int] = set()
        self.shapes: set[str] = set()
        self.cases = 0
        self.variations = 0
        self.focused = 0  # cases that reached a line in focus
        self.hits: Counter[int] = Counter()  # cases, by the line in focus that they reached
        self._focus = focus
        self._random = Random(seed)
        self._kept: list[_Kept] = []
        self._reaching: dict[int, deque[Choices]] = defaultdict(lambda: deque(maxlen=_KEPT_FOR_A_LINE))

    @property
    def kept(self) -> int:
        return len(self._kept)

    def learn(self, trace: Trace, steps: int, passed: bool) -> None:
        self.cases += 1
        self.variations += trace.is_variation
        new_line = not trace.lines <= self.lines
        if trace.choices and (new_line or not trace.shapes <= self.shapes):
            # What took n cases to reach is about as rare as 1 in n, and a short program is quicker to vary.
            worth = self.cases * (_LINE_WORTH if new_line else 1) / math.sqrt(max(steps, 1))
            self._kept.append(_Kept(trace.choices, worth * (1 if passed else _FAILURE_WORTH)))
        self.lines |= trace.lines
        self.shapes |= trace.shapes
        in_focus = trace.lines & self._focus
        self.focused += bool(in_focus)
        self.hits.update(in_focus)
        for line in in_focus:
            if passed or not self._reaching[line]:
                self._reaching[line].append(trace.choices)

    def choose(self) -> Choices | None:
        """The case to vary, or None for a fresh one. Lines in focus that few cases have reached come first."""
        random = self._random
        if self.hits and random.random() < FOCUSED_SHARE:
            (line,) = random.choices(list(self.hits), [1 / count for count in self.hits.values()])
            return random.choice(self._reaching[line])
        if not self._kept or random.random() >= VARIED_SHARE:
            return None
        (kept,) = random.choices(self._kept, [each.worth / (1 + each.varied) for each in self._kept])
        kept.varied += 1
        return kept.choices
