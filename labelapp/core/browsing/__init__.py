"""Filters, counts and sorts a pool's entries: the image browser without its page."""
