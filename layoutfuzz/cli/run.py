"""`layoutfuzz run`."""

import os
import secrets
from pathlib import Path

from layoutfuzz.campaign.fuzzing import Budget, Campaign
from layoutfuzz.campaign.ledger import Ledger, causes_in
from layoutfuzz.campaign.tasks import Plan
from layoutfuzz.campaign.workshop import Workshop
from layoutfuzz.cli.output import complain, write_reports
from layoutfuzz.cli.report import write_html
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.errors import BadInput, ToolError
from layoutfuzz.report import summary as summaries
from layoutfuzz.report.progress import watching
from layoutfuzz.report.terminal import Terminal
from layoutfuzz.store import corpus
from layoutfuzz.strategies.programs import choose_operations
from layoutfuzz.targets import find_target

DEFAULT_SECONDS = 60.0


def run(
    *,
    target: str,
    seconds: float | None,
    cases: int | None,
    seed: int | None,
    ops: str | None,
    folder: Path,
    baseline: str | None,
    triton: str | None,
    engine: str,
    jobs: int,
    ignore_known: bool,
    json_file: Path | None,
    junit_file: Path | None,
    html_file: Path | None,
) -> ExitStatus:
    chosen, terminal = find_target(target), Terminal()
    operations = choose_operations(None if ops is None else ops.replace(",", " ").split(), chosen)
    seed = secrets.randbelow(1 << 31) if seed is None else seed
    budget = Budget(seconds or (None if cases else DEFAULT_SECONDS), cases)
    _make_corpus(folder)
    terminal.say(f"Seed {seed}, target {chosen.name}")
    with Workshop(engine, jobs, terminal.say) as workshop:
        rig = workshop.rig(triton, chosen)
        plan = Plan(rig, None if baseline is None else workshop.rig(baseline, chosen), operations, seed)
        own = corpus.load([folder])
        complain(*own.problems)
        ignore_records = ignore_known or baseline is not None
        ids = {saved.entry.id for saved in own.entries}
        shipped = [] if ignore_records else corpus.load([corpus.shipped_folder()], evaluate=False).entries
        entries = own.entries + [saved for saved in shipped if saved.entry.id not in ids]
        taken = [*(saved.entry.id for saved in entries), *corpus.ids_in_names(folder)]
        ledger = Ledger(rig, folder, causes_in(entries, rig, ignore_records), taken)
        campaign, error = Campaign(plan, budget, workshop.pool, ledger), None
        try:
            with watching(terminal, campaign) as on_tick:
                campaign.run(on_tick)
        except ToolError as stopped:
            error = str(stopped)
    error = error or (None if campaign.interrupted else campaign.tally.blindness(() if ops is None else operations))
    summary = summaries.of_run(campaign) | {"damaged": own.problems, "error": error}
    write_reports(summary, json_file, junit_file)
    terminal.run_summary(summary)
    write_html(summary, html_file, triton)
    complain(error)
    new = any(not cause.known for cause in ledger.findings)
    return ExitStatus.first_of(interrupted=campaign.interrupted, new=new, bad=own.problems, error=error)


def _make_corpus(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot make the corpus folder {folder}: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise BadInput(f"the corpus folder {folder} is not writable; choose another with --corpus")
