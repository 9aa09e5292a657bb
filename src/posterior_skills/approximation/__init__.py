"""Posteriors learned from simulator pairs."""
