"""Plumbing that knows none of the product's nouns: files, the database, locks and errors."""
