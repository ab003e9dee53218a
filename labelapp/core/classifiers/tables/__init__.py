"""A model that is a table of predictions: its stored rows, and the images that they belong to."""
