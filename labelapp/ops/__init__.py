"""Running an install: serving, monitoring, backups, deleting and the commands."""
