"""Holds the reference to Triton's interpreter, which shares no pass with the compiler."""

from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from layoutfuzz.case import Case
from layoutfuzz.check.comparison import wrong_output
from layoutfuzz.check.launches import initial_memory
from layoutfuzz.check.setup import Setup
from layoutfuzz.compiler.client import signature_of
from layoutfuzz.elements import Element
from layoutfuzz.emulation.against.opinion import Opinion
from layoutfuzz.emulation.against.recording import TENSORS, Program, Question, Recording, Tensor
from layoutfuzz.engines.runs import Run
from layoutfuzz.program.ports import ArrayPort
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KERNEL_NAME

_SECONDS = 10  # for one launch
_SPACING = 1 << 36  # between the addresses of two arrays
# The constructor would ask torch whether the type has a NaN.
_DESCRIPTOR = """
def descriptor(padding, *fields):
    from triton.tools.tensor_descriptor import TensorDescriptor

    made = TensorDescriptor(*fields)
    made.padding = padding
    return made
"""


class Agreement(StrEnum):
    AGREES = "agrees with the expected value"
    DIFFERS = "differs from the expected value"
    CANNOT_RUN = "cannot run it"


@dataclass(frozen=True)
class Interpreted:
    agreement: Agreement
    why: str = ""

    def __str__(self) -> str:
        return f"{self.agreement}: {self.why}" if self.why else str(self.agreement)


class Interpreter:
    """In a worker of its own. `stock` is the interpreter as it comes, without layoutfuzz's corrections."""

    def __init__(self, setup: Setup, *, stock: bool) -> None:
        self._setup = setup
        self._opinion = Opinion(Path(setup.build.path).parent, interprets=True, stock=stock)

    def run(self, case: Case) -> Interpreted:
        """For a case in plain Triton."""
        interpreted = self._compare(case)
        if interpreted.agreement is not Agreement.AGREES:
            self._opinion.start_afresh()  # it may have written anywhere in its own process
        return interpreted

    def _compare(self, case: Case) -> Interpreted:
        module, options = case.kernel(self._setup.features).module + _DESCRIPTOR, tuple(case.options.items())
        signature = repr(signature_of(case))
        program = Program(module, KERNEL_NAME, signature, "{}", "{}", options, self._setup.target, case.language)
        runs = []
        for index, values in enumerate(case.rounds):
            answer = self._opinion.ask(Question(program, _recording(program, values)), _SECONDS)
            if answer.fault:
                return Interpreted(Agreement.DIFFERS, str(answer.fault))
            if answer.memory is None:
                return Interpreted(Agreement.CANNOT_RUN, answer.obstacle)
            if [each.nbytes for each in answer.memory.values()] != [
                values.initial(name).nbytes for name in case.scope.ports
            ]:
                return Interpreted(Agreement.CANNOT_RUN, "it has damaged its own process")
            runs.append(Run(dict(zip(case.scope.ports, answer.memory.values(), strict=True))))
            if wrong := wrong_output(case.rounds, runs, index):
                return Interpreted(Agreement.DIFFERS, wrong[0][0])
        return Interpreted(Agreement.AGREES)

    def close(self) -> None:
        self._opinion.close()


def second_opinion(setup: Setup, case: Case) -> str:
    """A sentence for a report. The interpreter has faults of its own, so a doubt is put to the corrected one too."""
    with closing(Interpreter(setup, stock=True)) as stock:
        first = stock.run(case)
    if first.agreement is Agreement.AGREES:
        return f"TRITON_INTERPRET=1 {first}"
    with closing(Interpreter(setup, stock=False)) as corrected:
        return f"TRITON_INTERPRET=1 {first}. With its known faults corrected, the interpreter {corrected.run(case)}"


def _recording(program: Program, values: Values) -> Recording:
    memory, tensors, arguments = {}, [], []
    for place, (port, data) in enumerate(zip(values.scope.arrays, initial_memory(values).values(), strict=True)):
        start, skew = (place + 1) * _SPACING, port.skew * port.element.bytes
        memory[start] = data
        tensors.append(Tensor(port.name, _type_name(port.element), start + skew, len(data) - skew))
        arguments.append(_argument(port, f"{TENSORS}[{place}]"))
    arguments += [str(scalar.on_launch(values.launch)) for scalar in values.scope.scalars.values()]
    x, y, z = values.grid
    return Recording(program, tuple(arguments), tuple(tensors), (x, y, z), memory)


def _type_name(element: Element) -> str:
    """As `tl.dtype` takes it."""
    return element.gluon.removeprefix("gl.") if element.is_integer or element is Element.BOOL else str(element)


def _argument(port: ArrayPort, pointer: str) -> str:
    if not (tiles := port.tiles):
        return pointer
    geometry = ", ".join(str(list(each)) for each in (tiles.shape, tiles.strides, tiles.block))
    return f"descriptor({'nan' if tiles.pads_with_nan else 'zero'!r}, {pointer}, {geometry})"
