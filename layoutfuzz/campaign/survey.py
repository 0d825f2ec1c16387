"""What `run --guided`, `--focus`, `--diff` and `coverage` share: the lines to watch, and what reached them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path

from layoutfuzz.campaign.fuzzing import Budget
from layoutfuzz.campaign.guide import Guide
from layoutfuzz.campaign.listener import Listener
from layoutfuzz.campaign.observing import ObservedCampaign
from layoutfuzz.campaign.result import FocusReached, Guidance, Steering
from layoutfuzz.campaign.settings import Settings
from layoutfuzz.campaign.tasks import Plan
from layoutfuzz.check.setup import Setup
from layoutfuzz.coverage.dwarf import library_of, load_table
from layoutfuzz.coverage.files import default_files
from layoutfuzz.coverage.focus import Focus, parse_place
from layoutfuzz.coverage.observer import try_tracing
from layoutfuzz.coverage.patches import read_patch
from layoutfuzz.coverage.table import NoCoverage, Table, files_named
from layoutfuzz.coverage.tracer import Probes
from layoutfuzz.errors import BadInput
from layoutfuzz.program.language import language_named
from layoutfuzz.triage.causes import Causes
from layoutfuzz.workers.pool import Pool


class Survey:
    def __init__(self, settings: Settings, listener: Listener, files: Sequence[str] = ()) -> None:
        """`files` are the C++ files to measure, in place of the default ones."""
        named = [parse_place(text) for text in settings.focus]
        self._places = named + (read_patch(settings.diff) if settings.diff else [])
        self._required = [*files, *(place.file for place in named)]  # a patch may well touch files with no code
        measured = files or default_files(language_named(settings.language))
        self._files = [*measured, *(place.file for place in self._places)]
        self._listener = listener
        self._focus = Focus(frozenset(), {})
        self._probes: Probes | None = None
        self._is_focused = settings.is_focused
        self._steers = settings.is_steered
        self.table: Table | None = None
        self.problem: str | None = None  # why lines cannot be measured
        self.build: str | None = None
        self.guides: dict[str, list[Guide]] = defaultdict(list)  # by target

    def probes(self, setup: Setup) -> Probes | None:
        """Says why, the first time, if there can be none."""
        if self.build is None:
            self.build = setup.build.name
            try:
                self._prepare(setup)
            except NoCoverage as error:
                self.problem = f"lines cannot be measured: {error}"
                self._listener.complain(self.problem + "; going by the shapes of emitted code alone" * self._steers)
        return self._probes

    def _prepare(self, setup: Setup) -> None:
        library = library_of(setup.build.path)
        table = load_table(library, self._files, self._listener.say)
        for name in self._required:
            if not files_named(name, table.files):
                (example,) = get_close_matches(Path(name).name, default_files(None), n=1, cutoff=0)
                raise BadInput(f"{library} has no code from {name}; name a C++ file, such as {example}")
        if not table.lines:
            raise NoCoverage(f"the line tables of {library} leave out the files to measure; build it with -g")
        focus = Focus.of(self._places, table)
        probes = Probes.of(table, focus.lines)
        try_tracing(setup.compiler, probes)
        self.table, self._focus, self._probes = table, focus, probes
        if self._is_focused and not focus.lines:
            self._listener.say("None of the lines in focus has code in this build, so there is nothing to aim at.")

    def campaign(self, plan: Plan, budget: Budget, pool: Pool, causes: Causes) -> ObservedCampaign:
        campaign = ObservedCampaign(plan, budget, pool, causes, self.probes(plan.setup), self._steers)
        self.guides[plan.setup.target.name].append(campaign.guide)
        return campaign

    @property
    def error(self) -> str | None:
        """A question about lines that goes unanswered is no success."""
        return "it is not known whether the lines in focus were reached" if self.problem and self._is_focused else None

    @property
    def steering(self) -> Steering:
        guides = [guide for own in self.guides.values() for guide in own]
        guidance = Guidance(
            kept=sum(guide.kept for guide in guides),
            variations=sum(guide.variations for guide in guides),
            shapes=len({shape for guide in guides for shape in guide.shapes}),
            lines=len(self.table.lines) if self.table else None,
            lines_reached=len({line for guide in guides for line in guide.lines}) if self.table else None,
            problem=self.problem,
        )
        focus = None
        if self.table and self._is_focused:
            hits = sum((guide.hits for guide in guides), Counter[int]())
            focus = FocusReached(self.table, self._focus, hits, sum(guide.focused for guide in guides))
        return Steering(guidance if self._steers else None, focus)
