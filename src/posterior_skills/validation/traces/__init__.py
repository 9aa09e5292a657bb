"""Checking that a training trace, from any program, agrees with itself."""
