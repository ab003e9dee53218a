"""What `celery --app labelapp.celery` starts. `labelapp.tasks` holds all that it runs."""

import os

from labelapp.base.broker import app

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "labelapp.settings")

app.autodiscover_tasks(["labelapp"])  # once Django is set up
