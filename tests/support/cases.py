"""Short ways to spell cases, and to run the reference on chosen inputs."""

from contextlib import contextmanager

import numpy as np
import pytest

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid
from layoutfuzz.layouts import Blocked, Swizzled
from layoutfuzz.layouts.bases import row_major
from layoutfuzz.ops import Load
from layoutfuzz.program.values import Values


def blocked(rank, warps=1, per_thread=1, cga=()):
    """Everything along the last dimension."""
    ones = (1,) * (rank - 1)
    return Blocked((*ones, per_thread), (*ones, 32), (*ones, warps), row_major(rank), cga)


def unswizzled(rank, cga=()):
    return Swizzled(1, 1, 1, row_major(rank), cga)


def load(name, shape, element=Element.I32, layout=None, span=None):
    return Load(name, element, shape, layout or blocked(len(shape)), span)


def case(*steps, warps=1, ctas=1, **options):
    return Case(steps, warps, ctas, **options)


def evaluate(program, **inputs):
    """The reference's state after `program` has run on `inputs`, which are named as the kernel's parameters."""
    ports = program.scope.ports
    arrays = {
        name: np.array(data, ports[name].element.dtype).reshape(ports[name].shape) for name, data in inputs.items()
    }
    values = Values(program.scope, arrays, program.overflow_checks)
    values.run(program.steps, "steps")
    return values


@contextmanager
def refused(*fragments):
    """The block must raise `Invalid`, with a message of one line that holds every fragment."""
    with pytest.raises(Invalid) as caught:
        yield
    message = str(caught.value)
    assert "\n" not in message
    assert all(fragment in message for fragment in fragments), message
