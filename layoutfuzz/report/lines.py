"""The lines and functions that were reached: as JSON, as an LCOV file, and for the terminal."""

from collections.abc import Iterator, Sequence, Set

from layoutfuzz.campaign.measuring import Measured
from layoutfuzz.coverage.table import Table
from layoutfuzz.report.summary import FORMAT, Summary, of_run, of_steering
from layoutfuzz.report.terminal import Terminal
from layoutfuzz.text import counted
from layoutfuzz.version import __version__

_MAX_LISTED = 10


def of_measured(measured: Measured, damaged: Sequence[str]) -> Summary:
    summary: Summary = {"format": FORMAT, "layoutfuzz": __version__, "triton": measured.build}
    if (table := measured.table) and not measured.error:
        files = of_files(table, set().union(*measured.reached.values()))
        targets = {
            name: {"cases": measured.cases[name], **totals(of_files(table, own))}
            for name, own in measured.reached.items()
        }
        summary |= totals(files) | {"targets": targets, "files": files, "error": None} | of_steering(measured.steering)
    return summary | {"error": measured.error, "runs": list(map(of_run, measured.runs)), "damaged": list(damaged)}


def of_files(table: Table, reached: Set[int]) -> list[Summary]:
    """A function is reached if any of its lines is."""
    files = []
    for path, indices in table.by_file(range(len(table.lines))).items():
        functions: dict[str, Summary] = {}
        for index in indices:
            line = table.lines[index]
            own = functions.setdefault(line.function, {"name": line.function, "reached": [], "unreached": []})
            own["reached" if index in reached else "unreached"].append(line.number)
        files.append({"path": path, **_totals(list(functions.values())), "by_function": list(functions.values())})
    return files


def _totals(functions: Sequence[Summary]) -> Summary:
    return {
        "lines": sum(len(each["reached"]) + len(each["unreached"]) for each in functions),
        "lines_reached": sum(len(each["reached"]) for each in functions),
        "functions": len(functions),
        "functions_reached": sum(bool(each["reached"]) for each in functions),
    }


def totals(files: Sequence[Summary]) -> Summary:
    return _totals([function for file in files for function in file["by_function"]])


def lcov_text(files: Sequence[Summary]) -> str:
    """Every count is 0 or 1, since a breakpoint is lifted once it has been hit."""
    return "".join(f"{line}\n" for file in files for line in _lcov_record(file))


def _lcov_record(file: Summary) -> Iterator[str]:
    functions = file["by_function"]
    yield from ("TN:", f"SF:{file['path']}")
    yield from (f"FN:{min(each['reached'] + each['unreached'])},{each['name']}" for each in functions)
    yield from (f"FNDA:{int(bool(each['reached']))},{each['name']}" for each in functions)
    yield from (f"FNF:{file['functions']}", f"FNH:{file['functions_reached']}")
    counts = {
        number: int(key == "reached") for each in functions for key in ("reached", "unreached") for number in each[key]
    }
    yield from (f"DA:{number},{count}" for number, count in sorted(counts.items()))
    yield from (f"LF:{file['lines']}", f"LH:{file['lines_reached']}", "end_of_record")


def _row(counts: Summary, name: str) -> str:
    lines, functions = (f"{counts[f'{key}_reached']}/{counts[key]}" for key in ("lines", "functions"))
    return f"{lines:>11}{100 * counts['lines_reached'] // max(counts['lines'], 1):>4}%{functions:>11}  {name}"


def show_coverage(terminal: Terminal, summary: Summary) -> None:
    functions = [(each, file["path"]) for file in summary["files"] for each in file["by_function"] if each["unreached"]]
    functions.sort(key=lambda pair: -len(pair[0]["unreached"]))
    holes = {f"{each['name']}  {path}:{each['unreached'][0]}": len(each["unreached"]) for each, path in functions}
    terminal.say("")
    terminal.list_counts("Lines not reached, by function", holes, _MAX_LISTED)
    terminal.say(f"\n{'lines':>11}{'functions':>16}", "bold")
    for file in summary["files"]:
        terminal.say(_row(file, file["path"]))
    for name, counts in summary["targets"].items():
        terminal.say(_row(counts, f"{name}, {counted(counts['cases'], 'case')}"), "bold")
    if len(summary["targets"]) > 1:
        terminal.say(_row(summary, "together"), "bold")
