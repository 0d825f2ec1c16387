"""The inside of a worker that repeats recorded launches, on a build of Triton or on its interpreter."""

import linecache
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from layoutfuzz.compiler.arguments import flatten
from layoutfuzz.compiler.builds import import_triton
from layoutfuzz.compiler.messages import Binary, Stage
from layoutfuzz.compiler.passes import pass_by_pass
from layoutfuzz.compiler.stages import compile_stages, to_binary
from layoutfuzz.emulation.against.recording import TENSORS, Answer, Program, Question, Recording, Tensor, hash_of
from layoutfuzz.emulation.host import Pointer
from layoutfuzz.emulation.launch import launch_in
from layoutfuzz.emulator.buffers import Region
from layoutfuzz.errors import KernelFault, Unsupported
from layoutfuzz.processes import Handler, take_log
from layoutfuzz.text import one_line

MAX_REASON = 200  # characters


def start(folder: str | None, interprets: bool, stock: bool) -> Handler:
    warnings.simplefilter("ignore")
    os.environ["TRITON_INTERPRET"] = str(int(interprets))
    triton = import_triton(folder)
    from layoutfuzz.compiler.redirection import Driver

    if interprets and not stock:
        from layoutfuzz.compiler.interpreter.running import install

        install()

    def handle(question: Question | None) -> object:
        if question is None:
            return str(Path(triton.__file__ or "").parent), triton.__version__
        take_log()
        triton.runtime.driver.set_active(Driver(question.program.target))  # a kernel may ask what the target is
        try:
            return (_interpret_as_it_is if stock else _interpret if interprets else _compile_and_run)(question)
        except Exception as error:
            return Answer(obstacle=reason(error))

    return handle


def reason(error: BaseException) -> str:
    """Triton wraps an error once for each call that led to it, and puts the source before the message."""
    while error.__cause__:
        error = error.__cause__
    said = str(getattr(error, "error_message", error) or "").strip().rpartition("\n")[2]
    if not said:  # as from a `static_assert` with no message
        return type(error).__name__
    plain = isinstance(error, Unsupported) or hasattr(error, "error_message")
    return one_line(said if plain else f"{type(error).__name__}: {said}")[:MAX_REASON]


@lru_cache(maxsize=64)
def _namespace(text: str) -> dict[str, Any]:
    # Triton reads a kernel's source with `inspect`, which is content with `linecache`.
    name = f"recorded_{abs(hash(text))}"
    linecache.cache[f"{name}.py"] = (len(text), None, text.splitlines(keepends=True), f"{name}.py")
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = f"{name}.py"
    exec(compile(text, module.__file__, "exec", dont_inherit=True), vars(module))
    return vars(module)


def _value(program: Program, expression: str, tensors: Sequence[Tensor] = ()) -> Any:
    """The text is `recorder`'s spelling of the user's own values."""
    namespace = _namespace(program.module)
    pointers = [Pointer(each.address, each.size, namespace["tl"].dtype(each.element)) for each in tensors]
    return eval(expression, namespace, {TENSORS: pointers})


def _values(recording: Recording) -> list[Any]:
    return list(_value(recording.program, f"[{', '.join(recording.arguments)}]", recording.tensors))


def _interpret(question: Question) -> Answer:
    from layoutfuzz.compiler.interpreter.memory import Memory
    from layoutfuzz.compiler.interpreter.running import interpret

    program, recording = question.program, question.recording
    assert recording
    kernel, signature = _value(program, program.kernel), _value(program, program.signature)
    memory, options, values, run = Memory(recording.memory), dict(program.options), _values(recording), question.run
    try:
        interpret(kernel, signature, values, options, program.target, recording.grid, memory, run, question.programs)
    except KernelFault as fault:
        return Answer(fault=fault)
    return Answer(memory.regions, contended=memory.contended, footprint=memory.footprint)


def _interpret_as_it_is(question: Question) -> Answer:
    from layoutfuzz.compiler.interpreter.stock import interpret_as_it_is

    program, recording = question.program, question.recording
    assert recording
    memory = {start: data.copy() for start, data in recording.memory.items()}
    shifts = {start: data.ctypes.data - start for start, data in memory.items()}
    here = tuple(replace(each, address=each.address + shifts[each.region_in(memory)]) for each in recording.tensors)
    interpret_as_it_is(_value(program, program.kernel), _values(replace(recording, tensors=here)), recording.grid)
    return Answer(memory)


def _compile_and_run(question: Question) -> Answer:
    program, recording = question.program, question.recording
    binary, metadata, passes = _compile(program, question.left_out)
    code = hash_of(binary)
    if recording is None or code in question.seen:
        return Answer(passes=passes, code=code)
    names = {tensor.region_in(recording.memory): tensor.name for tensor in recording.tensors[::-1] if tensor.size}
    regions = [Region(names.get(start, "a tensor"), start, data.copy()) for start, data in recording.memory.items()]
    arguments = flatten(_value(program, program.signature), _values(recording), metadata, program.target)
    try:
        launch_in(regions, binary, arguments, recording.grid)
    except KernelFault as fault:
        if not (recording.ignores_races and fault.kind == "race"):
            return Answer(fault=fault, passes=passes, code=code)
    return Answer({region.address: region.data for region in regions}, passes=passes, code=code)


@lru_cache(maxsize=256)
def _compile(program: Program, left_out: frozenset[str] | None) -> tuple[Binary, dict[str, Any], tuple[str, ...]]:
    from triton.compiler.compiler import ASTSource
    from triton.experimental.gluon._runtime import GluonASTSource

    from layoutfuzz.compiler.launchable import check_fit

    kernel, *rest = (
        _value(program, each) for each in (program.kernel, program.signature, program.constants, program.attributes)
    )
    source = (GluonASTSource if kernel.is_gluon() else ASTSource)(kernel, *rest)
    products: dict[str, Any] = {}
    with ExitStack() as stack:
        passes = [] if left_out is None else stack.enter_context(pass_by_pass(left_out))
        metadata = compile_stages(source, program.target, dict(program.options), Stage.ASSEMBLY, products)
    check_fit(SimpleNamespace(name=source.name, metadata=SimpleNamespace(**metadata)), program.target)
    return to_binary(program.target, metadata, products), metadata, tuple(passes)
