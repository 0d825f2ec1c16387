"""What every step has in common: types, data, the reference's values and the kernel writer."""
