"""A stream as an immutable value: how it starts, how it changes, and its stored form."""
