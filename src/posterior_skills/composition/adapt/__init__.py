"""Selecting, renaming and transforming the axes of one posterior."""
