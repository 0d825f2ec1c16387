import re
from dataclasses import replace

import pytest

from layoutfuzz.check.launches import launches
from layoutfuzz.elements import Element
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.ops import Assign, For, Full, Scalar
from tests.support.computed import op, plain, storing

BODY = op("x", "*", "acc", "i"), op("y", "+", "x", 3), Assign(("acc",), ("y",))
LOOP = plain(Scalar("n", (5,)), Full("acc", Element.I32, ()), For("i", "n", BODY), *storing("acc", 0))


@pytest.mark.parametrize("target", ["sm90", "gfx942"])
def test_a_loop_with_far_more_trips_than_the_reference_made_is_not_followed_to_its_end(bench, target):
    binary = bench.binary(LOOP, target)
    (launch,) = launches(LOOP, binary)
    assert not run_emulated(binary, [launch])[0].fault
    longer = tuple(each._replace(value=1 << 30) if each.name == "n" else each for each in launch.arguments)
    fault = run_emulated(binary, [replace(launch, arguments=longer)])[0].fault
    assert fault.kind == "hang"
    assert 1000 < int(re.search(r"after (\d+) backward jumps", fault.detail)[1]) < 1100
