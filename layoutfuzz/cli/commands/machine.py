"""What this machine can run."""

import click

commands = click.Group()
