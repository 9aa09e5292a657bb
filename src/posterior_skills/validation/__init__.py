"""Deciding whether a run did what it claims, by calling its operation's own code."""
