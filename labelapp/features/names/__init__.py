"""Renaming projects, models, pools and queues."""
