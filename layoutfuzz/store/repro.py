"""`repro.py`: the kernel, its data and one assertion. It needs nothing of layoutfuzz where there is a GPU."""

import re
import textwrap

from layoutfuzz.compiler.stages import FRONT_END
from layoutfuzz.outcome import COMPILER, GPU, Failure, Kind
from layoutfuzz.store.entry import Finding
from layoutfuzz.store.example import Example, imports_for
from layoutfuzz.store.spelling import spell
from layoutfuzz.store.wrapping import WIDTH, wrapped
from layoutfuzz.targets import Target

STATUSES = "Exits 1 on the bug, 0 when all is right, and 2 when it cannot tell."
# Any other error, such as a missing package or a layout that this Triton lacks, is not the bug.
_HOOK = "sys.excepthook = lambda *e: (sys.__excepthook__(*e), sys.exit(1 if re.search(BUG, repr(e[1])) else 2))"
_WRONG_OR_FAULT = r"Items are not equal|Fault\(|error: (an illegal|misaligned|device-side|unspecified)"
_RACE = r"Fault\('race'"
# What a crash prints and a clean refusal does not.
_CRASH = r"Assertion `|LLVM ERROR|UNREACHABLE|signal was caught|PTXASError"
_MUTE = r"(?s:^(?!.*error: [^F]).*PassM)"  # no error but the pass manager's own, which begins "Failures"
_COMPILE_SECONDS = 120


def repro_text(example: Example, finding: Finding) -> str:
    failure = example.failure
    if failure.engines == (COMPILER,):
        modules, bug, lines = "re, subprocess, sys", f"{crash_signs(failure)}|TimeoutExpired", _compiling(example)
    else:
        bug = _RACE if failure.kind is Kind.MISSED_RACE else _WRONG_OR_FAULT
        modules, lines = "re, sys", _running(example, finding)
    code = "\n".join([example.kernel, "", "", *lines])
    head = [f"import {modules}", "", f'BUG = r"{bug}"', _HOOK, "", *imports_for(code)]
    said = docstring(f"Triton {example.build}, {example.target.name}, {failure.kind}: {failure.detail}")
    return f'"""{said}\n{STATUSES}"""\n\n' + wrapped("\n".join([*head, code]))


def docstring(text: str) -> str:
    """A compiler's words stay text."""
    plain = re.sub(r'[\\"]|[^ -~]', "'", " ".join(text.split()))
    return textwrap.fill(plain, WIDTH - 8, max_lines=3, placeholder=" ...")


def crash_signs(failure: Failure) -> str:
    """A crash of no usual sort is known by the first words of its own message."""
    said = failure.symptom if FRONT_END in failure.symptom else failure.detail
    if "PassManager::run failed" in said:
        return f"{_CRASH}|{_MUTE}"
    own = re.search(r"[A-Za-z][A-Za-z_.' ]{7,27}", said)
    return _CRASH if not own or re.search(_CRASH, said, re.IGNORECASE) else f"{_CRASH}|{own[0]}"


def shows_on_gpu(example: Example) -> bool:
    """AMD hardware may forgive an address that breaks the alignment which the IR promises."""
    failure = example.failure
    forgiven = example.target.is_amd and failure.symptom == "misaligned address" and GPU not in failure.engines
    return not failure.needs_emulator and not forgiven


def is_this_gpu(target: Target) -> str:
    if isinstance(target.arch, int):
        return f"torch.cuda.get_device_capability() == {divmod(target.arch, 10)}"
    return f'torch.cuda.get_device_properties().gcnArchName.startswith("{target.arch}")'


def indented(lines: list[str]) -> list[str]:
    return [line and f"    {line}" for line in lines]


def _compiling(example: Example) -> list[str]:
    rerun = f'[sys.executable, __file__, "compile"], stderr=subprocess.PIPE, text=True, timeout={_COMPILE_SECONDS}'
    return [
        'if sys.argv[1:] == ["compile"]:',
        *indented(example.compile()),
        "else:  # a crash and a refusal raise the same exception; only what the compiler prints tells them apart",
        f"    done = subprocess.run({rerun})",
        '    print(done.stderr or "compiled", file=sys.stderr)',
        "    sys.exit(done.returncode and (1 if done.returncode < 0 or re.search(BUG, done.stderr) else 2))",
    ]


def _running(example: Example, finding: Finding) -> list[str]:
    lines = [*_device(example, finding), ""]
    if example.case.sanitizer:
        lines.append(f'triton.knobs.compilation.instrumentation_mode = "{example.case.sanitizer}"')
    lines += example.set_up(lambda data, dtype: f'tensor({data}, "{dtype}")')
    if example.failure.in_shared:
        return [*lines, *_placement(example)]
    if example.failure.kind is Kind.MISSED_RACE:
        return [*lines, *_silence(example)]
    return [*lines, example.launch, *example.assertion()]


def _device(example: Example, finding: Finding) -> list[str]:
    """Defines `tensor(data, dtype)`."""
    name = example.target.name
    emulator = ["import layoutfuzz", f'tensor = layoutfuzz.stand_in("{name}")']
    gpu = [
        "import torch",
        f"assert {is_this_gpu(example.target)}",
        "tensor = lambda data, dtype: torch.tensor(data, dtype=getattr(torch, dtype)).cuda()",
    ]
    if example.failure.kind is Kind.DISAGREEMENT or finding.needs_gpu:
        # Under `layoutfuzz emulate` torch reports a GPU, on which such a finding would pass.
        return [*gpu, 'assert "emulator" not in torch.cuda.get_device_name(), "only a real GPU shows this"']
    if not shows_on_gpu(example):
        return ["# A GPU may well overlook this, so it runs on an emulator.", *emulator]
    return ["try:", *indented(gpu), f"except Exception:  # there is no {name} GPU, so emulate one", *indented(emulator)]


def _silence(example: Example) -> list[str]:
    return [
        "try:",
        *indented([example.launch, f"{next(iter(example.case.scope.ports))}.tolist()"]),
        '    sys.exit("the kernel has a race, and the sanitizer raised no alarm")',
        "except RuntimeError as error:",
        '    if "assert" not in str(error):',
        "        raise",
    ]


def _placement(example: Example) -> list[str]:
    placements = example.values.placements
    placement = next((each for each in placements if each.step in example.failure.steps), placements[0])
    held, size = placement.values.ravel(), placement.values.itemsize
    return [
        f'shared = layoutfuzz.emulate(kernel, {example.arguments}, target="{example.target.name}").shared',
        f'shared = shared[:, :shared.shape[1] // {size} * {size}].copy().view("{held.dtype.name}")',
        f"offsets, held = np.array({spell(placement.offsets)}), {spell(held)}",
        "found = any(shared[:, at + offsets].ravel().tolist() == held for at in range(shared.shape[1] - offsets[-1]))",
        'np.testing.assert_equal(found, True, "shared memory does not hold the buffer as its layout says")',
    ]
