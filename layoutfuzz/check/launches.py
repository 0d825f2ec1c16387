"""From the reference's rounds to what an engine launches."""

from types import SimpleNamespace

import numpy as np

from layoutfuzz.case import Case
from layoutfuzz.compiler.arguments import flatten
from layoutfuzz.compiler.client import signature_of
from layoutfuzz.compiler.messages import Binary
from layoutfuzz.engines.runs import Launch, Memory, Pointer
from layoutfuzz.program.ports import ArrayPort, Port
from layoutfuzz.program.values import Values

_SPARE_JUMPS = 1000


def initial_memory(values: Values) -> Memory:
    return {name: np.ascontiguousarray(values.initial(name)).view(np.uint8).ravel() for name in values.scope.ports}


def launches(case: Case, binary: Binary) -> list[Launch]:
    signature, pointers = signature_of(case), [_passed(port, binary) for port in case.scope.ports.values()]
    metadata, made = {"tensordesc_meta": binary.tensor_maps}, []
    for values in case.rounds:
        scalars = [scalar.on_launch(values.launch) for scalar in case.scope.scalars.values()]
        arguments = flatten(signature, [*pointers, *scalars], metadata, binary.target)
        made.append(Launch(initial_memory(values), tuple(arguments), case.grid, _max_jumps(case, values, binary)))
    return made


def _max_jumps(case: Case, values: Values, binary: Binary) -> int | None:
    """A miscompiled bound can give a loop billions of trips, and following them would take up a whole run."""
    if case.sanitizer:
        return None  # its locks spin
    threads = binary.target.lanes * case.num_warps * case.num_ctas
    elements = [tensor.size for tensor in values.tensors.values()]
    # An atomic may become a loop that serves one element at a time.
    each_step = max([threads, *elements]) if "atom" in binary.assembly else case.num_warps * case.num_ctas
    return _SPARE_JUMPS + values.steps_run * each_step


def _passed(port: Port, binary: Binary) -> object:
    if not isinstance(port, ArrayPort):
        return Pointer(port.name)
    pointer = Pointer(port.name, port.skew * port.element.bytes)
    if not (tiles := port.tiles):
        return pointer
    rounding = {"round_f32_to_tf32": False} if binary.descriptors_round else {}
    padding = "nan" if tiles.pads_with_nan else "zero"
    return SimpleNamespace(base=pointer, shape=tiles.shape, strides=tiles.strides, padding=padding, **rounding)
