"""Every way that Triton lowers a conversion must be common, as told from the PTX that it really emits."""

from collections import Counter

import pytest

from layoutfuzz.case import Case
from layoutfuzz.ops import Convert, Load, Store
from tests.support.drawing import sample_cases

FLOORS = {"no-op": 2, "thread": 4, "shuffle": 15, "shared": 20, "ldmatrix": 4, "stmatrix": 3}  # percent


def conversions(count):
    """The first conversion of each case in one CTA, with nothing around it but a plain load and store."""
    for case in sample_cases(count, operations=("convert",)):
        load, convert = case.steps[:2]
        assert isinstance(load, Load) and isinstance(convert, Convert)
        if case.num_ctas == 1:
            yield Case((load, convert, Store(convert.result)), case.num_warps)


def paths(case, ptx):
    marks = {"shuffle": "shfl.sync", "shared": ".shared", "ldmatrix": "ldmatrix", "stmatrix": "stmatrix"}
    # Triton declares its shared array even when nothing uses it, and broadcasts the warp's number by a shuffle.
    code = [line for line in ptx.splitlines() if ".extern" not in line and not line.endswith(", 0, 31, -1;")]
    if found := [path for path, mark in marks.items() if any(mark in line for line in code)]:
        return found
    # Renaming registers takes no instruction, so only the layouts tell these two apart.
    source, result = (value.linear for value in case.scope.types.values())
    return ["no-op" if source == result else "thread"]


@pytest.mark.slow
def test_every_path_has_its_share(bench):
    cases = list(conversions(400))
    counts = Counter(path for case in cases for path in paths(case, bench.binary(case).assembly))
    shares = {path: 100 * counts[path] / len(cases) for path in FLOORS}
    assert all(shares[path] >= floor for path, floor in FLOORS.items()), shares
