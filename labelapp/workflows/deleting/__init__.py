"""Deleting a project, a queue, a model, a pool or a suite, with its jobs and files."""
