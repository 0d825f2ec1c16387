"""Makes torch report a GPU that it does not have, and keep that GPU's tensors on the CPU."""
