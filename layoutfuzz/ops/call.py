"""Functions that are not inlined, and explicit barriers."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass

from layoutfuzz.program.edits import Edit
from layoutfuzz.program.language import BOTH, Language
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Step, free_names
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter


@dataclass(frozen=True)
class Call(Step, tag="call"):
    """Runs `body` as a `noinline` function. It may use the caller's buffers, but Triton passes it no tensors."""

    operation = "call"

    body: tuple[Step, ...]

    def infer(self, scope: Scope) -> None:
        for name in free_names(self):
            scope.buffer(name)
        with scope.nested(is_call=True):
            scope.add_all(self.body, "body")

    def emit(self, kernel: KernelWriter) -> None:
        kernel.call_noinline(self.body, free_names(self))

    def evaluate(self, values: Values) -> None:
        values.run(self.body, "body")

    def unwrapped(self) -> Iterator[Edit]:
        yield Edit(self.body)

    def is_idle(self, earlier: Sequence[Step], used: Set[str]) -> bool:
        return not self.body


@dataclass(frozen=True)
class Barrier(Step, tag="barrier"):
    """Only the accesses to a workspace need one, but the compiler reasons from any that it finds."""

    operation = "shared"
    languages = BOTH

    def infer(self, scope: Scope) -> None:
        """It has no operands and no results."""

    def emit(self, kernel: KernelWriter) -> None:
        is_plain = kernel.scope.language is Language.TRITON
        kernel.line("tl.debug_barrier()" if is_plain else f"{kernel.renamed('gl', 'barrier', 'thread_barrier')}()")

    def evaluate(self, values: Values) -> None:
        values.clock.now += 1

    def counts(self, scope: Scope) -> bool:
        return False
