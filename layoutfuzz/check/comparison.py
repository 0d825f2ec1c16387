"""Compares what an engine left in memory with the reference, and says what is wrong in a person's words."""

import numpy as np

from layoutfuzz.elements import Array, as_bits
from layoutfuzz.engines.runs import Memory, Run
from layoutfuzz.program.data import marker
from layoutfuzz.program.numerics import FLOAT_DTYPES, as_numbers, widened
from layoutfuzz.program.ports import ArrayPort, Direction, Port
from layoutfuzz.program.step import Step
from layoutfuzz.program.values import Placement, Values

Mismatch = tuple[str, tuple[Step, ...]]  # what is wrong, and the step to blame
_CLUES = 64  # elements that decide where a misplaced buffer most likely starts


def differences(values: Values, name: str, first: Array, second: Array) -> Array:
    """Where two sets of bytes for a port differ. In a flat array all NaNs are alike, and so may the two zeros be."""
    port = values.scope.ports[name]
    first, second = first.view(port.element.dtype), second.view(port.element.dtype)
    differs = as_bits(first) != as_bits(second)
    if differs.any() and isinstance(port, ArrayPort) and port.element in FLOAT_DTYPES and name in values.expected:
        one, other = widened(port.element, first), widened(port.element, second)
        differs &= ~(np.isnan(one) & np.isnan(other)) & ((one != other) | (name not in values.loose))
    return np.flatnonzero(differs)


def same_outputs(values: Values, first: Memory, second: Memory) -> bool:
    return first.keys() == second.keys() and not any(
        len(differences(values, name, first[name], second[name])) for name in first
    )


def wrong_output(rounds: list[Values], runs: list[Run], index: int) -> tuple[Mismatch, tuple[str, int]] | None:
    """The first wrong parameter of round `index`, and its first wrong element. Inputs must be as they were."""
    values = rounds[index]
    for name, port in values.scope.ports.items():
        expected = values.expected[name] if name in values.expected else values.inputs[name]
        wrong = differences(values, name, runs[index].memory[name], expected.ravel())
        if not len(wrong):
            continue
        element = name, int(wrong[0])
        if name not in values.expected:
            return (f"the kernel changed its input {name}", ()), element
        if isinstance(port, ArrayPort):
            return (_describe_flat(port, wrong, values, runs[index]), (values.writers[name],)), element
        return (_describe(port, wrong, rounds, runs, index), (port.step,)), element
    return None


def _describe_flat(port: ArrayPort, wrong: Array, values: Values, run: Run) -> str:
    held, first = run.memory[port.name].view(port.element.dtype), slice(wrong[0], wrong[0] + 1)
    got, expected = (as_numbers(port.element, each[first]) for each in (held, values.expected[port.name][0]))
    # Only the marker shows that there was no store: an output that starts as 0 may also have been given a 0.
    mark = as_bits(marker(port.element, (1,)))
    missing, unwanted = (not port.pattern and as_bits(each) == mark for each in (got, expected))
    right = "no store" if unwanted else expected[0]
    said = f"expected {right}; it was never written" if missing else f"got {got[0]}, expected {right}"
    scalars = ", ".join(f"{name} = {scalar.on_launch(values.launch)}" for name, scalar in values.scope.scalars.items())
    given = f" (with {scalars})" if scalars else ""
    return f"{len(wrong)} of {len(held)} elements wrong; first {port.name}[{wrong[0] - port.skew}]: {said}{given}"


def _describe(port: Port, wrong: Array, rounds: list[Values], runs: list[Run], index: int) -> str:
    first, shape = int(wrong[0]), port.layout.shape if port.layout else port.shape[1:]
    copies, element = divmod(first, int(np.prod(shape)))
    trip, copy = divmod(copies, port.shape[1] if port.copies else 1)
    got = [run.memory[port.name].view(port.element.dtype)[first : first + 1] for run in runs if not run.fault]
    expected = rounds[index].expected[port.name].ravel()[first]
    where = f"{port.name}{list(map(int, np.unravel_index(element, shape)))}" + f" on trip {trip}" * (port.shape[0] > 1)
    if port.layout:
        holder = port.layout.holder(element, copy).items()
        where += f" ({', '.join(f'{level} {at}' for level, at in holder if level != 'block' or port.layout.block)})"
    count = f"{len(wrong)} of {port.size} {'copies' if port.copies else 'elements'} wrong"
    return f"{count}; first {where}: got {got[index][0]}, expected {expected}{_origin(port, got, rounds)}"


def _origin(port: Port, got: list[Array], rounds: list[Values]) -> str:
    """Whose value this is: the one element that matches it in every round, if there is just one."""
    if all((as_bits(value) == as_bits(marker(port.element, (1,)))).all() for value in got):
        return "; it was never written"
    inputs = [name for name, each in rounds[0].scope.ports.items() if Direction.IN in each.direction]
    for name in (*inputs, port.name):
        own = rounds[0].scope.ports[name]
        if own.element is not port.element:
            continue
        arrays = [(values.inputs if name in inputs else values.expected)[name] for values in rounds]
        arrays = [array[:, 0] if own.copies else array for array in arrays]
        matches = np.argwhere(
            np.all([as_bits(array) == as_bits(value) for array, value in zip(arrays, got, strict=False)], 0)
        )
        if len(matches) == 1:
            return f"; that is the value of {name}{matches[0][1:].tolist()}"
    return ""


def misplaced(placement: Placement, shared: Array) -> Mismatch | None:
    """Only the compiler knows where a buffer starts, so it is right if it lies as it should from any address."""
    expected, offsets = as_bits(placement.values), placement.offsets
    size = expected.itemsize
    memory = np.ascontiguousarray(shared[:, : shared.shape[1] // size * size]).view(expected.dtype)
    room = memory.shape[1] - int(offsets[-1])
    if room <= 0:
        return f"the buffer needs {(offsets[-1] + 1) * size} bytes, and shared memory has {shared.shape[1]}", (
            placement.step,
        )
    starts = np.flatnonzero(memory[0, :room] == expected[0, 0])
    if any((memory[:, start + offsets] == expected).all() for start in starts):
        return None
    start = likeliest_start(memory[0], offsets, expected[0])
    wrong = np.argwhere(memory[:, start + offsets] != expected)
    cta, first = wrong[0]
    got = memory[cta, start + offsets[first]].view(placement.values.dtype)
    where = f"offset {offsets[first]}" + (f" in CTA {cta}" if len(memory) > 1 else "")
    said = f"{len(wrong)} of {expected.size} elements misplaced in shared memory; first {where}"
    return f"{said}: got {got}, expected {placement.values[cta, first]}", (placement.step,)


def likeliest_start(memory: Array, offsets: Array, expected: Array) -> int:
    room = len(memory) - int(offsets[-1])
    clues = zip(offsets[:_CLUES], expected, strict=False)
    return int(np.argmax(sum(memory[offset : offset + room] == value for offset, value in clues)))
