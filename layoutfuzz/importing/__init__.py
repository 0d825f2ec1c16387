"""Reads what users bring: layouts written as in Gluon or TTGIR, and whole TTGIR files. Nothing read is ever run."""
