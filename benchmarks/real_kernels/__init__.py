"""Runs other people's kernels on the emulator, and counts what ran, what was unsupported and each alarm."""
