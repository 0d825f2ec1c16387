"""A CPU interpreter of the compiler's real output. It knows nothing of layouts or cases."""
