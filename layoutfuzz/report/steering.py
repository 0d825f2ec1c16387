"""What `--guided`, `--focus` and `--diff` add to the end of a run."""

from layoutfuzz.coverage.table import as_ranges
from layoutfuzz.report.summary import Summary
from layoutfuzz.report.terminal import Terminal
from layoutfuzz.text import counted


def show_steering(terminal: Terminal, summary: Summary) -> None:
    if "guidance" in summary:
        _show_guidance(terminal, summary["guidance"])
    if "focus" in summary:
        _show_focus(terminal, summary["focus"])


def _show_guidance(terminal: Terminal, guidance: Summary) -> None:
    lines = f"{guidance['lines_reached']} of {guidance['lines']} lines and " if guidance["lines"] else ""
    terminal.say(
        f"Reached {lines}{counted(guidance['shapes'], 'shape')} of code; "
        f"kept {counted(guidance['kept'], 'case')}, and tried {counted(guidance['variations'], 'variation')}."
    )


def _show_focus(terminal: Terminal, focus: Summary) -> None:
    files = focus["files"]
    reached, missed = (sum(len(file[key]) for file in files) for key in ("cases_by_line", "never_reached"))
    lines, cases = counted(reached + missed, "line"), counted(focus["cases"], "case")
    terminal.say(f"In focus: {reached} of {lines} with code reached, by {cases}.", "bold")
    for title, key, style in (("never reached", "never_reached", "yellow"), ("no code", "without_code", "dim")):
        for file in (each for each in files if each[key]):
            terminal.say(f"  {title:<15}{file['path']}:{as_ranges(file[key])}", style)
