"""Hypothesis strategies for layouts and whole cases. Layouts are plain data, and have a `to_gluon()`."""

from layoutfuzz.strategies.public import cases, distributed_layouts, layout_pairs, shapes, shared_layouts

__all__ = ["cases", "distributed_layouts", "layout_pairs", "shapes", "shared_layouts"]
