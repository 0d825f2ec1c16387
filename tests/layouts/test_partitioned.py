import pytest

from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid
from layoutfuzz.layouts import Partitioned, SharedLinear
from layoutfuzz.ops import Allocate, SharedLoad, Store
from layoutfuzz.program.features import Feature
from tests.support.cases import blocked, case, load, refused, unswizzled

LAYOUT = Partitioned(2, 2, 0, unswizzled(2))


def test_the_partitions_take_the_pieces_in_turn():
    assert LAYOUT.offsets((4, 2)).tolist() == [[0, 1], [4, 5], [2, 3], [6, 7]]


def test_misuse_is_refused():
    with refused("at least 4 long"):
        LAYOUT.offsets((2, 2))
    with refused("swizzled or padded"):
        Partitioned(2, 1, 0, SharedLinear(((1,),)))


def test_it_passes_on_its_target_and_is_refused_on_nvidia(bench):
    reading = SharedLoad("y", "s", blocked(2, per_thread=2)), Store("y")
    program = case(load("x", (8, 64)), Allocate("s", Element.I32, (8, 64), LAYOUT, "x"), *reading)
    with pytest.raises(Invalid, match="partitioned"):
        program.check_target(bench.setup().target)
    if Feature.PARTITIONED not in bench.setup("gfx1250").features:
        pytest.skip("the installed Triton has no partitioned layout")
    bench.assert_passes(program, "gfx1250")
