"""What became of each test, and the table of it."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path


class Fate(StrEnum):
    RAN = "ran"  # it launched a kernel, and passed
    UNSUPPORTED = "unsupported"
    ALARM = "alarm"  # a fault, a race or a hang, or the test's own check failed after a launch
    TIMED_OUT = "timed out"
    BROKEN = "broken"  # by an error inside layoutfuzz
    UNFIT = "unfit"  # any other error: it is for another release, or it asks for a library or a real GPU
    SKIPPED = "skipped"  # by the suite itself, or it launches nothing


_JUDGED = (Fate.RAN, Fate.UNSUPPORTED, Fate.ALARM, Fate.TIMED_OUT, Fate.BROKEN)


@dataclass(frozen=True)
class Result:
    target: str
    suite: str
    test: str
    fate: Fate
    message: str = ""
    launches: int = 0
    seconds: float = 0
    verdicts: dict[str, int] = field(default_factory=dict)  # of its launches, under `--against`

    def append_to(self, log: Path) -> None:
        with log.open("a") as file:
            file.write(json.dumps(asdict(self)) + "\n")


def read_results(log: Path) -> list[Result]:
    rows = map(json.loads, log.read_text().splitlines())
    return [Result(**row | {"fate": Fate(row["fate"])}) for row in rows]


def table(results: Sequence[Result]) -> Iterator[str]:
    yield f"| Suite | Target | {' | '.join(fate.capitalize() for fate in Fate)} |"
    yield "|---" * (2 + len(Fate)) + "|"
    counts = Counter((each.suite, each.target, each.fate) for each in results)
    for suite, target in sorted({(each.suite, each.target) for each in results}):
        yield f"| {suite} | {target} | {' | '.join(str(counts[suite, target, fate]) for fate in Fate)} |"
    ran, judged = sum(each.fate is Fate.RAN for each in results), sum(each.fate in _JUDGED for each in results)
    launches, minutes = sum(each.launches for each in results), sum(each.seconds for each in results) / 60
    yield f"\n{ran} of {judged} ran, without the unfit and skipped: {launches} launches, {minutes:.0f} core-min."


def comparisons(results: Sequence[Result]) -> Iterator[str]:
    for verdict, count in sum((Counter(each.verdicts) for each in results), Counter[str]()).most_common():
        yield f"{count:>7}  {verdict}"


def troubles(results: Sequence[Result]) -> Iterator[str]:
    for each in sorted(results, key=lambda each: (each.fate, each.test, each.target)):
        if each.fate not in (Fate.RAN, Fate.SKIPPED):
            yield f"{each.fate}  {each.target}  {each.test}\n    {each.message}"
