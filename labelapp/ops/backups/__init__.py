"""Backups, and keeping stored files and rows in agreement."""
