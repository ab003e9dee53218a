import runpy
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured

from labelapp.settings import backends, celery


def test_a_database_url_must_be_postgresql_and_needs_its_extra(monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", "mysql://127.0.0.1/labels")
    with pytest.raises(ImproperlyConfigured, match="must begin with postgresql://"):
        backends.database(tmp_path)
    monkeypatch.setenv("DATABASE_URL", "postgresql://ann:p%40ss@127.0.0.1/labels?sslmode=require")
    chosen = backends.database(tmp_path)
    assert (chosen["PASSWORD"], chosen["OPTIONS"]["sslmode"]) == ("p@ss", "require")
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(ImproperlyConfigured, match="DATABASE_URL needs the postgres extra"):
        backends.database(tmp_path)


def test_a_broker_url_must_be_redis_or_rabbitmq_and_redis_needs_its_extra(monkeypatch):
    def settings_for(url):
        monkeypatch.setenv("CELERY_BROKER_URL", url)
        return runpy.run_path(celery.__file__)

    monkeypatch.setitem(sys.modules, "redis", None)
    assert settings_for("amqp://127.0.0.1")["CELERY_WORKER_ENABLE_REMOTE_CONTROL"]
    with pytest.raises(ImproperlyConfigured, match="must begin with redis://"):
        settings_for("sqs://127.0.0.1")
    with pytest.raises(ImproperlyConfigured, match="CELERY_BROKER_URL needs the redis extra"):
        settings_for("redis://127.0.0.1/0")


def test_a_bucket_needs_its_extra(monkeypatch):
    monkeypatch.setenv("LABELAPP_S3_BUCKET", "labels")
    monkeypatch.setitem(sys.modules, "boto3", None)
    with pytest.raises(ImproperlyConfigured, match="LABELAPP_S3_BUCKET needs the s3 extra"):
        backends.storage()


def test_an_sqlite_that_is_too_old_for_the_desk_is_refused_at_the_start(monkeypatch, tmp_path):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(ImproperlyConfigured, match=r"needs 3\.35 or later"):
        backends.database(tmp_path)
