"""The result of a command, as the JSON report has it. The other reports are drawn from the same data."""

import math
import os
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from layoutfuzz.campaign.pairs import ARROW, layout_pairs
from layoutfuzz.campaign.replaying import Change, Replayed, ReplayResult
from layoutfuzz.campaign.result import FocusReached, Result, Steering
from layoutfuzz.campaign.tally import Tally
from layoutfuzz.case import Case
from layoutfuzz.check.setup import Setup
from layoutfuzz.outcome import Failure, Verdict
from layoutfuzz.program.features import CHECKING_AIDS
from layoutfuzz.store.corpus import Saved
from layoutfuzz.store.titles import describe, title_of
from layoutfuzz.triage.cause import Cause
from layoutfuzz.triage.signatures import blamed_operation
from layoutfuzz.version import __version__

FORMAT = 1
Summary = dict[str, Any]  # JSON, made from a result or read back from a file


def shown_path(path: Path) -> str:
    """Relative, if it lies under the working folder."""
    return str(path.relative_to(os.getcwd()) if path.is_relative_to(os.getcwd()) else path)


def _common(setups: Sequence[Setup], tally: Tally, seed: int | None, seconds: float) -> Summary:
    tried: dict[str, dict[str, int]] = {}
    for (operation, source, result), count in sorted(tally.pairs.items()):
        tried.setdefault(operation, {})[f"{source}{ARROW}{result}"] = count
    return {
        "format": FORMAT,
        "layoutfuzz": __version__,
        "hypothesis": version("hypothesis"),
        "triton": setups[0].build.name if setups else None,
        "triton_path": setups[0].build.path if setups else None,
        "target": ",".join(dict.fromkeys(setup.target.name for setup in setups)),
        "engines": list(dict.fromkeys(engine for setup in setups for engine in setup.engines)),
        "seed": seed,
        "seconds": round(seconds, 1),
        "operations": tally.operations,
        "mean_length": round(tally.steps / max(tally.total, 1), 2),
        "counts": {str(verdict): tally.counts[verdict] for verdict in Verdict},
        "by_operation": {
            name: {str(verdict): counts[verdict] for verdict in Verdict}
            for name, counts in sorted(tally.by_operation.items())
        },
        "tried": tried,
        "messages": dict(tally.messages.most_common()),
        "skipped_steps": dict(tally.skipped.most_common()),
        "engine_verdicts": dict(tally.comparisons.most_common()),
    }


def _finding(saved: Saved, case: Case, failure: Failure, target: str, **facts: object) -> Summary:
    return {
        "id": saved.entry.id,
        "kind": str(failure.kind),
        "op": blamed_operation(case, failure.steps),
        "engines": list(failure.engines),
        "language": str(case.language),
        "passes": list(saved.entry.finding.passes if saved.entry.finding else ()),
        "cases": 1,
        **facts,
        "path": shown_path(saved.path),
        "target": target,
        "shrunk": not saved.entry.finding or saved.entry.finding.shrunk,
        "title": title_of(saved.entry),
        "case": describe(case),
        "detail": failure.detail,
    }


def of_cause(cause: Cause, target: str) -> Summary:
    assert cause.example
    engines = sorted(cause.engines, reverse=True)
    found = _finding(
        cause.saved, cause.example.case, cause.example.failure, target, known=cause.known, cases=cause.cases
    )
    return found | {
        "engines": engines,
        "unconfirmed": bool(cause.unconfirmable),
        "found_at": round(cause.found_at, 1) if math.isfinite(cause.found_at) else None,
        "op": cause.saved.entry.finding.op if cause.saved.entry.finding else found["op"],
    }


def of_run(result: Result) -> Summary:
    setup, effort = result.setup, result.effort
    summary = _common([setup], result.tally, result.seed, result.seconds)
    summary["interrupted"] = result.interrupted
    summary["unsettled"] = result.unsettled
    summary["shard"] = "{}/{}".format(*result.budget.shard)
    summary["jobs"] = effort.jobs
    summary["lost_workers"] = effort.lost_workers
    summary["worker_seconds"] = {part: round(spent, 2) for part, spent in sorted(effort.worker_seconds.items())}
    summary["driver_seconds"] = round(effort.driver_seconds, 3)
    summary["first_checked"] = effort.first_checked
    summary |= result.mode.summary(dict(result.tally.follow_ups.most_common()))
    summary["findings"] = [of_cause(cause, setup.target.name) for cause in result.findings]
    if baseline := result.baseline:
        summary["baseline"] = {
            "triton": baseline.setup.build.name,
            "old": [{"kind": kind, "op": op, "cases": cases} for (kind, op), cases in baseline.old.most_common()],
            "lost_features": sorted(baseline.setup.features - setup.features - CHECKING_AIDS),
            "newly_lacking": sorted(baseline.newly_lacking),
            "newly_rejected": [
                {"index": each.number, "case": each.case, "message": each.message} for each in baseline.newly_rejected
            ],
        }
    return summary | {"damaged": result.damaged, "error": result.error} | of_steering(result.steering)


def refusals(summary: Summary) -> list[str]:
    """Each different way in which the build refuses what its baseline passes. They are new failures."""
    baseline = summary.get("baseline") or {}
    messages = (each["message"] for each in baseline.get("newly_rejected", []))
    return [*dict.fromkeys(messages), *(baseline.get("newly_lacking") or [])]


def of_steering(steering: Steering) -> Summary:
    summary: Summary = {"guidance": asdict(steering.guidance)} if steering.guidance else {}
    if focus := steering.focus:
        summary["focus"] = {"cases": focus.cases, "files": _files_in_focus(focus)}
    return summary


def _files_in_focus(reached: FocusReached) -> list[Summary]:
    table, focus, hits = reached.table, reached.focus, reached.hits
    files = table.by_file(sorted(focus.lines))
    return [
        {
            "path": path,
            "cases_by_line": {str(table.lines[each].number): hits[each] for each in own if hits.get(each)},
            "never_reached": [table.lines[each].number for each in own if not hits.get(each)],
            "without_code": sorted(focus.without_code.get(path, ())),
        }
        for path in sorted({*files, *focus.without_code})
        for own in [files.get(path, [])]
    ]


def of_entry(result: Replayed) -> Summary:
    failure, expected = result.outcome.failure, result.expected
    return {
        "id": result.saved.entry.id,
        "path": shown_path(result.saved.path),
        "target": result.target,
        "expected": str(expected.verdict if expected else Verdict.PASSED),
        "expected_kind": expected and expected.kind,
        "verdict": str(result.outcome.verdict),
        "kind": failure and failure.kind,
        "outcome": str(result.change),
        "alarm": result.is_alarm,
        "detail": failure.detail if failure else result.outcome.message,
    }


def _of_replayed(result: Replayed, failure: Failure) -> Summary:
    case, finding = result.saved.entry.case, result.saved.entry.finding
    found = _finding(result.saved, case, failure, result.target, known=not result.is_alarm)
    is_its_own = finding and (finding.kind, finding.symptom) == (failure.kind, failure.symptom)
    if is_its_own or result.change is not Change.NEWLY_FAILING:
        return found
    # The entry's passes and title are those of another bug.
    return found | {"passes": [], "title": f"{failure.kind} in {found['op']}: {failure.symptom}"}


def of_replay(replay: ReplayResult) -> Summary:
    results, tally = replay.entries, Tally()
    for result in results:
        case = result.saved.entry.case
        tally.add(result.outcome, case.operations, len(case.tested_steps))
        tally.add_pairs(result.outcome, layout_pairs(case))
    summary = _common([result.setup for result in results if result.setup], tally, None, replay.seconds)
    summary["findings"] = [_of_replayed(each, each.outcome.failure) for each in results if each.outcome.failure]
    return summary | {
        "entries": [of_entry(result) for result in results],
        "damaged": replay.damaged,
        "error": replay.error,
    }
