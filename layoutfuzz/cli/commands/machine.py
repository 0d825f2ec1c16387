"""What this machine can run."""

import click

from layoutfuzz.cli.commands import call
from layoutfuzz.cli.completion import SHELLS, script
from layoutfuzz.cli.status import ExitStatus

commands = click.Group()


@commands.command()
def doctor() -> int:
    """Say what this machine can run, and what to install for the rest."""
    return call("doctor", "doctor", {}, needs_triton=False)


@commands.command()
@click.argument("shell", type=click.Choice(SHELLS, case_sensitive=False))
@click.pass_context
def completion(context: click.Context, shell: str) -> int:
    """Print the script that makes a shell complete commands, targets and operations.

    \b
    bash, in ~/.bashrc:   eval "$(layoutfuzz completion bash)"
    zsh, after compinit:  eval "$(layoutfuzz completion zsh)"
    fish:                 layoutfuzz completion fish | source
    """
    click.echo(script(context.find_root().command, shell))
    return ExitStatus.OK
