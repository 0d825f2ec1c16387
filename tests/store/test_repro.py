import ast
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from layoutfuzz.elements import Element
from layoutfuzz.outcome import Failure, Kind, Verdict
from layoutfuzz.program.data import Shuffled, Span
from layoutfuzz.program.language import Language
from layoutfuzz.program.ports import Direction, Port
from layoutfuzz.store.example import Example
from layoutfuzz.store.regression import pytest_text
from layoutfuzz.store.repro import crash_signs, repro_text
from layoutfuzz.store.spelling import formulas, spell
from layoutfuzz.store.wrapping import WIDTH, wrapped
from layoutfuzz.strategies.mix import choose_mix
from layoutfuzz.strategies.seeded import CaseSource, Recipe
from layoutfuzz.targets import TARGETS
from tests.support.command import emulated_pytest, script
from tests.support.entries import SUM, entry
from tests.support.sweeps import sampled


def text(kind, case=SUM, write=repro_text, target="sm90", features=frozenset(), **more):
    finding = entry(kind=kind).finding
    failure = Failure(kind, "symptom", "detail", finding.engines, **more)
    return write(Example(case, failure, "3.6.0", TARGETS[target], features), finding)


@pytest.mark.parametrize("kind", [Kind.CRASH, Kind.WRONG_RESULT])
def test_without_triton_a_reproducer_cannot_tell(tmp_path, kind):
    (tmp_path / "repro.py").write_text(text(kind))
    done = subprocess.run([sys.executable, "-S", "-E", tmp_path / "repro.py"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "No module named" in done.stderr


@pytest.mark.parametrize("kind", [Kind.CRASH, Kind.WRONG_RESULT])
def test_nor_can_it_where_triton_lacks_a_layout(tmp_path, kind):
    (tmp_path / "repro.py").write_text(text(kind).replace("gl.BlockedLayout", "gl.FutureLayout"))
    done = subprocess.run([sys.executable, tmp_path / "repro.py"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "FutureLayout" in done.stderr


@pytest.mark.parametrize(
    "said", ["operand #0 does not dominate this use", "too few user SGPRs", 'a "quoted" (word) of its own']
)
def test_a_crash_is_recognised_by_its_own_words(said):
    signs = crash_signs(Failure(Kind.CRASH, "symptom", said, ()))
    assert re.search(signs, f"error: {said}")
    assert not re.search(signs, "error: 'ttg.memdesc_subslice' op splits a swizzle")


@given(st.lists(st.floats(width=32) | st.just(0.0), min_size=1, max_size=5), st.integers(1, 40))
def test_spelt_numbers_read_back_as_they_were(pattern, count):
    numbers = np.resize(np.array(pattern, np.float32), count)
    assert repr(eval(spell(numbers))) == repr(numbers.tolist())


@pytest.mark.parametrize("data", [None, Span(-3, 3), Span(2, 2), Span(0, 500), Span(1, 9, 5), Shuffled(2, 16)])
def test_a_formula_gives_the_numbers_that_it_stands_for(data):
    for formula in formulas(Port("x", Direction.IN, Element.I8, (1, 4, 8), None, data), 32):
        assert list(eval(formula.source)) == formula.numbers.tolist()
        assert np.count_nonzero(formula.numbers) <= (getattr(data, "nonzero", None) or 32)


def test_wrapping_changes_no_code():
    source = "def f():\n    x = " + " + ".join(f'g(a[:, None], "{n} , (")' for n in range(40)) + f"\ny = {[*range(99)]}"
    assert ast.dump(ast.parse(wrapped(source))) == ast.dump(ast.parse(source))
    assert max(map(len, wrapped(source).splitlines())) <= WIDTH


def outputs(case):
    return [port for port in case.scope.arrays if port.name in case.rounds[0].expected]


FEATURES = {
    "a grid, an unaligned pointer and a scalar of 1": lambda case: (
        max(case.grid) > 1
        and any(port.skew for port in outputs(case))
        and any(scalar.is_constexpr for scalar in case.scope.scalars.values())
    ),
    "a descriptor from the host": lambda case: any(port.tiles for port in case.scope.arrays),
    "padding with NaN": lambda case: any(port.tiles and port.tiles.pads_with_nan for port in case.scope.arrays),
    "a descriptor from the device": lambda case: "make_tensor_desc" in case.kernel(frozenset()).body,
    "fp8": lambda case: any(port.element.is_fp8 for port in outputs(case)),
    "bf16": lambda case: any(port.element is Element.BF16 for port in outputs(case)),
    "bool": lambda case: any(port.element is Element.BOOL for port in outputs(case)),
    "u64": lambda case: any(port.element is Element.U64 for port in case.scope.arrays),
    "loose zeros": lambda case: bool(case.rounds[0].loose),
    "NaN": lambda case: any(np.isnan(each).any() for each in case.rounds[0].expected.values()),
}


def passing_case(bench, target, has):
    ops, languages = choose_mix(None, TARGETS[target], Language.TRITON)
    cases = map(CaseSource(Recipe(TARGETS[target], ops, languages=languages), 1).case, range(3000))
    return next(case for case in cases if has(case) and bench.check(case, target).verdict is Verdict.PASSED)


@pytest.mark.slow
@pytest.mark.parametrize("feature", sampled(FEATURES, lambda name: "grid" in name))
def test_a_plain_kernel_is_launched_as_it_was_checked(bench, tmp_path, feature):
    case = passing_case(bench, "sm90", FEATURES[feature])
    right = text(Kind.WRONG_RESULT, case, features=bench.setup().features, round=len(case.rounds) - 1)
    assert max(map(len, right.splitlines())) <= WIDTH
    (tmp_path / "repro.py").write_text(right)
    done = script(tmp_path / "repro.py")
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.torch
@pytest.mark.parametrize("feature", FEATURES)
def test_so_it_is_through_torch_by_its_pytest_case(bench, tmp_path, feature):
    pytest.importorskip("torch")
    case = passing_case(bench, "sm90", FEATURES[feature])
    (tmp_path / "test_it.py").write_text(text(Kind.WRONG_RESULT, case, pytest_text, features=bench.setup().features))
    done = emulated_pytest(tmp_path / "test_it.py", "sm90")
    assert "1 passed" in done.stdout, done.stdout
