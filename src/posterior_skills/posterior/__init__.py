"""A posterior in memory: its axes, draws or moments, verdict and provenance. Nothing here reads a file."""
