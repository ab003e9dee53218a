import pytest
from django.db import connection


@pytest.mark.skipif(connection.vendor != "sqlite", reason="a setting of SQLite")
def test_a_new_connection_puts_each_commit_on_disk(db):
    fresh = connection.copy()
    with fresh.cursor() as cursor:
        synchronous = cursor.execute("PRAGMA synchronous").fetchone()
    fresh.close()
    assert synchronous == (2,)  # FULL
