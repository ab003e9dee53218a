"""Runs the web server, the workers and beat."""
