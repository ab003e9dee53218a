"""The steps that score a pool and rank a queue."""
