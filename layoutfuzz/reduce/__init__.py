"""Makes a failing case small and plain. `reducer` drives; the other modules offer it candidates."""
