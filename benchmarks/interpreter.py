"""Holds the reference to `TRITON_INTERPRET=1` on generated programs, and sorts the differences by evidence.

A difference is the interpreter's own if something that owes nothing to the reference sides with it: the interpreter
with its known faults corrected, or else the compiled kernel on the emulator. It is then shrunk, and named by what is
left.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

from benchmarks.measuring import Setting
from layoutfuzz.case import Case
from layoutfuzz.check.interpreting import Agreement, Interpreted, Interpreter
from layoutfuzz.check.setup import Setup
from layoutfuzz.outcome import EMULATOR, Verdict
from layoutfuzz.program.language import Language
from layoutfuzz.reduce.reducer import OutOfBudget, Predicate, Reducer
from layoutfuzz.store.titles import gist
from layoutfuzz.strategies.mix import choose_mix
from layoutfuzz.strategies.seeded import CaseSource, Recipe
from layoutfuzz.targets import find_target
from layoutfuzz.workers.servers import Servers
from layoutfuzz.workers.tasks import Relocate, checker_for

CASES = 5000
SEED = 7
_SHRINK_RUNS = 300
CORRECTED, COMPILED, NOBODY = "the corrected interpreter", "the compiled kernel", "nobody"


@dataclass(frozen=True)
class Held:
    index: int
    agreement: Agreement
    witness: str = ""  # who gives the reference's values, where the stock interpreter does not
    kind: str = ""
    kernel: str = ""  # the smallest that shows the difference, with what the interpreter makes of it


@cache
def _interpreter(setup: Setup, *, stock: bool) -> Interpreter:
    return Interpreter(setup, stock=stock)


@cache
def _source(setup: Setup) -> CaseSource:
    operations, languages = choose_mix(None, setup.target, Language.TRITON)
    return CaseSource(Recipe(setup.target, operations, languages=languages), SEED)


@dataclass(frozen=True)
class Hold:
    setup: Setup
    index: int
    as_example: bool = False  # an error names its kind, so just one case of each is shrunk

    def moved(self, here: Relocate) -> Self:
        return replace(self, setup=here(self.setup))

    def perform(self) -> Held:
        case, stock = _source(self.setup).case(self.index), _interpreter(self.setup, stock=True)
        first = stock.run(case)
        if first.agreement is Agreement.AGREES:
            return Held(self.index, first.agreement)
        witness = self._witness(case)
        if witness == NOBODY:
            small = _shrunk(case, lambda each: self._witness(each) == NOBODY)
        elif first.agreement is Agreement.DIFFERS or self.as_example:
            small = _shrunk(case, lambda each: _sort_of(stock.run(each)) == _sort_of(first))
        else:
            return Held(self.index, first.agreement, witness, _sort_of(first))
        kernel = f"{small.kernel(self.setup.features).body.strip()}\n{stock.run(small)}"
        is_error = first.agreement is Agreement.CANNOT_RUN and witness != NOBODY
        return Held(self.index, first.agreement, witness, _sort_of(first) if is_error else gist(small), kernel)

    def _witness(self, case: Case) -> str:
        if _interpreter(self.setup, stock=False).run(case).agreement is Agreement.AGREES:
            return CORRECTED
        return COMPILED if checker_for(self.setup).check(case, assemble=False).verdict is Verdict.PASSED else NOBODY


def _sort_of(result: Interpreted) -> str:
    return re.sub(r"\b\d+\b", "N", result.why) if result.agreement is Agreement.CANNOT_RUN else result.agreement


def _shrunk(case: Case, predicate: Predicate) -> Case:
    runs = iter(range(_SHRINK_RUNS))

    def within_budget(smaller: Case) -> bool:
        if next(runs, None) is None:
            raise OutOfBudget
        return predicate(smaller)

    reducer = Reducer(case, within_budget)
    with suppress(OutOfBudget):
        reducer.run()
    return reducer.best


def figures(setting: Setting, cases: int | None) -> Iterator[tuple[str, str]]:
    with Servers(EMULATOR, setting.jobs, lambda _: None) as servers:
        setup = servers.setup(setting.triton, find_target(setting.target))
        results = list(servers.pool.map(Hold(setup, index) for index in range(cases or CASES)))
        firsts = {each.kind: each.index for each in reversed(results) if each.witness and not each.kernel}
        for example in servers.pool.map(Hold(setup, index, as_example=True) for index in firsts.values()):
            results[example.index] = example
    yield "programs", f"{len(results)}, for {setting.target} on Triton {setup.build.name}"
    for agreement in Agreement:
        yield f"the interpreter {agreement}", str(sum(each.agreement is agreement for each in results))
    witnesses = Counter(each.witness for each in results)
    for witness in (CORRECTED, COMPILED, NOBODY):
        yield f"of the rest, {witness} agrees", str(witnesses[witness])
    kinds: dict[tuple[bool, Agreement, str], list[Held]] = defaultdict(list)
    for each in (each for each in results if each.witness):
        kinds[each.witness == NOBODY, each.agreement, each.kind].append(each)
    for (unexplained, agreement, kind), own in sorted(kinds.items(), key=lambda item: (*item[0][:2], -len(item[1]))):
        example = min(own, key=lambda each: (not each.kernel, len(each.kernel)))
        label = "UNEXPLAINED" if unexplained else agreement.name.lower().replace("_", " ")
        yield (
            f"{len(own):>5} {label}, as in case {example.index}",
            kind + re.sub("(?m)^(?=.)", " " * 8, f"\n{example.kernel}").rstrip(),
        )
