"""The guided start: from a model and a folder to the first label, on one page."""
