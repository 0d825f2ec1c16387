"""Accepted findings and regression cases, shipped with the package."""
