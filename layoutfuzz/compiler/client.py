"""Compiles in a worker process, so that a crash, a hang or runaway memory costs one case."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from layoutfuzz.case import Case
from layoutfuzz.compiler import diagnostics
from layoutfuzz.compiler.messages import ALIGNED, Binary, Crash, PassRun, Rejection, Request, Stage
from layoutfuzz.errors import Killed
from layoutfuzz.processes import Died, Server, TimedOut, Worker
from layoutfuzz.program.ports import ArrayPort
from layoutfuzz.targets import Target

SLOW_SECONDS = 15.0
HANG_SECONDS = 120.0
HASTY_SECONDS = 3.0  # many times what a small case takes
COMPILES_PER_WORKER = 400  # Triton leaks a little with each
_WITHIN_2_GB: list[object] = ["tt.pointer_range", 32]


def start_server(folder: str | None) -> Server:
    """`folder` holds the `triton` package to use; None is the installed one."""
    return Server("layoutfuzz.compiler.service:start", folder)


def signature_of(case: Case) -> dict[str, str]:
    scalars = {name: "constexpr" if scalar.is_constexpr else "i32" for name, scalar in case.scope.scalars.items()}
    return {name: port.kind for name, port in case.scope.ports.items()} | scalars


def attributes_of(case: Case, target: Target) -> dict[str, list[list[object]]]:
    """What the JIT would tell the compiler of each argument. Without it no access is vectorised."""
    attributes: dict[str, list[list[object]]] = {}
    for name, parameter in (case.scope.ports | case.scope.scalars).items():
        is_array = isinstance(parameter, ArrayPort)
        if not (isinstance(parameter, ArrayPort) and parameter.tiles):
            attributes[name] = [ALIGNED] * parameter.is_aligned + [_WITHIN_2_GB] * (is_array and target.is_amd)
    return {name: given for name, given in attributes.items() if given}


def request_for(case: Case, module: str, target: Target, until: Stage) -> Request:
    return Request(
        module,
        signature_of(case),
        target,
        case.num_warps,
        case.num_ctas,
        case.overflow_checks,
        until,
        str(case.sanitizer or ""),
        case.language,
        case.tuning,
        attributes_of(case, target),
    )


class Compiler:
    def __init__(self, address: bytes, limits: tuple[float, ...] = (SLOW_SECONDS, HANG_SECONDS)) -> None:
        self._worker = Worker(address)
        self._limits = limits
        self._compiles = 0

    @contextmanager
    def hasty(self) -> Iterator[None]:
        """Inside, a compile that is merely slow passes for a hang."""
        usual, self._limits = self._limits, (min(HASTY_SECONDS, *self._limits),)
        try:
            yield
        finally:
            self._limits = usual

    def identify(self) -> tuple[str, str]:
        """The folder of the `triton` package that the workers have loaded, and its version string."""
        path, version = self._worker.call(None)
        return path, version

    def compile(self, request: Request) -> Binary | Rejection | Crash:
        result: Binary | Rejection | Crash = self._ask(request)
        return result

    def ir(self, request: Request) -> str:
        """Empty if the front end fails."""
        result = self._ask(replace(request, until=Stage.IR))
        return result if isinstance(result, str) else ""

    def ir_before(self, request: Request, run: PassRun) -> str:
        result = self._ask(replace(request, left_out=frozenset(), stop_before=run.number))
        return result if isinstance(result, str) else ""

    def _ask(self, request: Request) -> Any:
        """A compile that runs out of time, or is killed from outside, is tried again in a new worker."""
        result: Any = None
        for limit in self._limits:
            try:
                result = self._call(request, limit)
                break
            except TimedOut:
                result = Crash("the compiler does not finish", f"still compiling after {limit:g} s", hung=True)
            except Died as death:
                if not death.from_outside:
                    result = diagnostics.of_death(death)
                    break
                result = Killed(f"the compiler is {death} from outside; if memory is short, use fewer --jobs")
        if isinstance(result, Killed):
            raise result
        self._compiles += 1
        # A worker that has caught a failed assertion lives on, in an unknown state.
        if isinstance(result, Crash) or self._compiles % COMPILES_PER_WORKER == 0:
            self._worker.replace()
        return result

    def _call(self, request: Request, seconds: float) -> Any:
        return self._worker.call(request, seconds)

    def close(self) -> None:
        self._worker.replace()
