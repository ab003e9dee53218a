"""What the app relies on from either database."""

import pytest
from django.db import close_old_connections, connection

from labelapp.core.projects.models import Project


@pytest.mark.skipif(connection.vendor != "postgresql", reason="for the run on PostgreSQL")
def test_a_connection_that_the_server_dropped_is_replaced(site):
    other = connection.copy()
    with other.cursor() as cursor:
        process = connection.connection.info.backend_pid
        cursor.execute("SELECT pg_terminate_backend(%s, 60000)", [process])
    other.close()
    close_old_connections()  # as at the start of a request
    assert Project.objects.count() == 1
