"""Programs that compute their own indices, bounds and masks: all of plain Triton's, and a share of Gluon's."""
