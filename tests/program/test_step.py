from layoutfuzz.case import Case
from layoutfuzz.ops import Convert, Loop, Store
from layoutfuzz.program.step import walk
from tests.support.cases import blocked
from tests.support.drawing import sample_cases

BODY = Convert("b", "a", blocked(1)), Store("b")
LOOP = Loop(2, BODY, carried=("a",), initial=("x",), updated=("b",))


def test_a_step_knows_its_names_and_bodies():
    assert (LOOP.operands, LOOP.defined, LOOP.bodies) == (("x", "b"), ("a",), {"body": BODY})
    assert list(walk((LOOP, Store("a")))) == [LOOP, *BODY, Store("a")]


def test_renaming_every_value_keeps_a_case_well_formed():
    for program in sample_cases(100):
        names = {name: f"q{index}" for index, name in enumerate(program.scope.types)}
        renamed = Case(tuple(step.renamed(names) for step in program.steps), program.num_warps, program.num_ctas)
        assert renamed.scope.types == {names[name]: value for name, value in program.scope.types.items()}


def test_every_generated_step_describes_itself_in_one_line():
    for program in sample_cases(200):
        assert {len(step.describe(program.scope).splitlines()) for step in program.all_steps} == {1}
