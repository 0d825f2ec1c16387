"""The end of an emulated program: its alarms, and a row for each kernel. As lines of text, and as JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from layoutfuzz.emulation.against.judge import Verdict
from layoutfuzz.emulation.against.opinion import INTERPRETER
from layoutfuzz.emulation.program import Emulated
from layoutfuzz.emulation.tally import Alarm, Row
from layoutfuzz.text import one_line
from layoutfuzz.version import __version__

FORMAT = 1
MAX_CAUSES = 5


def as_json(program: Emulated) -> dict[str, Any]:
    tally = program.watch.tally
    kernels = [
        {"name": name, "verdict": row.verdict, "launches": dict(+row.launches), "reasons": dict(row.reasons)}
        for name, row in tally.rows.items()
    ]
    return {
        "format": FORMAT,
        "layoutfuzz": __version__,
        "triton": program.build.name,
        "triton_path": program.build.path,
        "target": program.target,
        "against": program.against,
        "compared": tally.compared,
        "kernels": kernels,
        "alarms": [asdict(alarm) for alarm in tally.alarms.values()],
    }


def as_lines(program: Emulated) -> Iterator[str]:
    """Nothing for a program that only ran, and has its own output and status."""
    tally = program.watch.tally
    for alarm in tally.alarms.values():
        yield from alarm_lines(alarm)
        yield ""
    if not program.against:
        return
    names = {name: one_line(name) for name in sorted(tally.rows, key=lambda name: _rank(tally.rows[name]))}
    width = max(map(len, ["kernel", *names.values()]))
    yield f"{'kernel':<{width}}  launches  verdict"
    for name, shown in names.items():
        yield f"{shown:<{width}}  {tally.rows[name].launches.total():>8}  {one_line(_verdict(tally.rows[name]))}"
    launches = sum(row.launches.total() for row in tally.rows.values())
    second = "the interpreter" if program.against == INTERPRETER else f"Triton {program.against}"
    sides = f"Triton {program.build.name} against {second}, on {program.target}"
    yield f"Compared {tally.compared} of {launches} {'launch' if launches == 1 else 'launches'}: {sides}."


def alarm_lines(alarm: Alarm) -> Iterator[str]:
    head = [alarm.kind, alarm.kernel, *[f"Triton {alarm.triton}"] * bool(alarm.triton)]
    head += [f"{alarm.launches} launches"] * (alarm.launches > 1) + ["suppressed"] * alarm.suppressed
    yield one_line("  ".join(head))
    for line in (alarm.detail, *alarm.notes, *_blame(alarm), *filter(None, [alarm.script])):
        yield f"  {one_line(line)}"


def _blame(alarm: Alarm) -> Iterator[str]:
    if alarm.passes is None:
        if alarm.triton:
            yield "no pass can be blamed, since it does not fail when it is compiled apart from its program"
        return
    if alarm.passes:
        yield f"it is cured by leaving out {' or '.join(alarm.passes)}"
    else:
        yield "no pass cures it, which leaves the front end, an analysis or a lowering"
    shown = "; ".join(alarm.known[:MAX_CAUSES]) + "; ..." * (len(alarm.known) > MAX_CAUSES)
    if not alarm.known:
        yield "it looks like no known cause"
    elif alarm.passes:
        yield f"it looks like a known cause, which the same passes cure: {shown}"
    else:
        yield f"it may be a known cause, of those that no pass cures: {shown}"


def _rank(row: Row) -> int:
    return list(Verdict).index(row.verdict)


def _verdict(row: Row) -> str:
    counts = [f"{row.launches[verdict]} {verdict}" for verdict in Verdict if row.launches[verdict]]
    text = row.verdict + f" ({', '.join(counts)})" * (len(counts) > 1)
    return text + "".join(f": {reason}" for reason, _ in row.reasons.most_common(1))
