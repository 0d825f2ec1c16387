"""The tests that go with a fix, in the style of Triton's own: a pytest case, and for a crash a lit test."""

import re

from layoutfuzz.compiler.messages import PassRun
from layoutfuzz.outcome import COMPILER, Kind
from layoutfuzz.program.language import Language
from layoutfuzz.store.entry import Finding
from layoutfuzz.store.example import Example, imports_for
from layoutfuzz.store.repro import indented, shows_on_gpu
from layoutfuzz.store.wrapping import wrapped


def pytest_text(example: Example, finding: Finding) -> str:
    """Empty if only the bytes of shared memory show the bug, which no test on a GPU can see."""
    failure = example.failure
    if failure.in_shared:
        return ""
    name = f"test_{finding.op}_{finding.kind}".replace("-", "_")
    if failure.engines == (COMPILER,):
        test = [f"def {name}():", *indented(example.compile())]
    else:
        fixture = "monkeypatch" * bool(example.case.sanitizer)
        test = [*_skipping(example), f"def {name}({fixture}):", *indented(_launching(example))]
    code = "\n".join([example.kernel, "", "", *test])
    return wrapped("\n".join([*imports_for(code), code]))


def _skipping(example: Example) -> list[str]:
    """A plain kernel has one right answer on every GPU that has its types."""
    case, target = example.case, example.target
    has_fp8 = any(each.element.is_fp8 for each in case.scope.types.values())
    if case.language is Language.TRITON and case.num_ctas == 1 and not has_fp8:
        return []
    arch = repr(target.arch).replace("'", '"')
    is_other = f"triton.runtime.driver.active.get_current_target().arch != {arch}"
    return [f'@pytest.mark.skipif({is_other}, reason="Requires {target.name}")']


def _launching(example: Example) -> list[str]:
    lines = []
    if not shows_on_gpu(example):
        lines.append(
            f"# A GPU may well overlook the bug; layoutfuzz's `pytest --emulate {example.target.name}` shows it."
        )
    if sanitizer := example.case.sanitizer:
        lines.append(f'monkeypatch.setattr(triton.knobs.compilation, "instrumentation_mode", "{sanitizer}")')
    lines += example.set_up(lambda data, dtype: f'torch.tensor({data}, dtype=torch.{dtype}, device="cuda")')
    if example.failure.kind is Kind.MISSED_RACE:
        alarm = 'with pytest.raises(RuntimeError, match="assert"):'
        return [*lines, alarm, *indented([example.launch, "torch.cuda.synchronize()"])]
    return [*lines, example.launch, *example.assertion()]


def lit_text(crashing: PassRun, ir: str) -> str:
    """`ir` is what the pass is given. The test passes once the pass survives it."""
    if simple := re.fullmatch(r"([\w-]+)(?:\{([^{}']*)\})?", crashing.pipeline):
        options = " ".join((simple[2] or "").split())
        flag = f"--{simple[1]}" + f"='{options}'" * bool(options)
    else:
        flag = f"--pass-pipeline='builtin.module({crashing.pipeline})'"
    return f"// RUN: triton-opt %s {flag}\n\n{ir.strip()}\n"
