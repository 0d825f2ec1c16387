"""Keeps CI within its time: of a slow test's values it runs a few, and `make test-sweep` the rest."""

import pytest


def sampled(values, in_ci, name=str):
    return [pytest.param(value, id=name(value), marks=() if in_ci(value) else pytest.mark.sweep) for value in values]
