"""Joining independent posteriors over different axes."""
