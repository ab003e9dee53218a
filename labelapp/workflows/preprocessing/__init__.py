"""Checks a model's preprocessing on a pool."""
