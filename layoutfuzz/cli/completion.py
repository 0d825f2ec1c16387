"""`layoutfuzz completion`, and what it suggests. An option completes by its name, in whichever command it stands."""

from collections.abc import Callable, Iterable

import click
from click.shell_completion import CompletionItem, get_completion_class

from layoutfuzz.cli.status import ExitStatus

SHELLS = ("bash", "zsh", "fish")
Suggest = Callable[[str], Iterable[str]]


@click.command()
@click.argument("shell", type=click.Choice(SHELLS, case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> ExitStatus:
    """Print the script that makes a shell complete commands, targets and operations.

    \b
    bash, in ~/.bashrc:   eval "$(layoutfuzz completion bash)"
    zsh, after compinit:  eval "$(layoutfuzz completion zsh)"
    fish:                 layoutfuzz completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "layoutfuzz", "_LAYOUTFUZZ_COMPLETE").source())
    return ExitStatus.OK


# Each imports what it needs only when asked, since every command starts by importing this module.


def _targets(typed: str) -> list[str]:
    from layoutfuzz.targets import TARGETS

    *earlier, last = typed.split(",")  # `coverage` takes several
    names = [*TARGETS, *(alias for target in TARGETS.values() for alias in target.aliases if last)]
    return [",".join([*earlier, name]) for name in names if name not in earlier]


def _operations(typed: str) -> list[str]:
    from layoutfuzz import ops
    from layoutfuzz.program.step import Step

    *earlier, _ = typed.split(",")
    names = {kind.operation for kind in vars(ops).values() if isinstance(kind, type) and issubclass(kind, Step)}
    return [",".join([*earlier, name]) for name in sorted(names.difference(earlier))]


def _elements(_: str) -> list[str]:
    from layoutfuzz.elements import Element

    return list(Element)


def _releases(_: str) -> tuple[str, ...]:
    from layoutfuzz.compiler.builds import RELEASES

    return RELEASES


class _Suggested(click.types.StringParamType):
    def __init__(self, suggest: Suggest, *, or_folder: bool = False) -> None:
        self._suggest = suggest
        self._or_folder = or_folder

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        typed = incomplete.lower()
        found = [CompletionItem(str(name)) for name in self._suggest(typed) if name.startswith(typed)]
        return [CompletionItem(incomplete, type="dir")] if self._or_folder and not found else found


_TYPES = {
    "--target": _Suggested(_targets),
    "--ops": _Suggested(_operations),
    "--dtype": _Suggested(_elements),
    "--triton": _Suggested(_releases, or_folder=True),
    "--baseline": _Suggested(_releases, or_folder=True),
}


def add_suggestions(group: click.Group) -> None:
    for command in group.commands.values():
        for option in command.params:
            if option.type is click.STRING:
                option.type = next((_TYPES[flag] for flag in option.opts if flag in _TYPES), option.type)
