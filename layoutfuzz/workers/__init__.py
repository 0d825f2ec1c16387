"""The processes and Ray actors that run checks."""
