"""Short ways to spell plain Triton cases, and to read what the reference makes of them."""

from contextlib import contextmanager

import numpy as np
import pytest

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.errors import Undefined
from layoutfuzz.ops import Arange, Elementwise, FlatArray, Offset, Operator, Read, Write
from layoutfuzz.program import numerics
from layoutfuzz.program.data import Span
from layoutfuzz.program.language import Language
from layoutfuzz.program.values import Values


def plain(*steps, warps=1, **launch):
    return Case(steps, warps, language=Language.TRITON, **launch)


def op(result, operator, *sources):
    return Elementwise(result, Operator(operator), tuple(map(str, sources)))


def loading(name, element, size):
    """Steps that load `name`, a letter, from the array `name0`."""
    array, offsets, pointers = (f"{name}{number}" for number in range(3))
    return (
        FlatArray(array, element, Span(0, 1)),
        Arange(offsets, (size,)),
        Offset(pointers, array, offsets),
        Read(name, pointers),
    )


def storing(name, size, element=Element.I32):
    """Steps that store `name` to the array `dst`. A size of 0 is a scalar."""
    if not size:
        return FlatArray("dst", element), Write("dst", name)
    return FlatArray("dst", element), Arange("offs", (size,)), Offset("ptrs", "dst", "offs"), Write("ptrs", name)


def stored(case, launch=0, port="dst"):
    return case.rounds[launch].expected[port][0].tolist()


def source(case):
    """The lines of the kernel's body, less their first indent."""
    return [line[4:] for line in case.kernel(frozenset()).body.rpartition("def kernel")[2].splitlines()[1:]]


def compute(step, element, **operands):
    """What `step` gives for vectors of `element` with these names and numbers."""
    loads = [each for name, numbers in operands.items() for each in loading(name, element, len(numbers))]
    case = plain(*loads, *(step if isinstance(step, tuple) else [step]))
    patterns = {
        f"{name}0": np.array(numbers, element.dtype) if element.is_integer else numerics.narrowed(element, numbers)
        for name, numbers in operands.items()
    }
    values = Values(case.scope, patterns, overflow_checks=False)
    values.run_grid(case.steps, case.grid)
    name = case.steps[-1].defined[0]
    result = case.scope.types[name].element
    return (numerics.widened(result, values[name]) if result in numerics.FLOAT_DTYPES else values[name]).tolist()


@contextmanager
def undefined(fragment):
    with pytest.raises(Undefined, match=fragment) as caught:
        yield caught
