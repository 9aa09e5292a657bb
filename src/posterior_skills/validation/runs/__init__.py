"""Checking a run of any skill from its receipt: its hashes, its documents, and a replay."""
