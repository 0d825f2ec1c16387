"""Leaves out of a case what a build cannot have, so that the rest is still tried."""

from dataclasses import replace

from layoutfuzz.case import Case
from layoutfuzz.errors import Invalid
from layoutfuzz.program.features import Feature, Features
from layoutfuzz.reduce.edits import substituted, without


def within_features(case: Case, features: Features) -> tuple[Case, tuple[str, ...]]:
    """Also names the feature for each step that was left out."""
    if not (lacking := _lacking(case, features)):
        return case, ()
    try:
        plainer = case
        # The latest first, so that the others keep their places.
        for place in reversed(lacking):
            if steps := plainer.all_steps[place].fallback(plainer.scope):
                plainer = replace(plainer, steps=substituted(plainer.steps, place, *steps))
        return without(plainer, _lacking(plainer, features), keep_stores=True), tuple(lacking.values())
    except Invalid:
        return case, ()


def _lacking(case: Case, features: Features) -> dict[int, Feature]:
    needs = (step.needs(case.scope) for step in case.all_steps)
    return {place: need for place, need in enumerate(needs) if need and need not in features}
