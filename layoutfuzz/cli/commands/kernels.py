"""Running a user's own kernels."""

import click

commands = click.Group()
