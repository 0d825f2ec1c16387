import re
from dataclasses import replace

import pytest

from layoutfuzz.check.fitting import within_features
from layoutfuzz.check.launches import initial_memory
from layoutfuzz.elements import Element
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.ops import Allocate, AsyncStore, SharedLoad, Store
from layoutfuzz.program.features import Feature
from layoutfuzz.reduce.steps import use_stand_ins
from layoutfuzz.store import corpus
from tests.support.cases import blocked, case, load, refused, unswizzled


def storing(element=Element.I32):
    cga = ((1,),)
    buffer, reading = Allocate("s", element, (256,), unswizzled(1, cga)), SharedLoad("y", "s", blocked(1, 2, 1, cga))
    return case(
        load("x", (256,), element, blocked(1, 2, 2, cga)),
        buffer,
        AsyncStore("s", "x"),
        reading,
        Store("y"),
        warps=2,
        ctas=2,
    )


def test_it_passes_and_without_its_wait_it_races(bench):
    if Feature.ASYNC_STORE not in bench.setup().features:
        pytest.skip("the installed Triton has no asynchronous store")
    bench.assert_passes(storing())
    binary = bench.binary(storing())
    hasty, waits = re.subn(r"mbarrier\.try_wait\S* (\w+),[^;]*;", r"setp.eq.u32 \1, 0, 0;", binary.assembly)
    assert waits == 1
    (run,) = run_emulated(replace(binary, assembly=hasty), [initial_memory(storing().rounds[0])])
    assert "may still be in flight" in str(run)


def test_a_release_without_it_stores_from_threads():
    fitted, skipped = within_features(storing(), frozenset())
    assert (fitted.operations, skipped) == (("shared",), (Feature.ASYNC_STORE,))


def test_the_shrinker_tries_a_plain_store():
    assert [candidate().operations for candidate in use_stand_ins(storing())] == [("shared",)]


def test_what_the_emulator_lacks_is_put_to_the_assembler(bench):
    """Triton 3.9.0 emits a `st.async.v8` here, which PTX does not have."""
    if bench.setup().build.name != "3.9.0":
        pytest.skip("it needs a bug of Triton 3.9.0")
    (saved,) = corpus.load([corpus.shipped_folder() / "crash-async-copy-padded-9047f04d"]).entries
    assert bench.check(saved.entry.case).failure.symptom.startswith("ptxas")


def test_narrow_elements_are_refused():
    with refused("4 bytes or more"):
        storing(Element.I16)
