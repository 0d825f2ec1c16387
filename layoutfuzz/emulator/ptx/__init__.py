"""The PTX decoder. Semantics follow NVIDIA's PTX ISA manual, and tests hold them to results recorded on a GPU."""
