"""What the app relies on from either database."""

import pytest
from django.db import OperationalError, close_old_connections, connection

from labelapp.base import outages
from labelapp.core.projects.models import Project

pytestmark = pytest.mark.skipif(
    connection.vendor != "postgresql", reason="for the run on PostgreSQL"
)


def test_a_connection_that_the_server_dropped_is_replaced(site):
    other = connection.copy()
    with other.cursor() as cursor:
        process = connection.connection.info.backend_pid
        cursor.execute("SELECT pg_terminate_backend(%s, 60000)", [process])
    other.close()
    close_old_connections()  # as at the start of a request
    assert Project.objects.count() == 1


@pytest.mark.parametrize(("options", "timeout"), [("", "1min"), ("-c lock_timeout=7s", "7s")])
def test_a_direct_connection_has_its_timeouts_unless_the_url_says_otherwise(db, options, timeout):
    other = connection.copy()
    other.settings_dict["OPTIONS"]["options"] = options
    with other.cursor() as cursor:
        cursor.execute(
            "SELECT current_setting('lock_timeout'), current_setting('tcp_keepalives_idle')"
        )
        assert cursor.fetchone() == (timeout, "10")
    other.close()


@pytest.mark.parametrize(
    ("condition", "passes"),
    [("deadlock_detected", True), ("serialization_failure", True), ("out_of_memory", False)],
)
def test_a_clash_of_transactions_is_a_reason_to_try_again(db, condition, passes):
    with pytest.raises(OperationalError) as caught, connection.cursor() as cursor:
        cursor.execute(f"DO $$ BEGIN RAISE {condition}; END $$")
    assert outages.is_database_away(caught.value) == passes
