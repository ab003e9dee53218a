"""Searching a pool: how its time grows, and what the index misses."""
