"""Faults planted in the PTX of a correct program over tensor memory."""

import pytest

from layoutfuzz.emulator.pending import IN_FLIGHT
from layoutfuzz.emulator.proxy import UNFENCED
from layoutfuzz.ops import TensorMma
from tests.support.asynchronous import failure_of
from tests.support.blackwell import accumulator, factors, read_sums
from tests.support.cases import case

PRODUCT = case(*factors(), *accumulator(), TensorMma("s0", "s1", "t"), *read_sums(), warps=4)
FAULTS = {
    "a store is not waited for": (r"tcgen05.wait::st\S*;", "", IN_FLIGHT),
    "the operands are not fenced": (r"fence.proxy.async\S*;", "", UNFENCED),
    "a column past the allocation": (r"(tcgen05.ld.*) \+ 0\]", r"\1 + 24]", "out-of-bounds access"),
    "another warp's rows": (r"(tcgen05.ld.*) \+ 0\]", r"\1 + 65536]", "out-of-bounds access"),
    "it is never given back": (r"@%p\d+ tcgen05.dealloc.*;", "", "illegal instruction"),
    "the wrong columns": (r"(tcgen05.st.*) \+ 0\]", r"\1 + 8]", "wrong output"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_reported(bench, name):
    *change, symptom = FAULTS[name]
    assert failure_of(bench, PRODUCT, *change, target="sm100").symptom == symptom
