"""A second opinion: a build of Triton or its interpreter, in a worker process of its own."""

from functools import cached_property
from pathlib import Path

from layoutfuzz.compiler.builds import Build, identify
from layoutfuzz.emulation.against.recording import Answer, Question
from layoutfuzz.processes import Died, Server, TimedOut, Worker

INTERPRETER = "interpreter"


class Opinion:
    """Its server starts with the first question. `folder` holds the `triton` package."""

    def __init__(self, folder: Path, *, interprets: bool = False, stock: bool = False) -> None:
        """With `stock`, the interpreter is as Triton has it, faults and all."""
        self._stock = stock
        self.interprets = interprets
        self._folder = folder
        self._server: Server | None = None

    def start(self) -> Build:
        path, version = self._worker.call(None)
        self._worker.replace()  # a program that forks must not share one connection
        return identify(path, version, self._folder)

    @cached_property
    def build(self) -> str:
        return self.start().name

    def __str__(self) -> str:
        return "the interpreter" if self.interprets else f"Triton {self.build}"

    @cached_property
    def _worker(self) -> Worker:
        self._server = Server(
            "layoutfuzz.emulation.against.service:start", str(self._folder), self.interprets, self._stock
        )
        return Worker(self._server.address)

    def ask(self, question: Question, seconds: float) -> Answer:
        try:
            answer: Answer = self._worker.call(question, seconds)
        except TimedOut:
            return Answer(obstacle=f"it has not finished after {seconds:.0f} s")
        except Died as death:
            return Answer(obstacle=f"its worker died ({death})")
        return answer

    def start_afresh(self) -> None:
        self._worker.replace()

    def close(self) -> None:
        if self._server:
            self._server.__exit__()
