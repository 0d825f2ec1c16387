"""Checking cases, and what is done with the failures: grouping, shrinking, scheduling, replaying."""
