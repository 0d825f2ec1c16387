"""Defaults for options, from `[tool.layoutfuzz]` in the nearest pyproject.toml.

A key is an option's long name. It applies to every command that has the option, or to one command if it stands in
that command's own table, such as `[tool.layoutfuzz.run]`.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from layoutfuzz.cli.options import duration
from layoutfuzz.errors import BadInput, Invalid, unknown

FILE, TABLE = "pyproject.toml", "tool.layoutfuzz"
MAX_FILE_BYTES = 256 << 10
MAX_DOTS = 500  # in a line; tomllib's time and memory grow with the square of a dotted key's length
Defaults = dict[str, Any]  # by command and then by parameter, as click's `default_map`
_Settings = dict[str, tuple[str, object]]  # by option: where in the file it is set, and to what
_KINDS: dict[type, str] = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}
# Parameters on one side do not go with those on the other. A budget would make `coverage PATH` fuzz as well.
_CLASHES = (
    (("near",), ("ops", "sanitizer")),
    (("guided", "focus", "diff"), ("cases", "ray")),
    (("paths",), ("seconds", "cases")),
    (("seconds",), ("cases",)),
)
_OVERRIDES = ((("sanitizer",), ("ops",)),)  # here only the second side gives way


def was_typed(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def without_clashes(arguments: dict[str, Any]) -> dict[str, Any]:
    """A default from the file gives way to what was typed, since the command line has no way to unset it."""
    context, kept = click.get_current_context(), dict(arguments)
    for typed, others in (*_CLASHES, *(sides[::-1] for sides in _CLASHES), *_OVERRIDES):
        if any(context.params.get(name) and was_typed(name) for name in typed):
            for name in (
                name
                for name in others
                if name in kept and context.get_parameter_source(name) is ParameterSource.DEFAULT_MAP
            ):
                kept[name] = type(kept[name])() if isinstance(kept[name], bool | tuple) else None
    return kept


def nearest_file() -> Path | None:
    try:
        here = Path.cwd()
    except OSError:
        return None
    return next((folder / FILE for folder in (here, *here.parents) if os.path.isfile(folder / FILE)), None)


def read_defaults(path: Path, group: click.Group) -> Defaults:
    try:
        return _defaults(group, read_table(path), TABLE, {}, path.parent)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def read_table(path: Path) -> dict[str, Any]:
    import tomllib  # here, so that `--help` does not wait for it

    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadInput(error.strerror) from None
    if len(raw) > MAX_FILE_BYTES:
        raise BadInput(f"the file is larger than the limit of {MAX_FILE_BYTES} bytes; --no-config leaves it unread")
    if any(line.count(b".") > MAX_DOTS for line in raw.splitlines()):
        raise BadInput(f"a line has more than the limit of {MAX_DOTS} dots; --no-config leaves the file unread")
    try:
        tools = tomllib.loads(raw.decode("utf-8-sig")).get("tool")
    except UnicodeDecodeError:
        raise BadInput("the file is not UTF-8, as TOML must be; save it as UTF-8") from None
    except RecursionError:
        raise BadInput("the TOML is nested too deeply") from None
    except ValueError as error:
        raise BadInput(f"the file is not valid TOML: {error}") from None
    table = tools.get("layoutfuzz", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise Invalid("must be a table", TABLE)
    return table


def _options(command: click.Command) -> dict[str, click.Option]:
    options = (each for each in command.params if isinstance(each, click.Option) and each.expose_value)
    return {flag[2:]: option for option in options for flag in option.opts if flag.startswith("--")}


def _flags(command: click.Command) -> set[str]:
    return set(_options(command)).union(*map(_flags, _subcommands(command).values()))


def _subcommands(command: click.Command) -> Mapping[str, click.Command]:
    return command.commands if isinstance(command, click.Group) else {}


def _defaults(command: click.Command, table: dict[str, Any], where: str, outer: _Settings, folder: Path) -> Defaults:
    """`table` is the command's own, and `outer` holds what the tables around it have set."""
    subcommands = _subcommands(command)
    sections = {key: value for key, value in table.items() if isinstance(value, dict) and subcommands}
    if strange := sections.keys() - subcommands.keys():
        raise unknown(f"command under {where},", min(strange)[:60], subcommands)
    # The options before the command's name are settled by the time that the file is read.
    flags = set().union(*map(_flags, subcommands.values())) if subcommands else _flags(command)
    settings = dict(outer)
    for key in (key for key in table if key not in sections):
        flag = key.replace("_", "-")
        if flag not in flags:
            raise unknown(f"key in {where},", key[:60], sorted(flags) or ["none"])
        if flag != key and flag in table:
            raise Invalid(f"has both {key} and {flag}; keep one", where)
        settings[flag] = f"{where}.{key}", table[key]
    defaults: Defaults = {}
    for flag, option in _options(command).items():
        if flag in settings:
            place, value = settings[flag]
            try:
                defaults[str(option.name)] = _value(option, value, folder)
            except Invalid as error:
                raise error.inside(place) from None
    for name, subcommand in subcommands.items():
        if own := _defaults(subcommand, sections.get(name, {}), f"{where}.{name}", settings, folder):
            defaults[name] = own
    return defaults


def _value(option: click.Option, value: object, folder: Path) -> object:
    if option.multiple or option.nargs > 1:
        return [_single(option, item, folder) for item in (value if isinstance(value, list) else [value])]
    # What the command line takes with commas may be written as a list.
    if isinstance(value, list) and "," in (option.metavar or "") and all(isinstance(item, str) for item in value):
        value = ",".join(value)
    return _single(option, value, folder)


def _kind(option: click.Option) -> type:
    types = click.types
    kinds = {types.BoolParamType: bool, types.IntParamType: int, types.FloatParamType: float}
    return next((kind for base, kind in kinds.items() if isinstance(option.type, base)), str)


def _single(option: click.Option, value: object, folder: Path) -> object:
    kind = _kind(option)
    if option.callback is duration and type(value) in (int, float):
        value = str(value)  # seconds, as on the command line
    if type(value) is not kind and (kind, type(value)) != (float, int):
        raise Invalid(f"must be {_KINDS[kind]}")
    if isinstance(value, str):
        if "\0" in value:
            raise Invalid("may not hold a zero byte")
        # A path means the same from every folder of the project.
        path = os.path.join(folder, os.path.expanduser(value))
        if isinstance(option.type, click.Path) or ("DIR" in (option.metavar or "") and os.path.isdir(path)):
            return path
    try:
        option.type.convert(value, option, None)
    except click.BadParameter as error:
        raise Invalid(f"is wrong: {error.message}") from None
    return value
