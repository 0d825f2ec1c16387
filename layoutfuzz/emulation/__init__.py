"""Users' own kernels on the emulator: the driver, launches, and the stand-in for a GPU in torch."""
