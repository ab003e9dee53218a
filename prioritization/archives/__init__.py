"""Reads archives, folders, text and tables, within limits."""
