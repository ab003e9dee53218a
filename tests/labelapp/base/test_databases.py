"""What the app relies on from either database."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, close_old_connections, connection, transaction

from labelapp.core.projects.models import Project


def test_writers_wait_for_a_transaction_and_readers_do_not(site):
    impatient = {"sqlite": "PRAGMA busy_timeout=50", "postgresql": "SET lock_timeout=50"}

    def meanwhile():
        try:
            for write in (transaction.atomic(list), lambda: Project.objects.update(name="Late")):
                with connection.cursor() as cursor:
                    cursor.execute(impatient[connection.vendor])
                with pytest.raises(OperationalError, match="lock"):
                    write()
            return Project.objects.get().name
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as thread, transaction.atomic():
        assert thread.submit(meanwhile).result() == "Pets"


@pytest.mark.skipif(connection.vendor != "postgresql", reason="for the run on PostgreSQL")
def test_a_connection_that_the_server_dropped_is_replaced(site):
    other = connection.copy()
    with other.cursor() as cursor:
        process = connection.connection.info.backend_pid
        cursor.execute("SELECT pg_terminate_backend(%s, 60000)", [process])
    other.close()
    close_old_connections()  # as at the start of a request
    assert Project.objects.count() == 1
