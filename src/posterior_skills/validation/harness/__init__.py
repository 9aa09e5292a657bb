"""Checking the folder that a benchmark harness leaves of a recovery attempt."""
