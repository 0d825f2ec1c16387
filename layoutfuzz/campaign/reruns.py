"""Runs saved findings again for their pictures, and says in plain words what came of it."""

from collections.abc import Callable
from dataclasses import dataclass

from layoutfuzz.campaign.replaying import Change, classify
from layoutfuzz.check.evidence import Evidence, Wrong, examine
from layoutfuzz.compiler.builds import release_at_hand
from layoutfuzz.errors import Invalid, ToolError
from layoutfuzz.outcome import EMULATOR, Kind, Verdict
from layoutfuzz.store.entry import Entry, Record
from layoutfuzz.targets import TARGETS
from layoutfuzz.workers.servers import Servers

DEFAULT_TARGET = "sm90"


@dataclass(frozen=True)
class Rerun:
    said: str
    wrong: tuple[Wrong, ...] = ()


def own_target(entry: Entry) -> str:
    return next(iter(entry.targets), DEFAULT_TARGET)


def own_release(entry: Entry) -> str | None:
    """As `--triton` takes it. Only a release can be found by its name; else the installed Triton stands in."""
    return entry.finding.build if entry.finding and entry.finding.build.replace(".", "").isdigit() else None


def failing_release_at_hand(entry: Entry, target: str) -> str | None:
    """One that gives a wrong result and needs no download: that of the finding, or else the newest."""
    failing = [each.build for each in entry.verdicts if each.target == target and each.kind is Kind.WRONG_RESULT]
    builds = filter(None, [own_release(entry), *reversed(failing)])
    return next((build for build in builds if "+" not in build and release_at_hand(build)), None)


class Rerunner(Servers):
    def __init__(self, say: Callable[[str], None]) -> None:
        super().__init__(EMULATOR, 0, say)
        self._unusable: dict[str | None, str] = {}

    def rerun(self, entry: Entry, triton: str | None, target: str) -> Rerun:
        """What cannot be run is no error here, since the layouts can be drawn all the same."""
        try:
            if target not in TARGETS:
                raise Invalid(f"this layoutfuzz has no target {target}")
            entry.case.check_target(TARGETS[target])
            if triton in self._unusable:
                raise ToolError(self._unusable[triton])
            setup = self.setup(triton, TARGETS[target])
            only_runs = entry.finding is not None and entry.finding.kind is Kind.WRONG_RESULT
            evidence = examine(setup, entry.case, assemble=not only_runs)
        except (Invalid, ToolError) as error:
            if isinstance(error, ToolError):
                self._unusable[triton] = str(error)
            return Rerun(f"It could not be run again, so nothing is marked: {error}")
        said = _verdict(entry, evidence, f"Triton {setup.build.name} for {target}")
        return Rerun(said, evidence.wrong)


def _verdict(entry: Entry, evidence: Evidence, where: str) -> str:
    finding, outcome = entry.finding, evidence.outcome
    if failure := outcome.failure:
        if not finding or failure.kind is not finding.kind:
            return f"On {where} it fails in another way, as {failure.kind}: {failure.detail}"
        inputs = " With distinct inputs, all that is wrong shows, and each value names its source." * evidence.distinct
        if not inputs and evidence.wrong and len(entry.case.rounds) > 1:
            inputs = f" An element is marked if it is wrong on any of {len(entry.case.rounds)} inputs."
        return f"It still fails on {where}.{inputs}"
    if outcome.verdict is not Verdict.PASSED:
        return f"On {where} it is {outcome.verdict}, so nothing was run: {outcome.message}"
    if not finding:
        return f"It passes on {where}."
    found = Record(finding.build, finding.target, Verdict.FAILED, finding.kind)
    if classify(entry, found, outcome, (EMULATOR,)) is Change.NOT_CHECKED:
        return f"The emulator sees nothing wrong on {where}, but it takes a GPU to show this failure."
    return f"It no longer fails on {where}, so nothing is marked."
