"""`repro.py`: a script that shows one finding and needs nothing of layoutfuzz where there is a GPU."""

import re
import textwrap
from importlib.resources import files
from string import Template

import numpy as np

from layoutfuzz.case import Case
from layoutfuzz.elements import Array, as_bits
from layoutfuzz.outcome import COMPILER, GPU, Failure, Kind
from layoutfuzz.program.features import Features
from layoutfuzz.program.values import Values
from layoutfuzz.store.entry import Finding
from layoutfuzz.store.report import describe
from layoutfuzz.targets import Target

# What a crash prints and a clean refusal does not.
_SIGNS = (
    r"Assertion `|LLVM ERROR|UNREACHABLE|A signal was caught|PTXASError|inferred type|error: '(llvm|nvvm|rocdl|arith)\."
)
# Tensor descriptors made in a kernel, and a sanitizer's state, lie in memory that the launcher must be given.
_ALLOCATOR = """\
    import triton

    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
"""
# Under `layoutfuzz emulate` torch reports a GPU, on which such a finding would pass.
_REAL_GPU = """\
    if "emulator" in torch.cuda.get_device_name():
        raise RuntimeError("only a real GPU shows this")
"""


_SANITIZER = """\
from triton import knobs  # noqa: E402

knobs.compilation.instrumentation_mode = "{}"

"""


_ALARM = """

def judge_alarm(message):
    print(message)
    sys.exit(0 if "assert" in str(message) else 1 if str(message).startswith("race") else 2)
"""
_SILENCE = """\
        fail(f"{engine.__name__}, the kernel has a race, and the sanitizer raised no alarm on {list(results)}")"""
_COMPARISON = """\
        for name, expected in EXPECTED.items():
            if (got := results[name].tolist()) != expected:
                fail(f"{engine.__name__}, {name} is wrong\\ngot      {got}\\nexpected {expected}")
        print(f"{engine.__name__}, all is right")
        return 0"""


def repro_text(case: Case, failure: Failure, finding: Finding, target: Target, features: Features) -> str:
    said = re.sub(r'[\\"]|[^ -~]', "'", f"{describe(case)}: {failure.detail}")
    options = {"num_warps": case.num_warps, "num_ctas": case.num_ctas} | (
        {"debug": True} if case.overflow_checks else {}
    )
    fields = {
        "title": f"{failure.kind} on Triton {finding.build}, {target.name}",
        "summary": textwrap.fill(said, 116),
        "imports": textwrap.indent(case.language.imports.rstrip(), "    "),
        "kernel": (_SANITIZER.format(case.sanitizer) if case.sanitizer else "") + case.kernel(features).body.strip(),
        "options": repr(options).replace("'", '"'),
    }
    if failure.engines == (COMPILER,):
        if case.sanitizer:
            fields["options"] = fields["options"][:-1] + f', "instrumentation_mode": "{case.sanitizer}"}}'
        signature = ", ".join(f'"{name}": "*{port.element.storage}"' for name, port in case.scope.ports.items())
        gpu_target = repr((target.backend, target.arch, target.lanes)).replace("'", '"')
        return _template("crash").substitute(fields, signature=signature, gpu_target=gpu_target, signs=_signs(failure))
    values = case.rounds[failure.round]
    # AMD hardware may forgive an address that breaks the alignment which the IR promises.
    forgiven = target.is_amd and failure.symptom == "misaligned address" and GPU not in failure.engines
    on_gpu = not failure.needs_emulator and not forgiven
    on_emulator = failure.kind is not Kind.DISAGREEMENT and not finding.needs_gpu
    return _template("run").substitute(
        fields,
        target=target.name,
        arguments=_arguments(values),
        expected="".join(f'    "{name}": {_literal(array)},\n' for name, array in values.expected.items()),
        engines=", ".join(["on_gpu"] * on_gpu + ["on_emulator"] * on_emulator),
        architecture='torch.cuda.get_device_properties().gcnArchName.partition(":")[0]'
        if target.backend == "hip"
        else '"sm{}{}".format(*torch.cuda.get_device_capability())',
        allocator=_ALLOCATOR if case.sanitizer or "make_tensor_descriptor" in fields["kernel"] else "",
        on_fault="judge_alarm" if failure.kind is Kind.MISSED_RACE else "fail",
        alarm=_ALARM if failure.kind is Kind.MISSED_RACE else "",
        verdict=_SILENCE if failure.kind is Kind.MISSED_RACE else _COMPARISON,
        real_gpu="" if on_emulator else _REAL_GPU,
        keep="done = " if failure.in_shared else "",
        placement=_placement(values) if failure.in_shared else "",
    )


def _signs(failure: Failure) -> str:
    """Any other crash is known by the first words of its own message."""
    own = re.search(r"[A-Za-z][A-Za-z_ ]{7,60}", failure.detail)
    return _SIGNS if not own or re.search(_SIGNS, f"error: {failure.detail}", re.IGNORECASE) else f"{_SIGNS}|{own[0]}"


def _template(name: str) -> Template:
    return Template(files(__package__).joinpath(f"repro_{name}.txt").read_text())


def _arguments(values: Values) -> str:
    lines = []
    for name, port in values.scope.ports.items():
        start = values.initial(name)
        lines.append(f'    "{name}": ("{port.element.dtype.name}", {_literal(start)}),\n')
    return "".join(lines)


def _literal(array: Array) -> str:
    """A list that repeats itself is written as a product."""
    flat, times = array.ravel(), 1
    while len(flat) % 2 == 0 and not np.diff(as_bits(flat).reshape(2, -1), axis=0).any():
        flat, times = flat[: len(flat) // 2], times * 2
    numbers = flat.tolist() if flat.dtype.kind in "iu" else flat.astype(np.float64).tolist()
    return repr(numbers) + (f" * {times}" if times > 1 else "")


def _placement(values: Values) -> str:
    lines = []
    for placement in values.placements:
        bits = as_bits(placement.values)
        lines.append(
            f"    whole = done.shared.shape[1] // {bits.itemsize} * {bits.itemsize}\n"
            f'    memory = done.shared[:, :whole].copy().view("{bits.dtype.name}")\n'
            f"    offsets, held = np.array({placement.offsets.tolist()}), {bits.tolist()}\n"
            "    if not any(memory[:, at + offsets].tolist() == held for at in range(memory.shape[1] - offsets[-1])):\n"
            '        fail("shared memory does not hold the buffer where its layout says")\n'
        )
    return "".join(lines)
