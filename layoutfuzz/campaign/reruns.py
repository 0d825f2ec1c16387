"""Runs saved findings again for their pictures, and says in plain words what came of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from packaging.version import Version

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
    fails: bool = False  # with the kind of failure that it was found with


def own_target(entry: Entry) -> str:
    return next(iter(entry.targets), DEFAULT_TARGET)


def _failing_releases(entry: Entry, target: str) -> list[str]:
    """The newest first."""
    kind = entry.finding and entry.finding.kind
    failing = [
        each for each in entry.verdicts if each.target == target and each.is_release and kind and each.kind is kind
    ]
    return sorted({each.build for each in failing}, key=Version, reverse=True)


class Rerunner(Servers):
    def __init__(self, say: Callable[[str], None]) -> None:
        super().__init__(EMULATOR, 0, say)
        self._unusable: dict[str | None, str] = {}

    def rerun_at_hand(self, entry: Entry, target: str) -> Rerun:
        """On the installed Triton if it has the bug, else on a release on this machine that does. None is fetched."""
        installed, releases = self.rerun(entry, None, target), _failing_releases(entry, target)
        if installed.fails or not releases:
            return installed
        if release := next(filter(release_at_hand, releases), None):
            return self.rerun(entry, release, target)
        return replace(installed, said=f"{installed.said} `--triton {releases[0]}` fetches a release that has the bug.")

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
        failure, finding = evidence.outcome.failure, entry.finding
        return Rerun(said, evidence.wrong, bool(failure and finding and failure.kind is finding.kind))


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
