"""The command line, built from the declared operations."""
