"""Labelled entries beside their predictions: galleries, tags and groups of bugs."""
