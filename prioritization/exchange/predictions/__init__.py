"""A table of predictions, which stands in for a model that cannot be handed over."""
