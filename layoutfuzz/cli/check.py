"""`layoutfuzz check`."""

from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from layoutfuzz.cli import options
from layoutfuzz.cli.output import complain, load_entries, require_linux
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.errors import BadInput

if TYPE_CHECKING:
    from layoutfuzz.case import Case
    from layoutfuzz.targets import Target

T = TypeVar("T")


@click.command()
@click.option("--src", "source", metavar="EXPR", required=True, help="The layout that the data starts in.")
@click.option("--dst", "destination", metavar="EXPR", required=True, help="The layout that it moves to.")
@click.option("--shape", metavar="64x64", help="The tensor's shape.  [default: that of a pasted tensor<...>]")
@click.option("--dtype", metavar="fp16", help="The type of its elements.  [default: likewise]")
@click.option("--target", metavar="T", default="sm90", show_default=True, help="The GPU to compile for.")
@click.option("--corpus", "folder", type=options.FOLDER, help="Save a failure here, shrunk, and look up known ones.")
@click.option("--ignore-known", is_flag=True, help="Disregard every record: any failure is new.")
@options.triton
@options.workers
def check(
    source: str,
    destination: str,
    shape: str | None,
    dtype: str | None,
    target: str,
    folder: Path | None,
    ignore_known: bool,
    triton: str | None,
    engine: str,
    jobs: int,
) -> ExitStatus:
    """Check one pair of layouts: a conversion, or a store to or a load from shared memory.

    Write each as in Gluon, as in TTGIR, or as a finding prints it. The text is parsed, and never evaluated.

    \b
    layoutfuzz check --shape 64x64 --dtype fp16 \\
        --src 'BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0])' \\
        --dst '#ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>'
    """
    require_linux()
    from layoutfuzz.campaign.references import why_unconfirmed
    from layoutfuzz.campaign.shrinking import possible_causes, shrink_and_match
    from layoutfuzz.report.summary import shown_path
    from layoutfuzz.report.terminal import Terminal
    from layoutfuzz.store.corpus import REPRO_FILE
    from layoutfuzz.store.report import blame_text
    from layoutfuzz.store.titles import describe
    from layoutfuzz.targets import find_target
    from layoutfuzz.triage.failing import FailingCase
    from layoutfuzz.triage.saving import reproduction_of, save_shrunk
    from layoutfuzz.workers.servers import Servers
    from layoutfuzz.workers.tasks import CheckCase

    chosen, terminal = find_target(target), Terminal()
    case = _case(source, destination, shape, dtype, chosen)
    own = load_entries([folder] if folder and folder.is_dir() else [])
    # One case keeps one worker busy, whatever `jobs` allows.
    with Servers(engine, min(jobs, 1), terminal.say) as servers:
        setup = servers.setup(triton, chosen)
        (outcome,) = servers.pool.map([CheckCase(setup, case)])
        terminal.checked(case, outcome, setup)
        if not outcome.failure:
            unchecked = outcome.verdict.is_unchecked
            complain(f"nothing was checked: {outcome.message}" if unchecked else None)
            return ExitStatus.first_of(bad=own.problems, error=unchecked)
        failing, cause = FailingCase(case, outcome.failure), None
        causes = possible_causes(own.entries, setup, failing, ignore_known)
        if causes or folder:
            terminal.say("Shrinking it, to find its cause...", "dim")
            failing, cause = shrink_and_match(servers, setup, failing, causes)
            terminal.say(f"  {describe(failing.case)}: {failing.failure.detail}")
            if seen := reproduction_of(failing, setup):
                terminal.say(f"  {blame_text(seen, briefly=True)}")
    if cause and cause.unconfirmable:
        complain(why_unconfirmed([cause]))
        return ExitStatus.first_of(bad=own.problems, error=True)
    if cause:
        terminal.say(f"{'A known bug' if cause.known else 'Already saved'}: {shown_path(cause.saved.path)}")
    elif folder:
        terminal.say(f"Saved: {shown_path(save_shrunk(folder, failing, setup).path / REPRO_FILE)}")
    else:
        terminal.say("To save it with a reproducer, add --corpus DIR.")
    return ExitStatus.first_of(new=not (cause and cause.known), bad=own.problems)


def _case(source: str, destination: str, shape: str | None, dtype: str | None, target: "Target") -> "Case":
    from layoutfuzz.importing.drafts import pair_case
    from layoutfuzz.importing.layouts import parse_element, parse_pasted, parse_shape
    from layoutfuzz.importing.types import check_fit

    given, sides = None if shape is None else parse_shape(shape), []
    for option, text in (("--src", source), ("--dst", destination)):
        try:
            sides.append(parse_pasted(text, given))
        except BadInput as error:
            raise BadInput(f"{option}: {error}") from None
    sizes = _the_one("--shape", {side.shape for side in sides})
    element = parse_element(dtype) if dtype else _the_one("--dtype", {side.element for side in sides})
    for side in sides:
        check_fit(side.layout, sizes)
    return pair_case(sides[0].layout, sides[1].layout, sizes, element, target)


def _the_one(option: str, pasted: set[T | None]) -> T:
    found = [each for each in pasted if each is not None]
    if len(found) != 1:
        reason = "the types of --src and --dst differ" if found else "neither layout has a type around it that says"
        raise BadInput(f"{option} is needed, since {reason}")
    return found[0]
