"""What `run --guided`, `--focus`, `--diff` and `coverage` share: the lines to watch, and what reached them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from layoutfuzz.campaign.fuzzing import Budget
from layoutfuzz.campaign.guide import Guide
from layoutfuzz.campaign.observing import ObservedCampaign
from layoutfuzz.campaign.tasks import Plan
from layoutfuzz.check.setup import Setup
from layoutfuzz.cli.output import complain
from layoutfuzz.coverage.dwarf import library_of, load_table
from layoutfuzz.coverage.focus import Focus, parse_place
from layoutfuzz.coverage.observer import try_tracing
from layoutfuzz.coverage.patches import read_patch
from layoutfuzz.coverage.table import LAYOUT_FILES, NoCoverage, Table, files_named
from layoutfuzz.coverage.tracer import Probes
from layoutfuzz.errors import BadInput
from layoutfuzz.report import lines as reports
from layoutfuzz.report.summary import Summary
from layoutfuzz.report.terminal import Terminal
from layoutfuzz.triage.causes import Causes
from layoutfuzz.workers.pool import Pool


class Survey:
    def __init__(self, guided: bool, focus: Sequence[str], diff: Path | None, files: Sequence[str] = ()) -> None:
        named = [parse_place(text) for text in focus]
        self._places = named + (read_patch(diff) if diff else [])
        self._required = [*files, *(place.file for place in named)]  # a patch may well touch files with no code
        self._files = [*(files or LAYOUT_FILES), *(place.file for place in self._places)]
        self._terminal = Terminal()
        self._focus = Focus(frozenset(), {})
        self._probes: Probes | None = None
        self.is_focused = bool(focus or diff)
        self.steers = guided or self.is_focused
        self.table: Table | None = None
        self.problem: str | None = None  # why lines cannot be measured
        self.build: str | None = None
        self.guides: dict[str, list[Guide]] = defaultdict(list)  # by target
        self.runs: list[Summary] = []

    def check_options(self, cases: int | None, ray: str | None) -> None:
        if ray:
            raise BadInput("--guided, --focus and --diff work on this machine only, not with --ray")
        if self.steers and cases:
            raise BadInput(
                "--guided, --focus and --diff choose cases by what earlier ones reached, "
                "but --cases promises the same cases every time; use --time"
            )

    def probes(self, setup: Setup) -> Probes | None:
        """Says why, the first time, if there can be none."""
        if self.build is None:
            self.build = setup.build.name
            try:
                self._prepare(setup)
            except NoCoverage as error:
                self.problem = f"lines cannot be measured: {error}"
                complain(self.problem + "; going by the shapes of emitted code alone" * self.steers)
        return self._probes

    def _prepare(self, setup: Setup) -> None:
        library = library_of(setup.build.path)
        table = load_table(library, self._files, self._terminal.say)
        for name in self._required:
            if not files_named(name, table.files):
                (example,) = get_close_matches(Path(name).name, LAYOUT_FILES, n=1, cutoff=0)
                raise BadInput(f"{library} has no code from {name}; name a C++ file, such as {example}")
        if not table.lines:
            raise NoCoverage(f"the line tables of {library} leave out Triton's layout code; build it with -g")
        focus = Focus.of(self._places, table)
        probes = Probes.of(table, focus.lines)
        try_tracing(setup.compiler, probes)
        self.table, self._focus, self._probes = table, focus, probes
        if self.is_focused and not focus.lines:
            self._terminal.say("None of the lines in focus has code in this build, so there is nothing to aim at.")

    def campaign(self, plan: Plan, budget: Budget, pool: Pool, causes: Causes) -> ObservedCampaign:
        campaign = ObservedCampaign(plan, budget, pool, causes, self.probes(plan.setup), self.steers)
        self.guides[plan.setup.target.name].append(campaign.guide)
        return campaign

    @property
    def error(self) -> str | None:
        """A question about lines that goes unanswered is no success."""
        return "it is not known whether the lines in focus were reached" if self.problem and self.is_focused else None

    def summary(self) -> Summary:
        """The keys that it adds to a JSON report."""
        guides = [guide for own in self.guides.values() for guide in own]
        summary: Summary = {}
        if self.steers:
            summary["guidance"] = {
                "kept": sum(guide.kept for guide in guides),
                "variations": sum(guide.variations for guide in guides),
                "shapes": len({shape for guide in guides for shape in guide.shapes}),
                "lines": self.table and len(self.table.lines),
                "lines_reached": self.table and len({line for guide in guides for line in guide.lines}),
                "problem": self.problem,
            }
        if self.table and self.is_focused:
            files = reports.of_focus(self.table, self._focus, sum((guide.hits for guide in guides), Counter()))
            summary["focus"] = {"cases": sum(guide.focused for guide in guides), "files": files}
        return summary

    def show(self) -> None:
        summary = self.summary()
        if "guidance" in summary:
            reports.show_guidance(self._terminal, summary["guidance"])
        if "focus" in summary:
            reports.show_focus(self._terminal, summary["focus"])
