from dataclasses import replace

import pytest

from layoutfuzz.ops import Call, Pairing
from tests.support.asynchronous import pipeline
from tests.support.cases import refused


@pytest.mark.parametrize(("workers", "stages", "tiles"), [(0, 1, 2), (0, 3, 7), (1, 4, 2), (4, 2, 2), (2, 2, 5)])
@pytest.mark.parametrize("pairing", Pairing)
def test_every_pairing_passes_in_one_loop_and_specialised(bench, pairing, workers, stages, tiles):
    bench.assert_passes(pipeline(pairing, workers, stages, tiles))


def test_workers_cannot_be_had_inside_a_call():
    program = pipeline(Pairing.THREADS, workers=1)
    with refused("workers", "outside any call"):
        replace(program, steps=(Call(program.steps),))
