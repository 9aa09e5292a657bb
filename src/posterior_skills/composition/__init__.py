"""Adapting a posterior to another schema, and joining independent ones."""
