"""The state of a run while it goes: a live panel on a terminal, and plain lines anywhere else."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from layoutfuzz.campaign.fuzzing import Campaign
from layoutfuzz.outcome import Verdict
from layoutfuzz.report.summary import shown_path
from layoutfuzz.report.terminal import Terminal, verdict_table

REFRESH_SECONDS = 0.25
PLAIN_SECONDS = 10.0


def _status(campaign: Campaign) -> str:
    budget, tally, causes = campaign.budget, campaign.tally, campaign.causes
    seconds = f"{campaign.seconds:.0f}" + (f"/{budget.seconds:g}" if budget.seconds else "")
    cases = f"{tally.total}" + (f"/{budget.own_cases}" if budget.own_cases else "")
    findings = causes.findings
    known = sum(cause.known for cause in findings)
    parts = [f"{seconds} s", f"{cases} cases ({tally.total / max(campaign.seconds, 0.1):.1f}/s)"]
    parts += [
        f"{tally.counts[Verdict.FAILED]} failed",
        f"findings: {sum(cause.is_open for cause in findings)} new, {known} known",
    ]
    parts += [f"last new one {time.monotonic() - causes.last_new:.0f} s ago"] if causes.last_new else []
    return ", ".join(parts + [f"shrinking {campaign.shrinking}"] * bool(campaign.shrinking))


def _panel(campaign: Campaign) -> RenderableType:
    budget, tally = campaign.budget, campaign.tally
    done = max(campaign.seconds / (budget.seconds or float("inf")), tally.total / (budget.own_cases or float("inf")))
    rows = {name: {str(each): counts[each] for each in Verdict} for name, counts in sorted(tally.by_operation.items())}
    return Group(
        ProgressBar(total=1, completed=done, width=60), Text(), Text(_status(campaign), "bold"), verdict_table(rows)
    )


@contextmanager
def watching(terminal: Terminal, campaign: Campaign) -> Iterator[Callable[[], None]]:
    """Yields what the campaign should call as it goes."""
    is_live = terminal.console.is_interactive
    announced: set[str] = set()
    last = time.monotonic()
    live = Live(console=terminal.console, auto_refresh=False, transient=True)

    def tick() -> None:
        nonlocal last
        for cause in campaign.causes.findings:
            if cause.example and not cause.pending and cause.is_open and cause.saved.entry.id not in announced:
                announced.add(cause.saved.entry.id)
                said = f"{cause.signature.kind} in {cause.example.op}"
                terminal.say(f"{campaign.seconds:.0f} s, found {said}: {shown_path(cause.saved.path)}", "red")
        if time.monotonic() - last >= (REFRESH_SECONDS if is_live else PLAIN_SECONDS):
            last = time.monotonic()
            if is_live:
                live.update(_panel(campaign), refresh=True)
            else:
                terminal.say(_status(campaign))

    if is_live:
        live.start()
    try:
        yield tick
    finally:
        live.stop()
