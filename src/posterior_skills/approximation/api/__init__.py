"""The Python functions, and the files that they read."""
