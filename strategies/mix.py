"""Which languages a run writes, and how its cases are shared out among the generators."""

from collections.abc import Iterable

from layoutfuzz.case import Case
from layoutfuzz.errors import BadInput, unknown
from layoutfuzz.program.flaws import Sanitizer
from layoutfuzz.program.language import Language
from layoutfuzz.strategies import programs
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.computed import programs as computed
from layoutfuzz.targets import TARGETS, Target

_LANGUAGES = {Language.GLUON: 30, Language.TRITON: 70}  # the newest release has most of its bugs in the second
_COMPUTED_GLUON_PERCENT = 12
OPERATIONS = tuple(dict.fromkeys((*programs.OPERATIONS, *computed.OPERATIONS)))


def _computed(target: Target, language: Language) -> tuple[str, ...]:
    table = computed.OPERATIONS.items()
    return tuple(name for name, each in table if language in each.languages and each.exists_on(target))


def operations_of(target: Target, languages: Iterable[Language] = Language) -> tuple[str, ...]:
    offered = {name for language in languages for name in _computed(target, language)}
    offered.update(programs.choose_operations(None, target) if Language.GLUON in languages else ())
    return tuple(name for name in OPERATIONS if name in offered)


def choose_mix(
    names: Iterable[str] | None, target: Target, language: Language | None, sanitizer: Sanitizer | None = None
) -> tuple[tuple[str, ...], tuple[Language, ...]]:
    """The operations and the languages. No `language` is both, unless only one has an operation that is named."""
    if sanitizer:
        if language is Language.TRITON:
            raise BadInput(f"layoutfuzz tests {sanitizer} only on Gluon programs")
        return programs.choose_operations(names, target, sanitizer), (Language.GLUON,)
    allowed = (language,) if language else tuple(Language)
    offered = operations_of(target, allowed)
    if names is None:
        return offered, allowed
    wanted = [name.strip().lower() for name in names]
    for name in wanted or [""]:
        if name not in offered:
            raise _refusal(name, target, allowed)
    owners = [[each for each in allowed if name in operations_of(target, (each,))] for name in wanted]
    selected = tuple(each for each in allowed if [each] in owners)
    return tuple(name for name in offered if name in wanted), selected or allowed


def _refusal(name: str, target: Target, allowed: tuple[Language, ...]) -> BadInput:
    if name in operations_of(target):
        return BadInput(f"{allowed[0].title_case} has no operation {name}; leave out --language, or choose the other")
    if having := [each.name for each in TARGETS.values() if name in operations_of(each)]:
        return BadInput(f"{target.name} lacks the operation {name}; it is on {', '.join(having)}")
    return unknown("operation", name, operations_of(target, allowed))


def draw_mixed(
    choose: Chooser,
    target: Target,
    operations: tuple[str, ...],
    languages: tuple[Language, ...],
    sanitizer: Sanitizer | None = None,
) -> Case:
    language = choose.weighted({each: _LANGUAGES[each] for each in languages}) if len(languages) > 1 else languages[0]
    computing = tuple(name for name in _computed(target, language) if name in operations)
    with_layouts = tuple(name for name in programs.OPERATIONS if name in operations)
    only_computed = set(computing).difference(with_layouts)
    if language is Language.TRITON or (only_computed and (not with_layouts or choose.chance(_COMPUTED_GLUON_PERCENT))):
        return computed.draw_computed(choose, target, language, computing)
    return programs.draw_case(choose, target, with_layouts, sanitizer)
