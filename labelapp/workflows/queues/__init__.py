"""Starts a queue, scores it again, and changes its settings."""
