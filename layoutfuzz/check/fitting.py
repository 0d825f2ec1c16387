"""Leaves out of a case what a build cannot have, so that the rest is still tried."""

from dataclasses import replace

from layoutfuzz.case import Case
from layoutfuzz.errors import Invalid
from layoutfuzz.ops import AsyncStore, Load, SharedStore, Store, TmaLoad
from layoutfuzz.program.features import Feature, Features
from layoutfuzz.program.step import Step
from layoutfuzz.reduce.edits import rewritten, spare_names, without
from layoutfuzz.reduce.views import plain_spreads


def within_features(case: Case, features: Features) -> tuple[Case, tuple[str, ...]]:
    """Also names the feature for each step that was left out."""
    if not (lacking := _lacking(case, features)):
        return case, ()
    spare = iter(spare_names(case, len(lacking)))

    def plain(place: int, step: Step) -> list[Step]:
        if place in lacking and isinstance(step, Store):
            return [Store(step.source)]
        if place in lacking and isinstance(step, AsyncStore):
            return [SharedStore(step.buffer, step.source)]
        if place in lacking and isinstance(step, TmaLoad):
            buffer, name = case.scope.buffer(step.buffer), next(spare)
            filling = Load(name, buffer.element, buffer.shape, next(plain_spreads(case, buffer)))
            return [filling, SharedStore(step.buffer, name)]
        return [step]

    try:
        plainer = replace(case, steps=rewritten(case.steps, plain))
        return without(plainer, _lacking(plainer, features), keep_stores=True), tuple(lacking.values())
    except Invalid:
        return case, ()


def _lacking(case: Case, features: Features) -> dict[int, Feature]:
    needs = (step.needs(case.scope) for step in case.all_steps)
    return {place: need for place, need in enumerate(needs) if need and need not in features}
