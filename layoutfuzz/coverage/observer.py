"""A compiler that tells what each compile reached."""

import os
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from typing import Any

from layoutfuzz.compiler.client import Compiler
from layoutfuzz.compiler.messages import AllowTracing, Binary, Request
from layoutfuzz.coverage.shapes import shapes_of
from layoutfuzz.coverage.tracer import Probes, Tracer


class ObservedCompiler(Compiler):
    """With no `probes` it sees only the shapes of the emitted code."""

    def __init__(self, address: bytes, probes: Probes | None) -> None:
        super().__init__(address)
        self._tracer = Tracer(probes) if probes else None
        self._followed: Connection | None = None
        self._shapes: set[str] = set()

    def attach(self) -> None:
        """Each new worker comes with a new connection."""
        if self._tracer and self._followed is not self._worker.connection:
            with suppress(ProcessLookupError):  # the next call reports the death
                self._tracer.follow(self._worker.call(AllowTracing(os.getpid())))
                self._followed = self._worker.connection

    def take(self) -> tuple[frozenset[int], frozenset[str]]:
        """The lines and the shapes since the last call."""
        shapes, self._shapes = frozenset(self._shapes), set()
        return self._tracer.take() if self._tracer else frozenset(), shapes

    def _call(self, request: Request, seconds: float) -> Any:
        self.attach()
        result = super()._call(request, seconds)
        if isinstance(result, Binary):
            self._shapes |= shapes_of(result.assembly, request.target.is_amd)
        return result


def try_tracing(address: bytes, probes: Probes) -> None:
    """Raises `NoCoverage` before a run begins, rather than in its workers."""
    with closing(ObservedCompiler(address, probes)) as compiler:
        compiler.attach()
