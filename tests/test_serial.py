import json
from copy import deepcopy

import pytest

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid
from layoutfuzz.layouts import Distributed, Slice
from layoutfuzz.ops import Allocate, Convert, Loop, Store
from layoutfuzz.program.language import Language
from layoutfuzz.program.step import Step
from layoutfuzz.serial import dumps, from_json, to_json
from tests.support.cases import blocked, case, load, refused, unswizzled
from tests.support.drawing import Dice, sample_cases

CASE = case(load("x", (4, 4)), Convert("y", "x", blocked(2, per_thread=2)), Loop(2, (Store("y"),)))
ABSENT = object()


def places(data, path=()):
    """The path of every value inside `data`."""
    for key, value in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        yield (*path, key)
        yield from places(value, (*path, key))


def damaged(data, path, value):
    holder = copy = deepcopy(data)
    for key in path[:-1]:
        holder = holder[key]
    if value is ABSENT:
        del holder[path[-1]]
    else:
        holder[path[-1]] = value
    return copy


def test_generated_cases_round_trip_with_their_hashes():
    originals = sample_cases(200)
    for original in originals:
        copy = from_json(Case, json.loads(dumps(to_json(original))))
        assert copy == original
        assert hash(copy) == hash(original)
    assert len(set(originals)) == len(originals)


def test_a_layout_reads_as_one_line_without_its_defaults():
    text = dumps(to_json(case(Allocate("s", Element.I8, (4,), unswizzled(1)))))
    assert '{"type": "swizzled", "vec": 1, "per_phase": 1, "max_phase": 1, "order": [0]}' in text
    assert "num_ctas" not in text


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("steps", 1, "layout", "order"), [0, 0], "steps[1].layout.order is [0, 0]; it must list each of 0 and 1 once"),
        (("steps", 0, "shape", 1), "4", 'steps[0].shape[1] is "4"; it must be a whole number'),
        (("steps", 0, "shape", 1), 4.0, "steps[0].shape[1] is 4.0"),
        (("steps", 0, "shape"), 4, "steps[0].shape is 4; it must be a list"),
        (("steps", 0, "element"), "i33", 'steps[0].element is "i33"; it must be one of bool, i8'),
        (("steps", 0, "type"), "blocked", 'steps[0].type is "blocked"; it must be one of'),
        (("steps", 1, "layout", "type"), "swizzled", 'steps[1].layout.type is "swizzled"'),
        (("steps", 1, "layout"), ABSENT, "steps[1].layout is missing"),
        (("steps", 1, "colour"), 1, 'steps[1] has the unknown key "colour"'),
        (("steps", 2, "body", 0, "copies"), 1, "steps[2].body[0].copies is 1; it must be true or false"),
        (("steps", 2, "body", 0, "source"), "z", "steps[2].body[0] uses z"),
        (("steps", 2), [], "steps[2] is a list; it must be an object"),
        (("num_warps",), True, "num_warps is true"),
        (("num_warps",), 3, "num_warps is 3"),
    ],
)
def test_damage_gets_one_line_that_names_the_field(path, value, message):
    with refused(message):
        from_json(Case, damaged(to_json(CASE), path, value))


def test_endless_nesting_is_refused():
    data = to_json(blocked(2))
    for _ in range(5000):
        data = {"type": Slice.tag, "dim": 0, "parent": data}
    with refused("nested more than"):
        from_json(Distributed, data)


def test_no_damage_raises_anything_but_invalid():
    values = [ABSENT, None, -1, 0, 1, 2, 3, 64, 1 << 70, 0.5, True, "", "x0", "a\nb", [], [0], [[]], [[1, 1]], {}]
    dice, refusals = Dice(0), 0
    short = [to_json(each) for each in sample_cases(200) if len(each.all_steps) <= 12]
    for data in short * 12:
        path, value = dice.one_of(list(places(data))), dice.one_of(values)
        try:
            assert from_json(Case, damaged(data, path, value)).rounds
        except Invalid as error:
            assert "\n" not in str(error), (path, value)
            refusals += 1
    assert refusals > len(short) * 6


def test_every_kind_of_step_is_generated_and_so_round_trips():
    drawn = [
        *sample_cases(500),
        *sample_cases(60, "sm90", ("async-copy",)),
        *sample_cases(150, "gfx942"),
        *sample_cases(40, "gfx950", ("mma",)),
        *sample_cases(40, "sm100", ("tma",)),
        *sample_cases(120, "sm100", ("mma", "tma", "tmem", "pipeline")),
    ]
    # Those of plain Triton have a test of their own.
    only_gluon = {tag for tag, member in Step.members().items() if Language.TRITON not in member.languages}
    assert {step.tag for each in drawn for step in each.all_steps} >= only_gluon
