"""Generated cases that pass, with the code that Triton emits for them."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count

from layoutfuzz.campaign.checker import Rig
from layoutfuzz.campaign.comparison import initial_memory
from layoutfuzz.campaign.fitting import within_features
from layoutfuzz.campaign.verdicts import judge
from layoutfuzz.case import Case
from layoutfuzz.compiler.client import Compiler, request_for
from layoutfuzz.compiler.messages import Binary, Crash, Stage
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.errors import Unsupported
from layoutfuzz.finding import EMULATOR, Failure
from layoutfuzz.strategies.programs import choose_operations
from layoutfuzz.strategies.seeded import CaseSource, Recipe


@dataclass(frozen=True)
class Specimen:
    number: int  # among the cases of `layoutfuzz run` with the same seed and target
    case: Case
    binary: Binary

    def with_code(self, assembly: str) -> "Specimen":
        return replace(self, binary=replace(self.binary, assembly=assembly))

    def failure(self) -> Failure | None:
        """The checks under measurement: those of a run on the emulator."""
        rounds = self.case.rounds
        return judge(EMULATOR, rounds, run_emulated(self.binary, [initial_memory(each) for each in rounds]), {})


def passing_specimens(
    rig: Rig, operations: list[str] | None, seed: int, first: int, skipped: Counter[str]
) -> Iterator[Specimen]:
    """The other cases are counted in `skipped`, by reason."""
    source = CaseSource(Recipe(rig.target, choose_operations(operations, rig.target)), seed)
    with closing(Compiler(rig.compiler)) as compiler:
        for number in count(first):
            case, _ = within_features(source.case(number), rig.features)
            if isinstance(found := _specimen(number, case, rig, compiler), Specimen):
                yield found
            else:
                skipped[found] += 1


def _specimen(number: int, case: Case, rig: Rig, compiler: Compiler) -> Specimen | str:
    if case.needs - rig.features:
        return "unsupported"
    binary = compiler.compile(request_for(case, case.kernel(rig.features).module, rig.target, Stage.ASSEMBLY))
    if isinstance(binary, Crash):
        return "failing"
    if not isinstance(binary, Binary) or binary.shared_bytes > rig.target.shared_bytes:
        return "rejected"
    specimen = Specimen(number, case, binary)
    try:
        return "failing" if specimen.failure() else specimen
    except Unsupported:
        return "unsupported"
