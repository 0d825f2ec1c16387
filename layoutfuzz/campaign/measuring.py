"""Which lines of Triton are reached by saved entries, by campaigns, or by both together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from layoutfuzz.campaign.guide import Guide
from layoutfuzz.campaign.listener import Listener
from layoutfuzz.campaign.observing import ObserveSaved
from layoutfuzz.campaign.result import Result, Steering
from layoutfuzz.campaign.running import check_settings, random_seed, run_surveyed
from layoutfuzz.campaign.settings import Settings, default_jobs
from layoutfuzz.campaign.survey import Survey
from layoutfuzz.campaign.tasks import start
from layoutfuzz.case import Case
from layoutfuzz.coverage.table import Table
from layoutfuzz.errors import Invalid
from layoutfuzz.outcome import COMPILER
from layoutfuzz.store.corpus import Saved
from layoutfuzz.targets import TARGETS, Target
from layoutfuzz.workers.servers import Servers


@dataclass(frozen=True)
class Measured:
    build: str | None
    table: Table | None
    cases: dict[str, int]  # by target
    reached: dict[str, set[int]]  # lines of the table, by target
    steering: Steering
    runs: list[Result]
    problem: str | None  # why lines cannot be measured

    @property
    def error(self) -> str | None:
        if self.table and any(self.cases.values()):
            return None
        return self.problem or "nothing was measured: no case was compiled"


def check_campaigns(settings: Settings, targets: Sequence[Target]) -> None:
    """Now, rather than after the first targets have had their budgets."""
    for target in targets:
        check_settings(replace(settings, target=target.name))


class Measurement:
    """Adds up what entries and campaigns reach. `targets` stand in for the target of `settings`."""

    def __init__(self, settings: Settings, targets: Sequence[Target], files: Sequence[str], listener: Listener) -> None:
        self._settings = settings
        self._targets = targets
        self._listener = listener
        self._survey = Survey(settings, listener, files)
        self._runs: list[Result] = []

    def compile_entries(self, entries: Sequence[Saved]) -> None:
        """For the targets, or else for each entry's own. Judging the entries is `replay`'s job."""
        survey, tasks, left_out = self._survey, [], 0
        with Servers(COMPILER, self._settings.jobs or default_jobs(), self._listener.say, start) as servers:
            for entry in (saved.entry for saved in entries):
                own = [TARGETS[name] for name in entry.targets or ["sm90"] if name in TARGETS]
                for target in self._targets or own:
                    setup = servers.setup(self._settings.triton, target)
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
        self._listener.say(
            f"Compiled {len(tasks)} saved cases; left out {left_out} that the target or this Triton cannot have."
        )

    def run_campaigns(self, on_result: Callable[[Result], None]) -> None:
        """One for each target, with one seed, and each with the whole budget."""
        seed = random_seed() if self._settings.seed is None else self._settings.seed
        for target in self._targets:
            result = run_surveyed(replace(self._settings, target=target.name, seed=seed), self._listener, self._survey)
            self._runs.append(result)
            on_result(result)
            if result.interrupted:
                break

    def result(self) -> Measured:
        survey = self._survey
        cases = {name: sum(guide.cases for guide in guides) for name, guides in survey.guides.items()}
        reached = {name: {line for guide in guides for line in guide.lines} for name, guides in survey.guides.items()}
        return Measured(survey.build, survey.table, cases, reached, survey.steering, self._runs, survey.problem)


def _suits(case: Case, target: Target) -> bool:
    try:
        case.check_target(target)
    except Invalid:
        return False
    return True
