"""Reads back the JSON of a run or a replay. Only what the reports use is checked; other keys may come and go."""

import json
from pathlib import Path

from layoutfuzz.errors import BadInput, Invalid
from layoutfuzz.report.summary import FORMAT, Summary

MAX_FILE_BYTES = 16 << 20
# A list stands for any number of its item, the key `str` for any key, and a final "?" for a key that may be absent.
_COUNTS = {str: int}
_FINDING = dict.fromkeys(("kind", "op", "target", "path", "case", "detail"), str) | {"known": bool, "cases": int}
_ENTRY = dict.fromkeys(("path", "target", "outcome", "detail"), str) | {"alarm": bool}
_BASELINE = {
    "triton": str,
    "old": [{"kind": str, "op": str, "cases": int}],
    "newly_rejected": [{"message": str}],
    "lost_features": [str],
    "newly_lacking?": [str],
}
_SUMMARY = {
    "triton?": str,
    "target": str,
    "engines": [str],
    "seed?": int,
    "seconds": float,
    "counts": _COUNTS,
    "findings": [_FINDING],
    "messages?": _COUNTS,
    "tried?": {str: _COUNTS},
    "entries?": [_ENTRY],
    "baseline?": _BASELINE,
    "interrupted?": bool,
    "damaged?": [str],
    "error?": str,
}
_NAMES = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}


def read_summary(path: Path) -> Summary:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
        if len(raw) > MAX_FILE_BYTES:
            raise Invalid(f"the file is larger than the limit of {MAX_FILE_BYTES} bytes")
        summary = json.loads(raw)
        if not isinstance(summary, dict) or "counts" not in summary or summary.get("format") != FORMAT:
            raise Invalid(f"the file is not what --json writes for a run or a replay, in format {FORMAT}")
        _check(summary, _SUMMARY, "")
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except Invalid as error:
        raise BadInput(f"{path}: {error}") from None
    except RecursionError:
        raise BadInput(f"{path}: the JSON is nested too deeply") from None
    except ValueError as error:
        raise BadInput(f"{path}: the file is not valid JSON: {error}") from None
    return summary


def _check(value: object, form: object, path: str) -> None:
    wanted = form if isinstance(form, type) else type(form)
    if type(value) is not wanted and (wanted, type(value)) != (float, int):
        raise Invalid(f"must be {_NAMES[wanted]}", path.lstrip("."))
    if isinstance(value, list) and isinstance(form, list):
        for index, item in enumerate(value):
            _check(item, form[0], f"{path}[{index}]")
    if isinstance(value, dict) and isinstance(form, dict):
        for key, inner in form.items():
            for name in value if key is str else [key.removesuffix("?")]:
                if key is str or name == key or value.get(name) is not None:
                    _check(value.get(name), inner, f"{path}.{name}")
