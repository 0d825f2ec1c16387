"""Checking a user's own layouts."""

import click

commands = click.Group()
