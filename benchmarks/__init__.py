"""What `make bench` measures. docs/evaluation.md has the results."""
