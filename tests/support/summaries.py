"""The JSON of a run, with chosen text in every place that holds what a compiler or a file said."""


def run_summary(text="detail", path="corpus/e1", **changes):
    finding = {"id": "e1", "kind": "crash", "op": "reduce", "target": "sm90", "known": False, "cases": 2}
    return {
        "format": 1,
        "triton": "3.9.0",
        "target": "sm90",
        "engines": ["emulator"],
        "seed": 0,
        "seconds": 1.5,
        "counts": {"passed": 3, "failed": 2},
        "by_operation": {},
        "findings": [finding | {"path": path, "case": text, "detail": text}],
        "messages": {text: 1},
        "tried": {"convert": {"blocked -> linear": 4321}},
        "damaged": [],
        "error": None,
    } | changes
