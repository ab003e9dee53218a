"""For a live server whose tests are not about passwords or durability."""

import gc

from labelapp.settings import *  # noqa: F403
from labelapp.settings import DATABASES

gc.set_threshold(50_000)  # Collecting is a tenth of the time that a process takes to start.

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
