"""Finding what a path holds, checking each subject in it, and applying the quality gates."""
