"""Plants faults in what Triton emits, and counts those that the checks catch."""
