"""JUnit XML: a test for each operation and finding of a run, or for each entry of a replay."""

from xml.etree import ElementTree

from layoutfuzz.report.summary import Summary, refusals
from layoutfuzz.text import one_line, printable


def junit_text(summary: Summary) -> str:
    suite = ElementTree.Element("testsuite", name=f"layoutfuzz {summary['target']}", time=str(summary["seconds"]))

    def add(group: str, name: str, result: str | None = None, message: str = "") -> None:
        test = ElementTree.SubElement(suite, "testcase", classname=f"layoutfuzz.{group}", name=one_line(name))
        if result:
            text = printable(message)
            ElementTree.SubElement(test, result, message=text.partition("\n")[0]).text = text

    if "entries" in summary:
        for entry in summary["entries"]:
            result = "failure" if entry["alarm"] else None if entry["outcome"] in ("passing", "fixed") else "skipped"
            add(entry["target"], entry["path"], result, f"{entry['outcome']}: {entry['detail']}")
    else:
        for name, counts in summary["by_operation"].items():
            checked = counts["passed"] or counts["compiled"]
            add(summary["target"], name, None if checked else "skipped", "no case passed")
        for finding in summary["findings"]:
            message = f"{'known: ' * finding['known']}{finding['detail']}\n{finding['case']}\n{finding['path']}"
            name = f"{finding['kind']} in {finding['op']} ({finding['id']})"
            add(summary["target"], name, "skipped" if finding["known"] else "failure", message)
    if refused := refusals(summary):
        add(summary["target"], "what the baseline passes is not refused", "failure", "\n".join(refused))
    for problem in summary["damaged"]:
        add("corpus", problem.partition(": ")[0], "error", problem)
    if summary["error"]:
        add("run", "the tool did its job", "error", summary["error"])
    totals = {"tests": ".", "failures": "failure", "errors": "error", "skipped": "skipped"}
    suite.attrib |= {key: str(len(suite.findall(f"testcase/{tag}"))) for key, tag in totals.items()}
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode", xml_declaration=True) + "\n"
