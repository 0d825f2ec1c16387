"""Findings and summaries for a person to read. Text from a compiler or a file is never taken for markup."""

import os
from collections import Counter

from rich.console import Console
from rich.table import Table
from rich.text import Text

from layoutfuzz.campaign.bisecting import Bisected
from layoutfuzz.campaign.replaying import Change
from layoutfuzz.campaign.result import Result
from layoutfuzz.case import Case
from layoutfuzz.check.setup import Setup
from layoutfuzz.outcome import Outcome, Verdict
from layoutfuzz.program.language import Language
from layoutfuzz.report.summary import Summary, of_cause, of_run, refusals, shown_path
from layoutfuzz.store.entry import Entry
from layoutfuzz.store.report import blame_of
from layoutfuzz.store.titles import describe, title_of
from layoutfuzz.text import counted, printable
from layoutfuzz.triage.cause import Cause
from layoutfuzz.triage.signatures import blamed_operation

_MAX_LISTED = 5
_ENGINES = {"gpu": "the GPU", "emulator": "the CPU emulator", "compile": "the compiler alone (nothing was run)"}
_VERDICT_STYLES = {Verdict.PASSED: "bold green", Verdict.FAILED: "bold red"}
_OUTCOME_STYLES = {"passing": "green", "fixed": "bold green", "still-failing": "yellow", "newly-failing": "bold red"}


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader that has gone, as under `head`, must cost neither the reports nor the exit status."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


class Terminal:
    def __init__(self) -> None:
        self.console = _Console(highlight=False)

    def say(self, text: str, style: str = "") -> None:
        # Long lines are left to the terminal, so that a path stays in one piece.
        self.console.print(Text(printable(text), style), soft_wrap=True)

    def finding(self, cause: Cause, setup: Setup) -> None:
        finding, entry = of_cause(cause, setup.target.name), cause.saved.entry
        notes = [f"{finding['cases']} cases"] * (finding["cases"] > 1) + ["not shrunk yet"] * (not finding["shrunk"])
        head = [finding["kind"], finding["op"], finding["target"], f"Triton {setup.build.name}"]
        self.say("  ".join([*head, f"({', '.join(finding['engines'])})", *notes]), "bold red")
        # An entry that an earlier run left open has a small case, which says more than this run's long one.
        seen = entry.reproduction or entry.finding
        self.say(f"  {describe(entry.case)}: {seen.detail if seen else finding['detail']}")
        if entry.case.language is Language.TRITON and finding["shrunk"]:
            for line in filter(None, entry.case.kernel(setup.features).body.splitlines()):
                self.say(f"    {line}", "cyan")
        self.blame(entry)
        self.say(f"  {finding['path']}/repro.py")

    def blame(self, entry: Entry) -> None:
        for line in filter(
            None, (blame_of(entry, briefly=True), entry.reproduction and entry.reproduction.interpreter)
        ):
            self.say(f"  {line}")

    def _findings(self, result: Result) -> None:
        """The new ones come last, next to the totals."""
        known, unconfirmed = Counter[str](), Counter[str]()
        for cause in (cause for cause in result.findings if not cause.is_open):
            (unconfirmed if cause.unconfirmable else known)[title_of(cause.saved.entry)] += cause.cases
        for heading, counts in (("Known bugs", known), ("Like known bugs, but unconfirmed", unconfirmed)):
            self.list_counts(f"{heading}, with their cases", dict(counts.most_common()), most=len(counts))
        for cause in reversed([cause for cause in result.findings if cause.is_open]):
            self.say("")
            self.finding(cause, result.setup)
        self.say("")

    def run_summary(self, result: Result) -> None:
        summary = of_run(result)
        self.say("")
        if summary["by_operation"]:
            self.console.print(verdict_table(summary["by_operation"]))
        self.list_counts("Not checked", summary["messages"])
        self.list_counts("Steps left out, because this Triton lacks the feature", summary["skipped_steps"])
        self.list_counts("The emulator's verdict and the GPU's", summary["engine_verdicts"], most=20)
        self.list_counts(result.mode.follow_ups_title, dict(result.tally.follow_ups.most_common()), most=20)
        if baseline := summary.get("baseline"):
            old = {f"{each['kind']} in {each['op']}": each["cases"] for each in baseline["old"]}
            self.list_counts(f"Old failures, which Triton {baseline['triton']} has too", old, most=20)
            refused = Counter(each["message"] for each in baseline["newly_rejected"])
            firsts = {each["message"]: each for each in reversed(baseline["newly_rejected"])}
            examples = {
                f"{text} (case {firsts[text]['index']}: {firsts[text]['case']})": n for text, n in refused.most_common()
            }
            self.list_counts(f"Refused here, but passed by Triton {baseline['triton']}", examples, most=20)
            for feature in baseline["lost_features"]:
                self.say(f"Refused here, so left out of every case, but Triton {baseline['triton']} has it: {feature}")
        self._findings(result)
        counts = ", ".join(f"{count} {verdict}" for verdict, count in summary["counts"].items() if count) or "none"
        cases = counted(sum(summary["counts"].values()), "case")
        self.say(f"{cases} in {summary['seconds']} s on {_engines(summary)}: {counts}.")
        new, known = len(result.new_findings), sum(cause.known for cause in result.findings)
        unconfirmed = len(result.findings) - new - known
        found = (
            f"{counted(new, 'finding')} not known, {f'{unconfirmed} unconfirmed, ' * bool(unconfirmed)}{known} known."
        )
        self.say(
            f"{found} Triton {summary['triton']}, {summary['target']}, seed {summary['seed']}.",
            "bold red" if new else "bold",
        )
        if refusals(summary):
            self.say("This build refuses what its baseline passes, which fails the run.", "bold red")
        if result.new_findings:
            self.say("An open finding fails every run that meets it, until `layoutfuzz accept PATH` marks it known.")

    def entry(self, entry: Summary) -> None:
        is_open = entry["alarm"] and entry["outcome"] == "still-failing"
        style = "bold red" if entry["alarm"] else _OUTCOME_STYLES.get(entry["outcome"], "dim")
        self.say(f"{entry['outcome']:<14}{entry['target']:<8}{entry['path']}{'  (open)' * is_open}", style)
        if entry["alarm"] or (entry["outcome"] == "not-checked" and entry["detail"]):
            self.say(f"  {entry['kind'] or entry['verdict']}: {entry['detail']}")

    def replay_summary(self, summary: Summary) -> None:
        outcomes = Counter(entry["outcome"] for entry in summary["entries"])
        counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
        if summary["triton"]:
            self.say(f"Replayed on {_engines(summary)} with Triton {summary['triton']}: {counts}.", "bold")

    def bisection(self, bisected: Bisected) -> None:
        first_bad, first_fixed = bisected.first_bad, bisected.first_fixed
        self.say(shown_path(bisected.saved.path), "bold")
        for result in bisected.results:
            outcome, checked = result.outcome, result.change is not Change.NOT_CHECKED
            label = outcome.failure.kind if outcome.failure else outcome.verdict if checked else result.change
            said = outcome.failure.symptom if outcome.failure else outcome.message
            build = result.setup.build.name if result.setup else ""
            self.say(f"  {build:<18}{result.target:<9}{label:<14}{said}".rstrip(), "red" if outcome.failure else "")
        self.say(f"  first bad: {first_bad or 'none of these'}; first fixed: {first_fixed or 'none of these'}")

    def checked(self, case: Case, outcome: Outcome, setup: Setup) -> None:
        failure = outcome.failure
        head = [
            failure.kind if failure else outcome.verdict,
            blamed_operation(case, failure.steps) if failure else case.operations[0],
            setup.target.name,
            f"Triton {setup.build.name}",
            f"({', '.join(failure.engines if failure else setup.engines)})",
            counted(case.num_warps, "warp"),
        ]
        self.say("  ".join(head), _VERDICT_STYLES.get(outcome.verdict, "yellow"))
        detail = failure.detail if failure else outcome.message
        self.say(f"  {describe(case)}{': ' * bool(detail)}{detail}")

    def list_counts(self, title: str, counts: dict[str, int], most: int = _MAX_LISTED) -> None:
        if counts:
            self.say(f"{title}:")
            for text, count in list(counts.items())[:most]:
                self.say(f"{count:>7}  {text}")
            if len(counts) > most:
                self.say(f"         and {len(counts) - most} more, which --json lists")


def _engines(summary: Summary) -> str:
    return " and ".join(_ENGINES[engine] for engine in summary["engines"])


def verdict_table(by_operation: dict[str, dict[str, int]]) -> Table:
    verdicts = list(next(iter(by_operation.values()), ()))
    shown = [
        verdict for verdict in verdicts if verdict != "compiled" or any(row[verdict] for row in by_operation.values())
    ]
    table = Table("cases with", box=None, pad_edge=False)
    for verdict in shown:
        table.add_column(verdict, justify="right")
    for name, counts in by_operation.items():
        table.add_row(
            name, *(Text(str(counts[each]), "red" if each == "failed" and counts[each] else "") for each in shown)
        )
    return table
