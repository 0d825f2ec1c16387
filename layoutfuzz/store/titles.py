"""A case and an entry in a few words."""

import re
import textwrap
from collections.abc import Callable, Set

from layoutfuzz.case import Case
from layoutfuzz.outcome import Kind
from layoutfuzz.program.language import Language
from layoutfuzz.program.traits import INCIDENTAL
from layoutfuzz.store.entry import Entry
from layoutfuzz.text import one_line

GLUON_MARK = "[Gluon] "
_MAX_DESCRIBED = 4
_MAX_SHRUNK = 8  # steps under test; a computed case with more is known by its operations alone
_MAX_TITLE = 160
_SIZES = re.compile(r"\d+ x | along axis \d+| into \d+ bins| in [A-Z].*?\)(?= |$)")
_EVIDENT = re.compile("^floats|another width|a cast (to|from) fp8|a product of|several CTAs|a comparison")
_KINDS = {Kind.DISAGREEMENT: "Wrong result", Kind.WRONG_RESULT: "Wrong result"}


def describe(case: Case) -> str:
    launch = [f"{case.num_ctas} CTAs"] * (case.num_ctas > 1) + ["overflow checks on"] * case.overflow_checks
    launch += [*case.flaws, *[f"under {case.sanitizer}"] * bool(case.sanitizer)]
    if case.scope.arrays:
        return ", ".join([_computed(case), *launch])
    steps = case.tested_steps or case.all_steps[:1]
    more = [f"{len(steps) - _MAX_DESCRIBED} more steps"] * (len(steps) > _MAX_DESCRIBED)
    return ", ".join(
        [", then ".join([*(step.describe(case.scope) for step in steps[:_MAX_DESCRIBED]), *more]), *launch]
    )


def _computed(case: Case, plainer: Callable[[str], str] = str) -> str:
    """Every such case loads and stores, so that is said only where there is nothing else to say."""
    if len(case.tested_steps) > _MAX_SHRUNK:
        return f"{len(case.all_steps)} steps of {case.language.title_case} with {_listed(list(case.operations))}"
    said = list(dict.fromkeys(plainer(step.describe(case.scope)) for step in case.tested_steps or case.all_steps[-1:]))
    steps = _listed([each for each in said if not each.startswith(("load of", "store of"))] or said)
    # The steps name their types, and the launch its CTAs.
    return _with_traits(steps, {trait for trait in case.traits if not _EVIDENT.search(trait)}, case)


def gist(case: Case) -> str:
    """What a shrunk case needs, with no size or layout."""
    if case.scope.arrays:
        return _computed(case, lambda said: _SIZES.sub("", said)) + ", in several CTAs" * (case.num_ctas > 1)
    return _with_traits(_listed(list(case.operations)), case.traits, case)


def _with_traits(said: str, traits: Set[str], case: Case) -> str:
    """Those that shrinking could not take away, and that `said` does not yet tell."""
    unusual, words = sorted(traits - set(case.operations) - INCIDENTAL), said.replace(",", "").split()
    untold = [trait for trait in unusual if trait.split()[-1] not in words]
    return f"{said}, with {_listed(untold)}" if untold else said


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def title_of(entry: Entry) -> str:
    """The cause, as a person has named it, or else as far as the evidence goes."""
    case, finding = entry.case, entry.finding
    if not finding:
        return f"Regression case for {_listed(list(case.operations))}"
    head = GLUON_MARK * (case.language is Language.GLUON) + _KINDS.get(
        finding.kind, finding.kind.replace("-", " ").capitalize()
    )
    if entry.cause:
        return one_line(f"{head}: {entry.cause.partition('; ')[0]}")
    # Earlier passes mostly just clear the way for the last.
    last = next(iter(finding.passes[-1:]), "")
    if finding.kind is Kind.CRASH:
        title = f"{head}{f' in {last}' * bool(last)}: {gist(case)} ({finding.symptom})"
    elif finding.kind is Kind.DISAGREEMENT:
        title = f"{head}, on the GPU or the emulator alone: {gist(case)}"
    else:
        symptom = "" if finding.kind in _KINDS else f" ({finding.symptom})"
        title = f"{head}{symptom}: {gist(case)}" + f"; right without {last}" * bool(last)
    return textwrap.shorten(one_line(title), _MAX_TITLE, placeholder=" ...")
