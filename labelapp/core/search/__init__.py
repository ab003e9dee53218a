"""Searches a pool by likeness or by words. `features.search` computes what that needs."""
