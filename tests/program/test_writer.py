"""A kernel's text is run by Python, and a case may come from a stranger's corpus."""

import ast
import re
from dataclasses import is_dataclass
from enum import Enum
from types import NoneType
from typing import Annotated, get_args, get_origin

import pytest

from layoutfuzz.case import Case
from layoutfuzz.ops import Convert, Store
from layoutfuzz.program.features import Feature
from layoutfuzz.program.step import Name, Operand, Step
from layoutfuzz.serial import Tagged, field_types, from_json, to_json
from tests.support.cases import blocked, case, load, refused
from tests.support.drawing import sample_cases

FEATURES = frozenset(Feature)
CASE = case(load("x", (4,)), Convert("y", "x", blocked(1, per_thread=2)), Store("y"))


def leaves(hint, seen):
    """The types at the ends of everything that a value of type `hint` can hold."""
    if hint in seen or hint in (..., NoneType):
        return
    seen.add(hint)
    if get_origin(hint) is Annotated or not (get_args(hint) or is_dataclass(hint)):
        yield hint
        return
    classes = [] if get_args(hint) else hint.members().values() if issubclass(hint, Tagged) else [hint]
    for inner in [*get_args(hint), *(each for cls in classes for each in field_types(cls).values())]:
        yield from leaves(inner, seen)


def test_a_case_holds_no_free_text():
    found = set(leaves(Case, set()))
    names = {hint for hint in found if get_origin(hint) is Annotated}
    assert {hint for hint in found - names if not issubclass(hint, Enum)} == {int, bool}
    assert {get_args(hint)[1] for hint in names} == {get_args(Name)[1], get_args(Operand)[1]}


@pytest.mark.parametrize("name", ["x; print(1)", "x\n", "x\nprint(1)", "gl", "if", "kernel", "_", "x.T", "x\u0661", ""])
def test_a_name_cannot_be_code(name):
    data = to_json(CASE)
    data["steps"][1]["result"] = data["steps"][2]["source"] = name
    with refused("steps[1].result"):
        from_json(Case, data)


def test_no_name_that_a_case_may_use_shadows_one_of_the_kernels_own():
    for program in sample_cases(200):
        module = ast.parse(program.kernel(FEATURES).module)
        own = [node.name for node in module.body if isinstance(node, ast.FunctionDef)]
        own += [node.targets[0].id for node in module.body if isinstance(node, ast.Assign)]
        for function in module.body:
            if isinstance(function, ast.FunctionDef) and re.match("kernel|callee", function.name):
                used = {node.id for node in ast.walk(function) if isinstance(node, ast.Name)}
                own += used - set(program.scope.types)
        assert not [name for name in own if re.fullmatch(r"[a-z][0-9]{0,4}", name)]


def test_each_line_is_traced_to_its_step():
    text = CASE.kernel(FEATURES)
    lines = text.module.splitlines()
    written = {step: lines[number - 1] for number, step in text.steps.items()}
    for step, call in zip(CASE.steps, ("gl.load(", "gl.convert_layout(", "gl.store("), strict=True):
        assert call in written[step]


@pytest.mark.parametrize("operand", ["1; print(1)", "1\n", "--1", "1e9", "01", "1.", "tl", "src.T", "\u0661", ""])
def test_nor_can_a_literal(operand):
    with refused("value"):
        from_json(Step, {"type": "full", "result": "x", "element": "i32", "shape": [], "value": operand})
