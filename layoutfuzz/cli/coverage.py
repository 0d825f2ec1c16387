"""`layoutfuzz coverage`."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from layoutfuzz.campaign.guide import Guide
from layoutfuzz.campaign.observing import ObserveSaved
from layoutfuzz.case import Case
from layoutfuzz.cli.output import complain, load_entries, nothing_in, write_text
from layoutfuzz.cli.run import run
from layoutfuzz.cli.settings import was_typed
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.cli.survey import Survey
from layoutfuzz.errors import BadInput, Invalid
from layoutfuzz.outcome import COMPILER
from layoutfuzz.program.flaws import Sanitizer
from layoutfuzz.report import lines as reports
from layoutfuzz.report.summary import FORMAT, Summary
from layoutfuzz.report.terminal import Terminal
from layoutfuzz.store.corpus import Saved
from layoutfuzz.strategies.programs import choose_operations
from layoutfuzz.targets import TARGETS, Target, find_target
from layoutfuzz.version import __version__
from layoutfuzz.workers.servers import Servers

_FOR_A_BUDGET = ("ops", "guided", "shard", "near", "sanitizer", "baseline")


def coverage(
    *,
    paths: Sequence[Path],
    target: str | None,
    files: str | None,
    json_file: Path | None,
    lcov_file: Path | None,
    **options: Any,
) -> ExitStatus:
    """`options` are those of `run`."""
    targets, terminal = list(dict.fromkeys(map(find_target, _listed(target)))), Terminal()
    fuzzes = bool(options["seconds"] or options["cases"] or not paths)
    if fuzzes and not targets:
        raise BadInput("coverage needs --target to run a budget, or a corpus and no budget to replay it")
    if not fuzzes and (idle := [name for name in _FOR_A_BUDGET if options[name] and was_typed(name)]):
        raise BadInput(f"--{idle[0]} needs a budget: add --time or --cases")
    operations = None if options["ops"] is None else _listed(options["ops"])
    for each in targets if fuzzes else ():  # now, rather than after the first targets have had their budgets
        choose_operations(operations, each, options["sanitizer"] and Sanitizer(options["sanitizer"]))
    survey = Survey(options["guided"], options["focus"], options["diff"], _listed(files))
    survey.check_options(options["cases"], options["ray"])
    loaded, statuses = load_entries(paths), set()
    if paths and not loaded.entries:
        complain(None if loaded.problems else nothing_in(paths))
        return ExitStatus.BAD_INPUT if loaded.problems else ExitStatus.TOOL_ERROR
    if paths:
        with Servers(COMPILER, options["jobs"], terminal.say) as servers:
            _replay(servers, options["triton"], loaded.entries, targets, survey, terminal)
    if fuzzes and options["seed"] is None and not options["shard"]:
        options["seed"] = secrets.randbelow(1 << 31)
    for each in targets if fuzzes else ():
        if ExitStatus.INTERRUPTED not in statuses:
            status = run(target=each.name, survey=survey, json_file=None, junit_file=None, html_file=None, **options)
            statuses.add(status)
    summary: Summary = {**_summary(survey), "runs": survey.runs, "damaged": loaded.problems}
    if json_file:
        write_text(json_file, json.dumps(summary, indent=2) + "\n")
    if not summary["error"]:
        if lcov_file:
            write_text(lcov_file, reports.lcov_text(summary["files"]))
        reports.show_coverage(terminal, summary)
        survey.show()
    elif fuzzes or not survey.problem:
        complain(summary["error"])
    return ExitStatus.first_of(
        interrupted=ExitStatus.INTERRUPTED in statuses,
        new=ExitStatus.NEW_FAILURE in statuses,
        bad=loaded.problems or ExitStatus.BAD_INPUT in statuses,
        error=summary["error"] or ExitStatus.TOOL_ERROR in statuses,
    )


def _listed(text: str | None) -> list[str]:
    return (text or "").replace(",", " ").split()


def _suits(case: Case, target: Target) -> bool:
    try:
        case.check_target(target)
    except Invalid:
        return False
    return True


def _replay(
    servers: Servers,
    triton: str | None,
    entries: Sequence[Saved],
    targets: Sequence[Target],
    survey: Survey,
    terminal: Terminal,
) -> None:
    """Compiles each entry for `targets`, or else for its own. Judging the entries is `replay`'s job."""
    tasks, left_out = [], 0
    for entry in (saved.entry for saved in entries):
        for target in targets or [TARGETS[name] for name in entry.targets or ["sm90"] if name in TARGETS]:
            setup = servers.setup(triton, target)
            if not (probes := survey.probes(setup)):
                return
            if _suits(entry.case, target) and entry.case.needs <= setup.features:
                tasks.append(ObserveSaved(setup, probes, entry.case))
            else:
                left_out += 1
    guides = {task.setup.target.name: Guide(0, task.probes.repeated) for task in tasks}
    for task, trace in zip(tasks, servers.pool.map(tasks), strict=True):
        guides[task.setup.target.name].learn(trace, len(task.case.tested_steps), passed=True)
    for name, guide in guides.items():
        survey.guides[name].append(guide)
    terminal.say(f"Compiled {len(tasks)} saved cases; left out {left_out} that the target or this Triton cannot have.")


def _summary(survey: Survey) -> Summary:
    summary: Summary = {"format": FORMAT, "layoutfuzz": __version__, "triton": survey.build}
    cases = {name: sum(guide.cases for guide in guides) for name, guides in survey.guides.items()}
    if not survey.table or not any(cases.values()):
        return summary | {"error": survey.problem or "nothing was measured: no case was compiled"}
    reached = {name: {line for guide in guides for line in guide.lines} for name, guides in survey.guides.items()}
    files = reports.of_files(survey.table, set().union(*reached.values()))
    targets = {
        name: {"cases": cases[name], **reports.totals(reports.of_files(survey.table, own))}
        for name, own in reached.items()
    }
    return summary | reports.totals(files) | {"targets": targets, "files": files, "error": None} | survey.summary()
