"""TMA in a cluster, and by rows."""

import numpy as np

from layoutfuzz.check.fitting import within_features
from layoutfuzz.elements import Element
from layoutfuzz.layouts import Blocked, Linear, NVMMAShared
from layoutfuzz.ops import Allocate, SharedLoad, Store, TmaGather, TmaLoad, TmaScatter
from layoutfuzz.program.data import Span
from layoutfuzz.program.features import Feature
from tests.support.asynchronous import SWIZZLED, TILE, read_back
from tests.support.cases import case, evaluate, load

RUNS_OF_FOUR = Linear(((1,), (2,)), ((0,),) * 5, ((4,), (8,)), (), (16,))


def multicast():
    cga = ((0, 0), (1, 0))
    buffer = Allocate("s", Element.I32, TILE, NVMMAShared(128, 32, cga=cga))
    reading = SharedLoad("y", "s", Blocked((1, 1), (1, 32), (1, 1), (1, 0), cga)), Store("y", copies=True)
    return case(buffer, TmaLoad(0, "s", (12, 32), (0, 0), multicast=True), *reading, ctas=4)


def test_a_multicast_reaches_every_cta_that_holds_the_part(bench):
    bench.assert_passes(multicast())
    assert "multicast::cluster" in bench.binary(multicast()).assembly


def test_a_release_without_it_fills_the_buffer_from_threads():
    fitted, skipped = within_features(multicast(), frozenset({Feature.CTA_COPIES}))
    assert (fitted.operations, skipped, len(fitted.rounds)) == (("shared",), (Feature.CLUSTER_TMA,), 1)


def test_rows_are_gathered_and_scattered_by_number(bench):
    gathering = load("r", (16,), layout=RUNS_OF_FOUR, span=Span(-2, 20)), TmaGather(0, "s", (18, 32), (0, 0), rows="r")
    scattering = load("q", (16,), layout=RUNS_OF_FOUR, span=Span(0, 20)), TmaScatter(1, "s", (18, 32), (0, 0), rows="q")
    program = case(Allocate("s", Element.I32, TILE, SWIZZLED), *gathering, *read_back("s"), *scattering, warps=4)
    values = evaluate(
        program, in_r=[5, -1, 18, *range(13)], in_q=range(15, -1, -1), tensor0=np.arange(1, 19).repeat(32)
    )
    assert values["y"][:4, 0].tolist() == [6, 0, 0, 1]
    assert values.output("tensor1")[12:16, 0].tolist() == [1, 0, 0, 6]
    bench.assert_passes(program, "sm100")
