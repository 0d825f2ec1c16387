"""Case number `i` of a seed, and Hypothesis's shrinking of it.

`@given` under a seed repeats itself and depends on what ran before. Seeded random bytes, fed to `fuzz_one_input`,
give varied cases, and the same one in any process.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, given, settings
from hypothesis.database import ExampleDatabase, InMemoryExampleDatabase
from hypothesis.errors import HypothesisException

from layoutfuzz.case import Case
from layoutfuzz.errors import ToolError
from layoutfuzz.program.flaws import Sanitizer
from layoutfuzz.strategies.choices import Chooser, drawn
from layoutfuzz.strategies.near import draw_near
from layoutfuzz.strategies.programs import draw_case
from layoutfuzz.targets import Target

_BYTES = 1 << 14  # several times what the longest program draws


class _StillFails(Exception):
    pass


@dataclass(frozen=True)
class Recipe:
    """All but the seed that a run's cases depend on."""

    target: Target
    operations: tuple[str, ...]
    sanitizer: Sanitizer | None = None
    near: tuple[Case, ...] = ()  # if there are any, every case is a variation of one

    def draw(self, choose: Chooser) -> Case:
        if self.near:
            return draw_near(choose, self.target, self.near)
        return draw_case(choose, self.target, self.operations, self.sanitizer)


class CaseSource:
    def __init__(self, recipe: Recipe, seed: int) -> None:
        self._strategy = drawn(recipe.draw)
        self._seed = seed
        self._drawn: list[Case] = []
        self._draw = self._test(self._drawn.append, None).hypothesis.fuzz_one_input

    def case(self, index: int) -> Case:
        self._draw(self._bytes(index))
        if not self._drawn:
            raise ToolError(f"case {index} of seed {self._seed} needs more randomness than Hypothesis allows")
        return self._drawn.pop()

    def shrink(self, index: int, fails: Callable[[Case], bool]) -> None:
        """Offers `fails` ever simpler forms of case `index`. It may raise a `BaseException` to stop."""

        def check(case: Case) -> None:
            if fails(case):
                raise _StillFails

        test = self._test(check, InMemoryExampleDatabase())
        # The first call puts the failing case in the database, and the second shrinks it.
        with suppress(_StillFails):
            test.hypothesis.fuzz_one_input(self._bytes(index))
        with suppress(_StillFails, HypothesisException):
            test()

    def _bytes(self, index: int) -> bytes:
        return Random(f"{self._seed}:{index}").randbytes(_BYTES)

    def _test(self, body: Callable[[Case], None], database: ExampleDatabase | None) -> Any:
        @settings(
            database=database,
            phases=[Phase.reuse, Phase.shrink],
            deadline=None,
            derandomize=False,  # Hypothesis turns it on under CI, and it rules out a database
            suppress_health_check=list(HealthCheck),
            report_multiple_bugs=False,
            verbosity=Verbosity.quiet,
        )
        @given(self._strategy)
        def test(case: Case) -> None:
            body(case)

        return test
