"""Measures the preprocessing check on every shared model, under every preset."""
