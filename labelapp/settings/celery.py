"""Celery and its broker: a file in the data folder, unless the environment names a server.

With each broker, a worker takes a message only when it has a process free. Otherwise a step could
wait in a busy worker while another is idle. Each broker has its own way to say so.
"""

import environ
from django.core.exceptions import ImproperlyConfigured

from labelapp.settings.broker_tls import tls_options
from labelapp.settings.extras import require_extra
from labelapp.settings.folders import DATA_DIR

_url = environ.Env().str("CELERY_BROKER_URL", "")

BROKER_IS_EMBEDDED = not _url
BROKER_FILE = DATA_DIR / "broker.sqlite3"
CELERY_BROKER_URL = _url or f"sqlite:///{BROKER_FILE}"
CELERY_BROKER_USE_SSL = tls_options(_url, environ.Env().str("LABELAPP_BROKER_CA_FILE", ""))

if BROKER_IS_EMBEDDED:
    CELERY_BROKER_TRANSPORT = "labelapp.core.jobs.file_broker:Transport"
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0  # no limit here: the transport waits for a free process
elif _url.startswith(("redis://", "rediss://")):
    require_extra("CELERY_BROKER_URL", "redis", "redis")
    CELERY_WORKER_DISABLE_PREFETCH = True
    # The sweeper makes up for a lost message, so none is sent again or put back. Putting them
    # back ends a busy worker when Redis goes away.
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "max_retries": 0,
        "ack_emulation": False,
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
    }
elif _url.startswith(("amqp://", "amqps://")):
    CELERY_TASK_ACKS_LATE = True
    CELERY_WORKER_PREFETCH_MULTIPLIER = 1
    # RabbitMQ closes the channel of a step that outlasts its consumer_timeout. The step goes on.
    CELERY_BROKER_CHANNEL_ERROR_RETRY = True
    CELERY_BROKER_TRANSPORT_OPTIONS = {"max_retries": 0}
else:
    raise ImproperlyConfigured(
        "CELERY_BROKER_URL must begin with redis://, rediss://, amqp:// or amqps://. "
        "Leave it unset to pass messages through the data folder."
    )

CELERY_BROKER_CONNECTION_MAX_RETRIES = None  # workers wait for it however long it is away
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True

# For `celery inspect` and Flower. The embedded broker cannot broadcast, which both need.
CELERY_WORKER_ENABLE_REMOTE_CONTROL = not BROKER_IS_EMBEDDED
CELERY_WORKER_SEND_TASK_EVENTS = not BROKER_IS_EMBEDDED
CELERY_TASK_SEND_SENT_EVENT = not BROKER_IS_EMBEDDED

CELERY_TASK_QUEUES = {
    lane: {"exchange": lane, "routing_key": lane} for lane in ("inference", "ranking", "verifying")
}
CELERY_TASK_DEFAULT_QUEUE = "ranking"
CELERY_TASK_ROUTES = ["labelapp.core.jobs.dispatch.route"]
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_CONCURRENCY = 1  # One step uses every core.
CELERY_WORKER_POOL_START_METHOD = "spawn"  # CUDA and OpenMP do not survive fork
CELERY_WORKER_LOST_WAIT = 1  # seconds for which a killed process still counts as busy
CELERY_BEAT_SCHEDULE_FILENAME = str(DATA_DIR / "beat-schedule")
