"""Which lines of Triton's C++ a compile reaches, by breakpoints in an unchanged build."""
