"""Case number `i` of a seed.

`@given` under a seed repeats itself and depends on what ran before. Seeded random bytes, fed to `fuzz_one_input`,
give varied cases, and the same one in any process.
"""

from dataclasses import dataclass
from random import Random

from hypothesis import HealthCheck, Verbosity, given, settings

from layoutfuzz.case import Case
from layoutfuzz.errors import ToolError
from layoutfuzz.program.flaws import Sanitizer
from layoutfuzz.program.language import Language
from layoutfuzz.strategies.choices import Chooser, drawn
from layoutfuzz.strategies.mix import draw_mixed
from layoutfuzz.strategies.near import draw_near
from layoutfuzz.targets import Target

_BYTES = 1 << 14  # several times what the longest program draws


@dataclass(frozen=True)
class Recipe:
    """All but the seed that a run's cases depend on."""

    target: Target
    operations: tuple[str, ...]
    sanitizer: Sanitizer | None = None
    near: tuple[Case, ...] = ()  # if there are any, every case is a variation of one
    languages: tuple[Language, ...] = (Language.GLUON,)

    def draw(self, choose: Chooser) -> Case:
        if self.near:
            return draw_near(choose, self.target, self.near)
        return draw_mixed(choose, self.target, self.operations, self.languages, self.sanitizer)


class CaseSource:
    def __init__(self, recipe: Recipe, seed: int) -> None:
        self._seed = seed
        self._drawn: list[Case] = []

        @settings(database=None, deadline=None, suppress_health_check=list(HealthCheck), verbosity=Verbosity.quiet)
        @given(drawn(recipe.draw))
        def keep(case: Case) -> None:
            self._drawn.append(case)

        self._draw = keep.hypothesis.fuzz_one_input  # type: ignore[attr-defined]

    def case(self, index: int) -> Case:
        self._draw(Random(f"{self._seed}:{index}").randbytes(_BYTES))
        if not self._drawn:
            raise ToolError(f"case {index} of seed {self._seed} needs more randomness than Hypothesis allows")
        return self._drawn.pop()
