"""The plain way: one kernel at a time through stock Triton, with a cold cache. It runs as a process of its own."""

import os
import pickle
import runpy
import sys
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from layoutfuzz.case import Case
from layoutfuzz.check.launches import initial_memory
from layoutfuzz.check.verdicts import judge
from layoutfuzz.compiler.stages import gpu_target, to_binary
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.engines.runs import Run
from layoutfuzz.targets import Target


def _options(case: Case) -> dict[str, Any]:
    checks = case.overflow_checks
    return {"num_warps": case.num_warps, "num_ctas": case.num_ctas, "debug": checks, "sanitize_overflow": checks}


def _on_emulator(kernel: Any, case: Case, target: Target) -> list[Run]:
    import triton
    from triton.experimental.gluon._runtime import GluonASTSource

    signature = {name: f"*{port.element.storage}" for name, port in case.scope.ports.items()}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(len(signature))}
    compiled = triton.compile(GluonASTSource(kernel, signature, attrs=aligned), gpu_target(target), _options(case))
    binary = to_binary(target, compiled.metadata._asdict(), compiled.asm)
    return run_emulated(binary, [initial_memory(values) for values in case.rounds])


def _on_gpu(kernel: Any, case: Case, _: Target) -> list[Run]:
    import torch
    import triton

    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))  # for TMA's descriptors
    runs = []
    for values in case.rounds:
        held = {name: torch.from_numpy(data.copy()).cuda() for name, data in initial_memory(values).items()}
        kinds = {name: getattr(torch, port.element.dtype.name) for name, port in case.scope.ports.items()}
        kernel[(1,)](*(data.view(kinds[name]) for name, data in held.items()), **_options(case))
        runs.append(Run({name: np.asarray(data.cpu()) for name, data in held.items()}))
    return runs


def main(job: Path) -> None:
    """Prints the seconds that all but the first case took. That one pays for the imports."""
    warnings.simplefilter("ignore")
    os.environ["TRITON_CACHE_DIR"] = str(job.parent / "cache")
    target, on_gpu, kernels = pickle.loads(job.read_bytes())
    ends = []
    for number, (case, text) in enumerate(kernels):
        (path := job.parent / f"kernel{number}.py").write_text(text)
        runs = (_on_gpu if on_gpu else _on_emulator)(runpy.run_path(str(path))["kernel"], case, target)
        if failure := judge("baseline", case.rounds, runs, {}):
            raise SystemExit(f"the baseline fails a case that layoutfuzz passed: {failure.detail}")
        ends.append(time.monotonic())
    print(ends[-1] - ends[0])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
