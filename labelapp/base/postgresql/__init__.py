"""Django's PostgreSQL backend, with the promises that the app relies on from SQLite."""
