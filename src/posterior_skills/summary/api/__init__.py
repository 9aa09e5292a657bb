"""The Python functions and `ResultsSummary`, and the reading and writing that the command shares."""
