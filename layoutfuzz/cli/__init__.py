"""One module for each command: it parses, calls and prints.

A command imports its work inside its function, so that `--help` loads neither NumPy nor Hypothesis nor Triton.
"""
