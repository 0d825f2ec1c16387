"""A campaign from start to finish: `run_campaign(Settings(target="sm90", cases=200))`."""

import secrets
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

from layoutfuzz.campaign import tasks
from layoutfuzz.campaign.fuzzing import Budget, Campaign
from layoutfuzz.campaign.listener import QUIET, Listener
from layoutfuzz.campaign.references import (
    confirming_setups,
    is_checkout_of,
    is_next_after,
    newly_lacking,
    why_unconfirmed,
)
from layoutfuzz.campaign.result import Baseline, Effort, Result, Steering
from layoutfuzz.campaign.settings import DEFAULT_SECONDS, Settings, default_jobs
from layoutfuzz.check.modes import mode_named
from layoutfuzz.check.setup import Setup
from layoutfuzz.errors import BadInput, ToolError
from layoutfuzz.importing.seeds import Seeds, load_seeds
from layoutfuzz.outcome import COMPILER, EMULATOR, Verdict
from layoutfuzz.program.language import Language, language_named
from layoutfuzz.store import corpus
from layoutfuzz.store.corpus import Saved
from layoutfuzz.strategies.mix import choose_mix
from layoutfuzz.strategies.seeded import Recipe
from layoutfuzz.targets import Target, find_target
from layoutfuzz.triage.cause import causes_in
from layoutfuzz.triage.causes import Causes
from layoutfuzz.workers.pool import Pool
from layoutfuzz.workers.servers import Servers

if TYPE_CHECKING:
    from layoutfuzz.campaign.survey import Survey

Start = Callable[[str | None], Setup]  # takes a build as `--triton` does


def run_campaign(settings: Settings, listener: Listener = QUIET) -> Result:
    """Generates cases, checks them, and shrinks and saves those that fail.

    It raises `BadInput` or `ToolError` if it cannot start. Later trouble is the result's `error`.
    """
    check_settings(settings)
    if not settings.is_steered:
        return run_surveyed(settings, listener, None)
    from layoutfuzz.campaign.survey import Survey  # here, so that a plain run does not wait for it

    survey = Survey(settings, listener)
    result = run_surveyed(settings, listener, survey)
    return replace(result, steering=survey.steering, error=result.error or survey.error)


def check_settings(settings: Settings) -> None:
    """Refuses settings that do not go together, before anything is started or written."""
    recipe_of(settings)
    if settings.shard and settings.seed is None:
        raise BadInput("--shard splits the cases of one seed, so it needs --seed")
    if settings.sanitizer and settings.engine == COMPILER:
        raise BadInput("--sanitizer must run the kernels, which --engine compile does not")
    if settings.near and (settings.ops is not None or settings.sanitizer):
        raise BadInput("--near chooses the operations itself, so it takes neither --ops nor --sanitizer")
    if settings.near and language_named(settings.language) is Language.TRITON:
        raise BadInput("--near varies layouts, which only Gluon programs name")
    if settings.is_steered and settings.ray:
        raise BadInput("--guided, --focus and --diff work on this machine only, not with --ray")
    if settings.is_steered and settings.cases:
        raise BadInput(
            "--guided, --focus and --diff choose cases by what earlier ones reached, "
            "but --cases promises the same cases every time; use --time"
        )


def recipe_of(settings: Settings) -> Recipe:
    """Without the cases of `near`, which have to be read from their files."""
    target = find_target(settings.target)
    operations, languages = choose_mix(settings.ops, target, language_named(settings.language), settings.sanitizer)
    return Recipe(target, operations, settings.sanitizer, languages=languages)


def random_seed() -> int:
    return secrets.randbelow(1 << 31)


def run_surveyed(settings: Settings, listener: Listener, survey: "Survey | None") -> Result:
    """`survey`, which several campaigns may share, notes the lines of Triton that the cases reach."""
    recipe, shard = recipe_of(settings), settings.shard
    seeds = _seeds(settings, recipe.target, listener)
    seed = random_seed() if settings.seed is None else settings.seed
    budget = Budget(settings.seconds or (None if settings.cases else DEFAULT_SECONDS), settings.cases, shard or (1, 1))
    corpus.make_folder(settings.corpus)
    listener.say(f"Seed {seed}, target {recipe.target.name}" + (", shard {} of {}".format(*shard) if shard else ""))
    with ExitStack() as stack:
        start, open_pool = _workers(stack, settings, recipe.target, listener.say)
        setup, baseline = start(settings.triton), None if settings.baseline is None else start(settings.baseline)
        own = corpus.load([settings.corpus])
        listener.complain(*own.problems)
        causes, references = _causes(settings, setup, baseline, own.entries, start)
        plan = tasks.Plan(setup, references, replace(recipe, near=seeds.cases), seed)
        pool = open_pool([setup, *references])
        campaign, error = (survey.campaign if survey else Campaign)(plan, budget, pool, causes), None
        try:
            with listener.watching(campaign) as on_tick:
                campaign.run(on_tick)
        except ToolError as stopped:
            error = str(stopped)
    against, lost = None, sorted(campaign.newly_unchecked)
    if baseline:
        refused = [each for each in lost if each.verdict is Verdict.REJECTED]
        against = Baseline(baseline, causes.old, refused, newly_lacking(setup, baseline))
        lost = [each for each in lost if each not in refused]
    if not error and not campaign.interrupted:
        error = _why_incomplete(campaign, () if settings.ops is None else recipe.operations) or _why_lost(setup, lost)
    return Result(
        setup=setup,
        mode=mode_named(settings.sanitizer),
        seed=seed,
        budget=budget,
        seconds=campaign.seconds,
        tally=campaign.tally,
        findings=causes.findings,
        effort=Effort(pool.size, pool.lost, dict(pool.spent), campaign.driver_seconds, campaign.first_checked),
        baseline=against,
        steering=Steering(),
        interrupted=campaign.interrupted,
        unsettled=campaign.unsettled,
        damaged=seeds.problems + own.problems,
        error=error,
    )


def _why_incomplete(campaign: Campaign, named_operations: tuple[str, ...]) -> str | None:
    if unsettled := campaign.unsettled:
        return unsettled[0] + f" (and {len(unsettled) - 1} more, which --json lists)" * (len(unsettled) > 1)
    if problem := campaign.tally.blindness(named_operations) or why_unconfirmed(campaign.causes.findings):
        return problem
    for reference in campaign.plan.references:
        if lost := newly_lacking(campaign.plan.setup, reference):
            return f"no case had {min(lost)}, which this build refuses and Triton {reference.build.name} has"
    return None


def _why_lost(setup: Setup, cases: list[tasks.NewlyUnchecked]) -> str | None:
    """A new bug may hide in just the cases that a change has put out of reach, however few they are."""

    def counts(case: tasks.NewlyUnchecked) -> bool:
        # What a published release refuses, it is meant to.
        return (is_checkout_of if case.verdict is Verdict.REJECTED else is_next_after)(setup.build.name, case.passed_by)

    if not (lost := list(filter(counts, cases))):
        return None
    first, more = lost[0], f" (and {len(lost) - 1} more)" * (len(lost) > 1)
    said = f"a case that Triton {first.passed_by} passes is {first.verdict} here{more}"
    return f"{said}: {first.message}; the case is {first.case}"


def _seeds(settings: Settings, target: Target, listener: Listener) -> Seeds:
    if not settings.near:
        return Seeds((), {}, [])
    seeds = load_seeds(settings.near, target)
    listener.complain(*seeds.problems)
    listener.say(f"Varying {len(seeds.cases)} case{'s' * (len(seeds.cases) > 1)}")
    listener.list_counts("Left out", seeds.left_out)
    return seeds


def _causes(
    settings: Settings, setup: Setup, baseline: Setup | None, own: list[Saved], start: Start
) -> tuple[Causes, tuple[Setup, ...]]:
    """With the builds that say which failures are old."""
    ignore_records = settings.ignore_known or baseline is not None
    entries = own if ignore_records else corpus.with_shipped(own)
    taken = [*(saved.entry.id for saved in entries), *corpus.ids_in_names(settings.corpus)]
    earlier = causes_in(entries, setup, ignore_records)
    references = (baseline,) if baseline else confirming_setups(earlier, start)
    return Causes(setup, settings.corpus, earlier, taken, baseline.build.name if baseline else None), references


def _workers(
    stack: ExitStack, settings: Settings, target: Target, say: Callable[[str], None]
) -> tuple[Start, Callable[[list[Setup]], Pool]]:
    """How to start a build, and then the pool for all the builds: on this machine, or on a Ray cluster."""
    engine, jobs, address = settings.engine, settings.jobs, settings.ray
    if address is None:
        servers = stack.enter_context(Servers(engine, jobs or default_jobs(), say, tasks.start))
        return lambda build: servers.setup(build, target), lambda _: servers.pool
    if not find_spec("ray"):
        raise ToolError("--ray needs Ray, which comes with layoutfuzz[ray]")
    from layoutfuzz.workers.cluster.pool import ClusterPool
    from layoutfuzz.workers.cluster.session import connected

    cluster = stack.enter_context(connected(address, say))
    servers = stack.enter_context(Servers(COMPILER if engine == COMPILER else EMULATOR, 0, say))
    first = cluster.with_gpus(servers.setup(settings.triton, target), engine)

    def open_pool(setups: list[Setup]) -> Pool:
        pool = stack.enter_context(closing(ClusterPool(setups, max(1, jobs or cluster.cores))))
        pool.wait_for_first()
        say(f"Ray cluster at {address}: {pool.size} workers")
        return pool

    return lambda build: replace(servers.setup(build, target), engines=first.engines, gpus=first.gpus), open_pool
