"""`layoutfuzz check`."""

from pathlib import Path

from layoutfuzz.campaign.tasks import Plan, Shrink
from layoutfuzz.check.setup import Setup
from layoutfuzz.cli.output import complain
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.errors import BadInput
from layoutfuzz.importing.drafts import pair_case
from layoutfuzz.importing.layouts import parse_element, parse_layout, parse_shape
from layoutfuzz.layouts import Layout, Shape
from layoutfuzz.outcome import Verdict
from layoutfuzz.report.plain import counted
from layoutfuzz.report.summary import shown_path
from layoutfuzz.report.terminal import Terminal
from layoutfuzz.store import corpus
from layoutfuzz.store.corpus import Saved
from layoutfuzz.store.report import describe
from layoutfuzz.targets import find_target
from layoutfuzz.triage.causes import Cause, causes_in
from layoutfuzz.triage.saving import entry_files
from layoutfuzz.triage.shrinking import FailingCase
from layoutfuzz.workers.servers import Servers
from layoutfuzz.workers.tasks import CheckCase

_STYLES = {Verdict.PASSED: "bold green", Verdict.FAILED: "bold red"}


def check(
    *,
    source: str,
    destination: str,
    shape: str,
    dtype: str,
    target: str,
    folder: Path | None,
    ignore_known: bool,
    triton: str | None,
    engine: str,
    jobs: int,
) -> ExitStatus:
    chosen, sizes, terminal = find_target(target), parse_shape(shape), Terminal()
    layouts = _layout("--src", source, sizes), _layout("--dst", destination, sizes)
    case = pair_case(*layouts, sizes, parse_element(dtype), chosen)
    own = corpus.load([folder] if folder and folder.is_dir() else [])
    complain(*own.problems)
    # One case keeps one worker busy, whatever `jobs` allows.
    with Servers(engine, min(jobs, 1), terminal.say) as servers:
        setup = servers.setup(triton, chosen)
        (outcome,) = servers.pool.map([CheckCase(setup, case)])
        failure = outcome.failure
        failing = FailingCase(case, failure) if failure else None
        head = [failure.kind if failure else outcome.verdict, failing.op if failing else case.operations[0]]
        head += [
            chosen.name,
            f"Triton {setup.build.name}",
            f"({', '.join(failure.engines if failure else setup.engines)})",
        ]
        head += [counted(case.num_warps, "warp")]
        terminal.say("  ".join(head), _STYLES.get(outcome.verdict, "yellow"))
        detail = failure.detail if failure else outcome.message
        terminal.say(f"  {describe(case)}{': ' * bool(detail)}{detail}")
        new = failing is not None
        if failing:
            causes = _causes(own.entries, setup, failing, ignore_known)
            new = not _look_up_and_save(servers, setup, failing, causes, folder, terminal)
    unchecked = outcome.verdict in (Verdict.REJECTED, Verdict.UNSUPPORTED)
    complain(f"nothing was checked: {outcome.message}" if unchecked else None)
    return ExitStatus.first_of(new=new, bad=own.problems, error=unchecked)


def _layout(option: str, text: str, shape: Shape) -> Layout:
    try:
        return parse_layout(text, shape)
    except BadInput as error:
        raise BadInput(f"{option}: {error}") from None


def _causes(own: list[Saved], setup: Setup, failing: FailingCase, ignore_known: bool) -> list[Cause]:
    """The entries that might explain a failure. Open ones come first, since one that is met must fail the check."""
    ids = {saved.entry.id for saved in own}
    shipped = [] if ignore_known else corpus.load([corpus.shipped_folder()], evaluate=False).entries
    causes = causes_in(own + [saved for saved in shipped if saved.entry.id not in ids], setup, ignore_known)
    alike = (cause for cause in causes if cause.signature.kind is failing.failure.kind)
    return sorted(alike, key=lambda cause: (cause.known, -len(cause.signature.traits)))


def _look_up_and_save(
    servers: Servers, setup: Setup, failing: FailingCase, causes: list[Cause], folder: Path | None, terminal: Terminal
) -> bool:
    """Whether the failure is known. As in a run, that takes a shrunk case which matches an entry."""
    if causes or folder:
        terminal.say("Shrinking it, to find its cause...", "dim")
        task = Shrink(Plan(setup), failing, saved=tuple(cause.saved.entry.case for cause in causes))
        (shrunk,) = servers.pool.map([task])
        failing = shrunk.failing
        terminal.say(f"  {describe(failing.case)}: {failing.failure.detail}")
        if shrunk.same_as is not None:
            cause: Cause = causes[shrunk.same_as]
            terminal.say(f"{'A known bug' if cause.known else 'Already saved'}: {shown_path(cause.saved.path)}")
            return cause.known
    if folder:
        taken = corpus.ids_in_names(folder) if folder.is_dir() else []
        identifier = corpus.new_id(f"{setup.build.name} {setup.target.name} {failing.case}", taken)
        saved = corpus.add(folder, *entry_files(identifier, failing, setup, shrunk=True))
        terminal.say(f"Saved: {shown_path(saved.path / corpus.REPRO_FILE)}")
    else:
        terminal.say("To save it with a reproducer, add --corpus DIR.")
    return False
