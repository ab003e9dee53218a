"""Folders and buckets that are not the app's own. Nothing here writes or deletes."""
