"""Pictures of layouts and findings."""

import click

commands = click.Group()
