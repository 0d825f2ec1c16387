"""`layoutfuzz run`."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from layoutfuzz.campaign.fuzzing import Budget, Campaign
from layoutfuzz.campaign.tasks import Plan, start
from layoutfuzz.check.setup import Setup
from layoutfuzz.cli.output import complain, write_reports
from layoutfuzz.cli.report import write_html
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.errors import BadInput, ToolError
from layoutfuzz.importing.seeds import Seeds, load_seeds
from layoutfuzz.outcome import COMPILER, EMULATOR
from layoutfuzz.program.flaws import Sanitizer
from layoutfuzz.report import summary as summaries
from layoutfuzz.report.plain import counted
from layoutfuzz.report.progress import watching
from layoutfuzz.report.terminal import Terminal
from layoutfuzz.store import corpus
from layoutfuzz.strategies.programs import choose_operations
from layoutfuzz.strategies.seeded import Recipe
from layoutfuzz.targets import Target, find_target
from layoutfuzz.triage.causes import Causes, causes_in
from layoutfuzz.workers.pool import Pool
from layoutfuzz.workers.servers import Servers

if TYPE_CHECKING:
    from layoutfuzz.cli.survey import Survey

DEFAULT_SECONDS = 60.0


def run(
    *,
    target: str,
    seconds: float | None,
    cases: int | None,
    seed: int | None,
    ops: str | None,
    shard: tuple[int, int] | None,
    sanitizer: str | None,
    ray: str | None,
    near: Sequence[Path],
    guided: bool,
    focus: Sequence[str],
    diff: Path | None,
    folder: Path,
    baseline: str | None,
    triton: str | None,
    engine: str,
    jobs: int | None,
    ignore_known: bool,
    json_file: Path | None,
    junit_file: Path | None,
    html_file: Path | None,
    survey: "Survey | None" = None,
) -> ExitStatus:
    """`coverage` brings a survey, and reports on it itself."""
    chosen, terminal = find_target(target), Terminal()
    checked_by = Sanitizer(sanitizer) if sanitizer else None
    operations = choose_operations(None if ops is None else ops.replace(",", " ").split(), chosen, checked_by)
    if shard and seed is None:
        raise BadInput("--shard splits the cases of one seed, so it needs --seed")
    if sanitizer and engine == COMPILER:
        raise BadInput("--sanitizer must run the kernels, which --engine compile does not")
    if near and (ops is not None or sanitizer):
        raise BadInput("--near chooses the operations itself, so it takes neither --ops nor --sanitizer")
    steering = None if survey else _steering(guided, focus, diff, cases, ray)
    survey = survey or steering
    seeds = _seeds(near, chosen, terminal)
    seed = secrets.randbelow(1 << 31) if seed is None else seed
    budget = Budget(seconds or (None if cases else DEFAULT_SECONDS), cases, shard or (1, 1))
    corpus.make_folder(folder)
    terminal.say(f"Seed {seed}, target {chosen.name}" + (", shard {} of {}".format(*shard) if shard else ""))
    with ExitStack() as stack:
        builds = [triton] if baseline is None else [triton, baseline]
        (setup, *old), pool = _workers(stack, builds, chosen, engine, jobs, ray, terminal.say)
        plan = Plan(setup, next(iter(old), None), Recipe(chosen, operations, checked_by, seeds.cases), seed)
        own = corpus.load([folder])
        complain(*own.problems)
        ignore_records = ignore_known or baseline is not None
        ids = {saved.entry.id for saved in own.entries}
        shipped = [] if ignore_records else corpus.load([corpus.shipped_folder()], evaluate=False).entries
        entries = own.entries + [saved for saved in shipped if saved.entry.id not in ids]
        taken = [*(saved.entry.id for saved in entries), *corpus.ids_in_names(folder)]
        causes = Causes(setup, folder, causes_in(entries, setup, ignore_records), taken)
        campaign, error = (survey.campaign if survey else Campaign)(plan, budget, pool, causes), None
        try:
            with watching(terminal, campaign) as on_tick:
                campaign.run(on_tick)
        except ToolError as stopped:
            error = str(stopped)
    error = error or (None if campaign.interrupted else campaign.tally.blindness(() if ops is None else operations))
    error = error or (steering.error if steering else None)
    summary = summaries.of_run(campaign) | {"damaged": seeds.problems + own.problems, "error": error}
    summary |= steering.summary() if steering else {}
    if survey:
        survey.runs.append(summary)
    write_reports(summary, json_file, junit_file)
    terminal.run_summary(summary)
    if steering:
        steering.show()
    write_html(summary, html_file, triton)
    complain(error)
    new = any(not cause.known for cause in causes.findings)
    return ExitStatus.first_of(interrupted=campaign.interrupted, new=new, bad=summary["damaged"], error=error)


def _steering(
    guided: bool, focus: Sequence[str], diff: Path | None, cases: int | None, ray: str | None
) -> "Survey | None":
    if not (guided or focus or diff):
        return None
    from layoutfuzz.cli.survey import Survey  # here, so that a plain run does not wait for it

    survey = Survey(guided, focus, diff)
    survey.check_options(cases, ray)
    return survey


def _seeds(paths: Sequence[Path], target: Target, terminal: Terminal) -> Seeds:
    if not paths:
        return Seeds((), {}, [])
    seeds = load_seeds(paths, target)
    complain(*seeds.problems)
    terminal.say(f"Varying {counted(len(seeds.cases), 'case')}")
    terminal.list_counts("Left out", seeds.left_out)
    return seeds


def _workers(
    stack: ExitStack,
    builds: list[str | None],
    target: Target,
    engine: str,
    jobs: int | None,
    address: str | None,
    say: Callable[[str], None],
) -> tuple[list[Setup], Pool]:
    """A setup for each build, and the pool: on this machine, or on the Ray cluster at `address`."""
    if address is None:
        servers = stack.enter_context(Servers(engine, jobs or 1, say, start))
        return [servers.setup(build, target) for build in builds], servers.pool
    if not find_spec("ray"):
        raise ToolError("--ray needs Ray, which comes with layoutfuzz[ray]")
    from layoutfuzz.workers.cluster.pool import ClusterPool
    from layoutfuzz.workers.cluster.session import connected

    cluster = stack.enter_context(connected(address, say))
    servers = stack.enter_context(Servers(COMPILER if engine == COMPILER else EMULATOR, 0, say))
    first = cluster.with_gpus(servers.setup(builds[0], target), engine)
    setups = [replace(servers.setup(build, target), engines=first.engines, gpus=first.gpus) for build in builds]
    pool = stack.enter_context(closing(ClusterPool(setups, max(1, jobs or cluster.cores))))
    pool.wait_for_first()
    say(f"Ray cluster at {address}: {pool.size} workers")
    return setups, pool
