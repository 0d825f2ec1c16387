"""Autotuning without a clock: configurations are run to check them, and the first that fits is kept."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass
class Tuning:
    most: int | None = None  # configurations to run, of those that fit
    seed: int | None = None  # shuffles them; without it they keep their order
    is_trying: bool = False  # whether the launch under way is the autotuner's attempt
    _fitting: int = 0

    def begin(self, configurations: Sequence[Any]) -> list[Any]:
        self._fitting = 0
        if self.seed is None:
            return list(configurations)
        return random.Random(self.seed).sample(list(configurations), len(configurations))

    def cut(self, configurations: Sequence[Any]) -> list[Any]:
        """For Inductor, whose configurations all fit."""
        return self.begin(configurations)[: self.most]

    @property
    def would_repeat(self) -> bool:
        """The configuration that is kept is launched once more, in earnest, so its attempt need only compile."""
        return self.is_trying and not self._fitting

    def attempt(self, call: Callable[[], object], quantiles: Sequence[float], **_: object) -> list[float]:
        """Stands for `do_bench`. One that does not fit raises, and the autotuner goes on to the next."""
        if self._fitting == self.most:
            return [math.inf] * len(quantiles)
        self.is_trying = True
        try:
            call()
        finally:
            self.is_trying = False
        self._fitting += 1
        return [1.0] * len(quantiles)
