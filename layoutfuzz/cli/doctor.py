"""`layoutfuzz doctor`."""

from itertools import chain

import click

from layoutfuzz.cli import defaults
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.text import one_line


@click.command()
def doctor() -> ExitStatus:
    """Say what this machine can run, and what to install for the rest."""
    from layoutfuzz.campaign.machine import NOTE, OK, PROBLEM, Check, examine_machine

    colours, problems = {OK: "green", NOTE: "yellow", PROBLEM: "red"}, 0
    for check in chain(examine_machine(), [Check(OK, "defaults", _defaults_in_use())]):
        problems += check.state == PROBLEM
        click.echo(
            f"{click.style(check.state.ljust(9), colours[check.state])}{check.subject:<10}{one_line(check.fact)}"
        )
        if check.advice:
            click.echo(f"{'':<19}{one_line(check.advice)}")
    click.echo("This machine cannot fuzz yet." if problems else "This machine can fuzz: layoutfuzz run --target sm90")
    return ExitStatus.first_of(error=problems)


def _defaults_in_use() -> str:
    if not click.get_current_context().find_root().default_map or not (path := defaults.nearest_file()):
        return f"none from [{defaults.TABLE}]"
    return f"{', '.join(defaults.read_table(path))} from {path}"
