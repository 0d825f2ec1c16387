"""The generator of plain Triton programs, and of the Gluon programs that share their steps."""

import re
from collections import Counter
from enum import Enum
from functools import cache
from itertools import product
from types import NoneType
from unittest.mock import patch

import pytest
import triton.language

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.errors import BadInput
from layoutfuzz.ops import BlockStore, Elementwise, FlatArray, For, MakeDescriptor, Offset, Operator, Scalar, Write
from layoutfuzz.outcome import Verdict
from layoutfuzz.program.flaws import Sanitizer
from layoutfuzz.program.language import Language
from layoutfuzz.program.step import Step, walk
from layoutfuzz.program.types import TensorType
from layoutfuzz.serial import from_json, to_json
from layoutfuzz.strategies.computed import programs
from layoutfuzz.strategies.computed.draft import Draft, Theme
from layoutfuzz.strategies.computed.guards import guarded
from layoutfuzz.strategies.mix import choose_mix, draw_mixed
from layoutfuzz.strategies.seeded import CaseSource, Recipe
from layoutfuzz.targets import TARGETS
from tests.support.computed import op, plain, source, stored, storing
from tests.support.drawing import Dice

GLUON, TRITON = Language
APPROXIMATE = "its result is approximate, and comparisons are exact"
NO_OPERATION = "it is a type, a module or a tool of the front end, and no operation"
EXCUSED = {
    APPROXIMATE: "cos erf exp exp2 fdiv log log2 rsqrt sigmoid sin softmax sqrt "
    "pair_uniform_to_normal rand rand4x randn randn4x uint_to_uniform_float",
    NO_OPERATION: "TRITON_MAX_TENSOR_NUMEL block_type const constexpr constexpr_type dtype extra math pi32_t "
    "pointer_type slice target_info tensor tensor_descriptor to_tensor tuple void",
    "it is another spelling of what is generated": "add sub mul broadcast expand_dims load_tensor_descriptor "
    "store_tensor_descriptor zeros_like",
    "it is written in Triton, from operations that are generated": "bitonic_merge cat interleave philox philox_impl "
    "randint randint4x ravel squeeze swizzle2d unsqueeze",
    "it may put the elements in any order": "view",
    "it changes no result": "device_assert device_print expect_zero static_assert static_print",
    "the Gluon generator has it, and its lowering is the same": "atomic_load atomic_poll atomic_store map_elementwise",
    "its meaning is that of its assembly": "inline_asm_elementwise",
    "the newest release has removed it": "make_block_ptr",
    "it is deprecated, and NumPy has no such type": "float8e4b15",
}


@cache
def source_of(target, language, operations):
    names, languages = choose_mix(operations, TARGETS[target], language)
    return CaseSource(Recipe(TARGETS[target], names, languages=languages), seed=1)


@cache
def one_drawn(target, language, operations, index):
    return source_of(target, language, operations).case(index)


def drawn(target="sm90", language=TRITON, operations=None, count=150):
    return [one_drawn(target, language, operations, index) for index in range(count)]


def forms_in(case):
    """Its kinds of step, and each of their options that is a choice or a flag."""
    options = ((type(step), key, value) for step in case.all_steps for key, value in vars(step).items())
    return {*map(type, case.all_steps), *(each for each in options if isinstance(each[2], Enum | bool | NoneType))}


@cache
def one_of_each_form():
    """Some forms are rare, so many programs are drawn. Only those that bring a new form are run and guarded."""
    turns = [("sm90", None), ("gfx942", ["cast"]), ("sm90", ["arithmetic"]), ("sm90", ["atomic", "sort", "scan"])]
    seen, kept = set(), []
    for seed, (target, wanted) in product(range(500), turns):
        with patch.object(programs, "guarded", lambda case: case):
            case = draw_mixed(Dice(seed), TARGETS[target], *choose_mix(wanted, TARGETS[target], TRITON))
        if not forms_in(case) <= seen:
            kept.append(guarded(case))
            seen |= forms_in(kept[-1])
    return kept


def test_every_public_name_of_the_language_is_generated_or_excused():
    texts = (case.kernel(frozenset()).body for case in (*one_of_each_form(), *drawn()))
    written = {name for text in texts for name in re.findall(r"\btl\.(\w+)", text)}
    excused = {name for names in EXCUSED.values() for name in names.split()}
    assert sorted(set(triton.language.__all__) - written - excused) == []
    assert sorted(excused & written) == []


def test_every_step_and_operator_is_generated():
    steps = [step for case in one_of_each_form() for step in case.all_steps]
    assert set(map(type, steps)) == {each for each in Step.members().values() if TRITON in each.languages}
    assert {step.operator for step in steps if isinstance(step, Elementwise)} == set(Operator)


def test_cases_suit_their_target_have_an_output_and_survive_json():
    for case in drawn():
        case.check_target(TARGETS["sm90"])
        assert from_json(Case, to_json(case)) == case
    assert sum(not case.rounds[0].expected for case in drawn()) <= 2


def test_a_crowded_program_only_closes_what_is_open():
    cases = CaseSource(Recipe(TARGETS["gfx942"], ("loop",), languages=(TRITON,)), 0)
    with patch.object(Draft, "is_crowded", True):
        holders = [sum(bool(step.bodies) for step in cases.case(index).all_steps) for index in range(30)]
    assert max(holders) == 1


def test_a_gluon_shape_is_cut_to_the_layout_that_its_rank_already_has():
    theme = Theme(("index",), (4096,), (Element.I32,), (2,), 1 << 14, (1,), 1)
    for seed in range(20):
        draft = Draft(Dice(seed), TARGETS["sm90"], GLUON, 4, theme)
        layout = draft.layout((1, 4096))
        assert TensorType(Element.I32, draft.shape(), layout).linear.registers <= 64


def test_loops_store_blocks_and_describe_tensors_that_move():
    cases = CaseSource(Recipe(TARGETS["sm90"], ("descriptor", "loop"), languages=(TRITON,)), 0)
    bodies = [[*walk((step,))] for index in range(100) for step in cases.case(index).steps if isinstance(step, For)]
    steps = [(step, {name for each in body for name in each.rebinds}) for body in bodies for step in body]
    assert any(isinstance(step, BlockStore) and step.offsets[0] in rebound for step, rebound in steps)
    assert any(isinstance(step, MakeDescriptor) and step.base in rebound for step, rebound in steps)


def test_loops_are_nested_flattened_and_left_empty():
    traits = Counter(trait for case in drawn() for trait in case.traits)
    assert min(traits[each] for each in ("nested loops", "flatten", "while", "if", "num_stages")) >= 3
    bounds = [case.scope.scalars.get(step.stop) for case in drawn() for step in case.all_steps if isinstance(step, For)]
    assert {-2, 0} <= {value for scalar in bounds if scalar for value in scalar.values}


@pytest.mark.parametrize(
    ("target", "language", "operations"),
    [("sm90", TRITON, None), ("gfx942", TRITON, None), ("sm90", GLUON, ("index", "cast"))],
)
def test_the_compiler_agrees_with_the_reference(bench, target, language, operations):
    """But for the odd one that it miscompiles."""
    verdicts = [bench.check(case, target).verdict for case in drawn(target, language, operations, count=6)]
    assert verdicts.count(Verdict.PASSED) >= 5


def test_an_operand_that_makes_a_step_undefined_is_guarded():
    case = guarded(plain(Scalar("n", (0, -5)), op("x", "//", 12, "n"), *storing("x", 0), launches=2))
    assert source(case) == ["tl.store(dst, 12 // ((n & 3) + 1))"]
    assert (stored(case, 0), stored(case, 1)) == ([12], [3])


def test_a_step_that_no_guard_can_save_is_dropped():
    loop = For("i", "2", (Offset("p", "d", "0"), Write("p", "i")))
    case = guarded(plain(Scalar("n", (2,)), FlatArray("d", Element.I32), loop, *storing("n", 0)))
    assert [step.pointer for step in case.all_steps if isinstance(step, Write)] == ["dst"]


@pytest.mark.parametrize(
    ("operations", "language", "languages"),
    [
        (None, None, (GLUON, TRITON)),
        (["reduce"], None, (GLUON, TRITON)),
        (["convert", "reduce"], None, (GLUON,)),
        (["dot", "loop"], None, (TRITON,)),
        (["convert", "dot"], None, (GLUON, TRITON)),
        (["index"], GLUON, (GLUON,)),
    ],
)
def test_an_operation_that_only_one_language_has_selects_it(operations, language, languages):
    assert choose_mix(operations, TARGETS["sm90"], language)[1] == languages


@pytest.mark.parametrize(
    ("operations", "language", "sanitizer", "message"),
    [
        (["convert"], TRITON, None, "Triton has no operation convert"),
        (["dot"], GLUON, None, "Gluon has no operation dot"),
        (["dit"], None, None, "did you mean dot"),
        (None, TRITON, Sanitizer.CONSAN, "only on Gluon"),
    ],
)
def test_what_does_not_go_together_is_refused(operations, language, sanitizer, message):
    with pytest.raises(BadInput, match=message):
        choose_mix(operations, TARGETS["sm90"], language, sanitizer)
