"""Novelty and drift: the reference of ordinary records, and the sequential test against it."""
