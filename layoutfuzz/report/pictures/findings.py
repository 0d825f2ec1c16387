"""Pictures of a case: its wrong elements first, then each layout in it."""

from dataclasses import replace
from itertools import islice
from math import prod

from layoutfuzz.case import Case
from layoutfuzz.check.evidence import Origin, Slip, Wrong
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.types import BufferType, TensorType, TmemType
from layoutfuzz.report.pictures.layouts import holder_text, picture_of
from layoutfuzz.report.pictures.picture import Mark, Picture, coordinates

MAX_EXPLAINED = 4  # wrong elements of one output
_MAX_VALUE = 8  # characters; a longer number would crowd out the other cells
_MEANINGS = {Mark.WRONG: "comes out wrong", Mark.SOURCE: "is where a stray value came from"}


def pictures_of(case: Case, wrong: tuple[Wrong, ...], banks: int) -> tuple[Picture, ...]:
    scope, marks = case.scope, _marks(case.scope, wrong)
    alike: dict[object, list[str]] = {}
    for name, value in scope.types.items():
        offsets = value.offsets.tobytes() if isinstance(value, BufferType) else None
        alike.setdefault((value, offsets, name in marks and name), []).append(name)
    pictures = [_wrong_picture(each, scope) for each in wrong]
    for names in alike.values():
        value, own = scope.types[names[0]], marks.get(names[0], {})
        if not isinstance(value, TensorType | BufferType | TmemType):
            continue
        made = (f"{name} ({scope.definitions[name].tag})" for name in names)
        picture = picture_of(f"{', '.join(made)}: {value}", value, banks)
        legend = [f"'{mark}' {meaning}." for mark, meaning in _MEANINGS.items() if mark in own.values()]
        pictures.append(replace(picture, marks=own, legend=(*picture.legend, *legend)))
    return tuple(pictures)


def _value_behind(name: str, shape: tuple[int, ...], scope: Scope) -> str | None:
    """A parameter that a tensor is loaded from or stored to is named after it, as `out_x1` is."""
    stem = name.rpartition("_")[2]
    value = scope.types.get(stem)
    return stem if isinstance(value, TensorType | BufferType) and value.shape == shape else None


def _marks(scope: Scope, wrong: tuple[Wrong, ...]) -> dict[str, dict[int, Mark]]:
    marks: dict[str, dict[int, Mark]] = {}
    for each in wrong:
        for origin in (slip.origin for slip in each.slips.values() if slip.origin):
            if name := _value_behind(origin.name, origin.shape, scope):
                marks.setdefault(name, {}).setdefault(origin.element, Mark.SOURCE)
        if name := _value_behind(each.name, each.shape, scope):
            marks.setdefault(name, {}).update(dict.fromkeys(each.slips, Mark.WRONG))
    return marks


def _wrong_picture(wrong: Wrong, scope: Scope) -> Picture:
    slips = wrong.slips
    sources = sorted({slip.origin.name for slip in slips.values() if slip.origin})

    def label(element: int) -> str:
        if not (slip := slips.get(element)):
            return "."
        if origin := slip.origin:
            return f"<{f'{origin.name}:' * (len(sources) > 1)}{coordinates(origin.element, origin.shape, ',')}"
        return "none" if slip.unwritten else f"={slip.got}" if len(slip.got) <= _MAX_VALUE else "?"

    meanings = {
        ".": "A dot is right.",
        "<": f"'<i' holds the value of element i of {' or '.join(sources)}.",
        "=": "'=v' holds v, a wrong value that no one element explains.",
        "?": "'?' holds a long, wrong number that no one element explains.",
        "n": "'none' was never written.",
    }
    used = {label(element)[0] for element in slips} | ({"."} if len(slips) < prod(wrong.shape) else set())
    notes = [_explain(wrong, element, slip, scope) for element, slip in islice(slips.items(), MAX_EXPLAINED)]
    notes += [f"And {len(slips) - MAX_EXPLAINED} more."] * (len(slips) > MAX_EXPLAINED)
    what = "wrong" if wrong.name in scope.ports else "misplaced in shared memory"
    return Picture(
        f"{wrong.name}: {len(slips)} of {prod(wrong.shape)} elements {what}",
        tuple(meaning for sign, meaning in meanings.items() if sign in used),
        wrong.shape,
        label,
        marks=dict.fromkeys(slips, Mark.WRONG),
        signs=False,
        notes=tuple(notes),
    )


def _explain(wrong: Wrong, element: int, slip: Slip, scope: Scope) -> str:
    where = _locate(Origin(wrong.name, wrong.shape, element), scope, slip.copy)
    if slip.unwritten:
        return f"{where} was never written; expected {slip.expected}."
    origin = f", the value of {_locate(slip.origin, scope)}" if slip.origin else ""
    return f"{where} is {slip.got}{origin}; expected {slip.expected}."


def _locate(place: Origin, scope: Scope, copy: int = 0) -> str:
    name = _value_behind(place.name, place.shape, scope)
    value = scope.types[name] if name else None
    holder = f" ({holder_text(value.linear, place.element, copy)})" if isinstance(value, TensorType) else ""
    return f"{place.name}[{coordinates(place.element, place.shape)}]{holder}"
