"""The app's own settings, in a throwaway data folder."""
# ruff: noqa: E402

import atexit
import os
import shutil
import tempfile

os.environ["LABELAPP_DATA_DIR"] = tempfile.mkdtemp(prefix="labelapp-tests-")
atexit.register(shutil.rmtree, os.environ["LABELAPP_DATA_DIR"], ignore_errors=True)
# Tests must never reach the servers of an install that this shell is set up for.
for _name in ("DATABASE_URL", "CELERY_BROKER_URL", "LABELAPP_BROKER_CA_FILE", "LABELAPP_S3_BUCKET"):
    os.environ.pop(_name, None)
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ["LABELAPP_ENCODER"] = "off"  # A test that wants one makes a small one.

from labelapp.settings import *  # noqa: F403
from labelapp.settings import DATA_DIR, DATABASES

# A file, as in production: an in-memory database locks differently under threads.
# Its tables come straight from the models. The live servers run the migrations, which are slow.
DATABASES["default"]["TEST"] = {"NAME": DATA_DIR / "test.sqlite3", "MIGRATE": False}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise each test client indexes every static file before its first request.
WHITENOISE_AUTOREFRESH = True
