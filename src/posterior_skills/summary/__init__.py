"""Summaries of a posterior: moments, intervals, densities, evidence, tables and plots."""
