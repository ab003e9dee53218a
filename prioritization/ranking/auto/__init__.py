"""`auto`, the default method: a prior that needs no labels, and a guarded correction to it."""
