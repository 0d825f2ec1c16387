"""A campaign that notes what its cases reach, and may be steered by it.

Only a case's own compile is observed. Isolating and shrinking go to a plain compiler, so they add no lines.
"""

from dataclasses import dataclass, replace
from functools import cache, partial

from layoutfuzz.campaign.checker import Rig
from layoutfuzz.campaign.fuzzing import Budget, Campaign
from layoutfuzz.campaign.guide import Guide, Trace
from layoutfuzz.campaign.ledger import Ledger
from layoutfuzz.campaign.pool import Pool
from layoutfuzz.campaign.tasks import Plan, Shrink, Tried, TryCases
from layoutfuzz.case import Case
from layoutfuzz.compiler.client import request_for
from layoutfuzz.compiler.messages import Stage
from layoutfuzz.coverage.observer import ObservedCompiler
from layoutfuzz.coverage.tracer import Probes
from layoutfuzz.finding import Verdict
from layoutfuzz.strategies.tapes import Tape, TapedSource

_source = cache(TapedSource)


@cache
def _compiler(rig: Rig, probes: Probes | None) -> ObservedCompiler:
    """One for each target, since a compiler reports a line only once."""
    return ObservedCompiler(rig.compiler, probes)


@dataclass(frozen=True)
class ObserveCases(TryCases):
    probes: Probes | None = None
    taped: bool = False
    parent: Tape | None = None  # the case to vary

    def _try(self, index: int) -> Tried:
        assert self.plan.recipe
        source, compiler = _source(self.plan.recipe, self.plan.seed), _compiler(self.plan.rig, self.probes)
        draw = partial(source.variation, index, self.parent) if self.parent else partial(source.case, index)
        tried = self._try_drawn(index, draw, self.plan.checkers[0].with_compiler(compiler))
        # Hypothesis shrinks a case by its number, and a variation is not the case of that number.
        if self.parent and tried.specimen:
            tried = replace(tried, specimen=replace(tried.specimen, index=None))
        return replace(tried, trace=Trace(*compiler.take(), source.tape if self.taped else (), bool(self.parent)))


@dataclass(frozen=True)
class ObserveSaved:
    rig: Rig
    probes: Probes
    case: Case

    def perform(self) -> Trace:
        compiler, module = _compiler(self.rig, self.probes), self.case.kernel(self.rig.features).module
        compiler.compile(request_for(self.case, module, self.rig.target, Stage.ASSEMBLY))
        return Trace(*compiler.take())


class ObservedCampaign(Campaign):
    def __init__(
        self, plan: Plan, budget: Budget, pool: Pool, ledger: Ledger, probes: Probes | None, steered: bool
    ) -> None:
        super().__init__(plan, budget, pool, ledger)
        self.guide = Guide(plan.seed, probes.repeated if probes else frozenset())
        self._probes = probes
        self._steered = steered

    def _next_task(self) -> TryCases | Shrink | None:
        if not isinstance(task := super()._next_task(), TryCases):
            return task
        parent = self.guide.choose() if self._steered else None
        return ObserveCases(**vars(task), probes=self._probes, taped=self._steered, parent=parent)

    def _file(self, tried: Tried) -> None:
        super()._file(tried)
        assert tried.trace
        self.guide.learn(tried.trace, tried.steps, tried.outcome.verdict in (Verdict.PASSED, Verdict.COMPILED))
