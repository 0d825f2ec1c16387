"""Engines take a binary and its inputs, and give back outputs or a fault."""
