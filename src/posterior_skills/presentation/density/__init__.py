"""What is computed from a posterior: its moments, best point, and densities of one and two parameters."""
