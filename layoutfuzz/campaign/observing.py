"""A campaign that notes what its cases reach, and may be steered by it.

Only a case's own compile is observed. Isolating and shrinking go to a plain compiler, so they add no lines.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

from layoutfuzz.campaign.fuzzing import Budget, Campaign, Work
from layoutfuzz.campaign.guide import Guide, Trace
from layoutfuzz.campaign.tasks import Plan, Tried, TryCases
from layoutfuzz.case import Case
from layoutfuzz.check.setup import Setup
from layoutfuzz.compiler.client import request_for
from layoutfuzz.compiler.messages import Stage
from layoutfuzz.coverage.observer import ObservedCompiler
from layoutfuzz.coverage.tracer import Probes
from layoutfuzz.strategies.variations import Choices, VaryingSource
from layoutfuzz.triage.causes import Causes
from layoutfuzz.workers.pool import Pool
from layoutfuzz.workers.tasks import Relocate

_source = cache(VaryingSource)


@cache
def _compiler(setup: Setup, probes: Probes | None) -> ObservedCompiler:
    """One for each target, since a compiler reports a line only once."""
    return ObservedCompiler(setup.compiler, probes)


@dataclass(frozen=True)
class ObserveCases(TryCases):
    probes: Probes | None = None
    with_choices: bool = False
    parent: Choices | None = None  # the case to vary

    @property
    def _source(self) -> VaryingSource:
        assert self.plan.recipe
        return _source(self.plan.recipe, self.plan.seed)

    def draw(self, index: int) -> Case:
        return self._source.variation(index, self.parent) if self.parent else self._source.case(index)

    def _try(self, index: int, deadline: float) -> Tried:
        compiler = _compiler(self.plan.setup, self.probes)
        tried = self._try_with(self.plan.checkers.own.with_compiler(compiler), index, deadline)
        choices = self._source.choices if self.with_choices else ()
        return replace(tried, trace=Trace(*compiler.take(), choices, bool(self.parent)))


@dataclass(frozen=True)
class ObserveSaved:
    setup: Setup
    probes: Probes
    case: Case

    def moved(self, here: Relocate) -> Self:
        return replace(self, setup=here(self.setup))

    def perform(self) -> Trace:
        compiler, module = _compiler(self.setup, self.probes), self.case.kernel(self.setup.features).module
        compiler.compile(request_for(self.case, module, self.setup.target, Stage.ASSEMBLY))
        return Trace(*compiler.take())


class ObservedCampaign(Campaign):
    def __init__(
        self, plan: Plan, budget: Budget, pool: Pool, causes: Causes, probes: Probes | None, steered: bool
    ) -> None:
        super().__init__(plan, budget, pool, causes)
        self.guide = Guide(plan.seed, probes.repeated if probes else frozenset())
        self._probes = probes
        self._steered = steered

    def _next_task(self) -> Work | None:
        if not isinstance(task := super()._next_task(), TryCases):
            return task
        parent = self.guide.choose() if self._steered else None
        return ObserveCases(**vars(task), probes=self._probes, with_choices=self._steered, parent=parent)

    def _file(self, tried: Tried) -> None:
        super()._file(tried)
        assert tried.trace
        self.guide.learn(tried.trace, tried.steps, tried.outcome.verdict.is_pass)
