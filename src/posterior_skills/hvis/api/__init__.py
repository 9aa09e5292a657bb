"""The Python interface: streams in a state folder or in memory, mixtures, and maps."""
