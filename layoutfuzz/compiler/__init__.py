"""The compiler under test: its builds, its worker processes, and what its failures mean."""
