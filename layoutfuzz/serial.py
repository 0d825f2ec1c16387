"""Frozen dataclasses to and from JSON, with errors that name the place."""

import json
import re
from dataclasses import MISSING, fields, is_dataclass
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from layoutfuzz.errors import Invalid

MAX_DEPTH = 40
T = TypeVar("T")


class Tagged:
    """A family of dataclasses that JSON tells apart by a "type" key: `class Blocked(Layout, tag="blocked")`."""

    tag: ClassVar[str]
    _tagged: ClassVar[dict[str, type["Tagged"]]] = {}

    def __init_subclass__(cls, tag: str | None = None) -> None:
        if tag is not None:
            cls.tag = tag
            Tagged._tagged[tag] = cls

    @classmethod
    def members(cls) -> dict[str, type["Tagged"]]:
        return {tag: member for tag, member in Tagged._tagged.items() if issubclass(member, cls)}


@cache
def field_types(cls: type) -> dict[str, Any]:
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in fields(cls)}


def to_json(value: Any) -> Any:
    """Fields that have their default value are left out."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, tuple):
        return [to_json(item) for item in value]
    if not is_dataclass(value):
        return value
    data = {"type": value.tag} if isinstance(value, Tagged) else {}
    for field in fields(value):
        if (item := getattr(value, field.name)) != field.default:
            data[field.name] = to_json(item)
    return data


def from_json(cls: type[T], data: Any, path: str = "") -> T:
    return cast(T, _decode_at(path, cls, data, 0))


def dumps(data: Any, indent: str = "") -> str:
    """JSON with each value that fits on one line kept there, so that a layout reads as one."""
    flat = json.dumps(data)
    if len(indent) + len(flat) <= 100 or not isinstance(data, dict | list):
        return flat
    inner = indent + "  "
    if isinstance(data, dict):
        items = [f"{inner}{json.dumps(key)}: {dumps(value, inner)}" for key, value in data.items()]
        return "{\n" + ",\n".join(items) + f"\n{indent}}}"
    return "[\n" + ",\n".join(inner + dumps(value, inner) for value in data) + f"\n{indent}]"


def _decode_at(path: str, hint: Any, data: Any, depth: int) -> Any:
    try:
        return _decode(hint, data, depth + 1)
    except Invalid as error:
        raise error.inside(path) from None


def _mismatch(data: Any, wanted: str) -> Invalid:
    shown = "an object" if isinstance(data, dict) else "a list" if isinstance(data, list) else json.dumps(data)[:60]
    return Invalid(f"is {shown}; it must be {wanted}")


def _decode(hint: Any, data: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise Invalid(f"is nested more than {MAX_DEPTH} deep")
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        (present,) = (option for option in arguments if option is not NoneType)
        return None if data is None else _decode(present, data, depth)
    if origin is Annotated:
        if not isinstance(data, str) or not re.fullmatch(arguments[1], data):
            raise _mismatch(data, f"text that matches {arguments[1]}")
        return data
    if origin is tuple:
        if not isinstance(data, list):
            raise _mismatch(data, "a list")
        return tuple(_decode_at(f"[{index}]", arguments[0], item, depth) for index, item in enumerate(data))
    if issubclass(hint, Enum):
        choices = {member.value: member for member in hint}
        if not isinstance(data, str) or data not in choices:
            raise _mismatch(data, f"one of {', '.join(choices)}")
        return choices[data]
    if hint in (int, bool, str):
        if type(data) is not hint:
            raise _mismatch(data, {int: "a whole number", bool: "true or false", str: "text"}[hint])
        if isinstance(data, str) and re.search("[\ud800-\udfff]", data):
            raise _mismatch(data, "text of whole characters")
        return data
    return _decode_object(hint, data, depth)


def _decode_object(cls: Any, data: Any, depth: int) -> Any:
    if not isinstance(data, dict):
        raise _mismatch(data, "an object")
    if issubclass(cls, Tagged):
        data, members = dict(data), cls.members()
        tag = data.pop("type", None)
        if not isinstance(tag, str) or tag not in members:
            raise _mismatch(tag, f"one of {', '.join(members)}").inside("type")
        cls = members[tag]
    hints = field_types(cls)
    for key in data:
        if key not in hints:
            raise Invalid(f"has the unknown key {json.dumps(key)[:60]}; its keys are {', '.join(hints)}")
    for field in fields(cls):
        if field.default is MISSING and field.name not in data:
            raise Invalid("is missing", field.name)
    return cls(**{key: _decode_at(key, hints[key], value, depth) for key, value in data.items()})
