"""Generated cases that pass, with the code that Triton emits for them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count

from layoutfuzz.case import Case
from layoutfuzz.check.fitting import within_features
from layoutfuzz.check.launches import initial_memory
from layoutfuzz.check.setup import Setup
from layoutfuzz.check.verdicts import judge
from layoutfuzz.compiler.client import Compiler, request_for
from layoutfuzz.compiler.messages import Binary, Crash, Stage
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.errors import Unsupported
from layoutfuzz.outcome import EMULATOR, Failure
from layoutfuzz.strategies.programs import choose_operations
from layoutfuzz.strategies.seeded import CaseSource, Recipe


@dataclass(frozen=True)
class Subject:
    number: int  # among the cases of `layoutfuzz run` with the same seed and target
    case: Case
    binary: Binary

    def with_code(self, assembly: str) -> "Subject":
        return replace(self, binary=replace(self.binary, assembly=assembly))

    def failure(self) -> Failure | None:
        """The checks under measurement: those of a run on the emulator."""
        rounds = self.case.rounds
        return judge(EMULATOR, rounds, run_emulated(self.binary, [initial_memory(each) for each in rounds]), {})


def passing_subjects(
    setup: Setup, operations: list[str] | None, seed: int, first: int, skipped: Counter[str]
) -> Iterator[Subject]:
    """The other cases are counted in `skipped`, by reason."""
    source = CaseSource(Recipe(setup.target, choose_operations(operations, setup.target)), seed)
    with closing(Compiler(setup.compiler)) as compiler:
        for number in count(first):
            case, _ = within_features(source.case(number), setup.features)
            if isinstance(found := _subject(number, case, setup, compiler), Subject):
                yield found
            else:
                skipped[found] += 1


def _subject(number: int, case: Case, setup: Setup, compiler: Compiler) -> Subject | str:
    if case.needs - setup.features:
        return "unsupported"
    binary = compiler.compile(request_for(case, case.kernel(setup.features).module, setup.target, Stage.ASSEMBLY))
    if isinstance(binary, Crash):
        return "failing"
    if not isinstance(binary, Binary) or binary.shared_bytes > setup.target.shared_bytes:
        return "rejected"
    subject = Subject(number, case, binary)
    try:
        return "failing" if subject.failure() else subject
    except Unsupported:
        return "unsupported"
