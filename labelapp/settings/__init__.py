"""Settings come from the environment; docs/settings.md describes each."""

import importlib.util
from datetime import timedelta
from pathlib import Path

import environ
from django.core.exceptions import ImproperlyConfigured

from labelapp.base import datadir
from labelapp.settings import backends
from labelapp.settings.celery import *  # noqa: F403
from labelapp.settings.content_policy import *  # noqa: F403
from labelapp.settings.folders import *  # noqa: F403
from labelapp.settings.folders import ASSET_DIR, DATA_DIR
from labelapp.settings.https import *  # noqa: F403
from labelapp.settings.limits import *  # noqa: F403
from labelapp.settings.logs import *  # noqa: F403
from labelapp.settings.single_sign_on import *  # noqa: F403
from labelapp.settings.sources import *  # noqa: F403
from prioritization.archives.limits import Limits
from prioritization.classifiers.precision import FULL, PRECISIONS
from prioritization.signals.encoder_options import DEFAULT_ENCODER

env = environ.Env()

RETRAIN_EVERY_LABELS = env.int("LABELAPP_RETRAIN_EVERY_LABELS", 50)  # 0: only by the timer
RETRAIN_EVERY_SECONDS = env.int("LABELAPP_RETRAIN_EVERY_SECONDS", 120)
LEASE = timedelta(seconds=env.int("LABELAPP_LEASE_SECONDS", 300))
JOB_LEASE = timedelta(seconds=env.int("LABELAPP_JOB_LEASE_SECONDS", 30))
CHUNK_IMAGES = env.int("LABELAPP_CHUNK_IMAGES", 1024)
DEVICE = env.str("LABELAPP_DEVICE", "") or None
PRECISION = env.str("LABELAPP_PRECISION", "") or FULL
if PRECISION not in PRECISIONS:
    raise ImproperlyConfigured(f"LABELAPP_PRECISION must be full or half, not {PRECISION!r}.")
ALLOW_MODEL_CODE = env.bool("LABELAPP_ALLOW_MODEL_CODE", False)
_encoder = env.str("LABELAPP_ENCODER", "") or DEFAULT_ENCODER
ENCODER = "" if _encoder == "off" else _encoder
_text_encoder = env.str("LABELAPP_TEXT_ENCODER", "")
TEXT_ENCODER = "" if _text_encoder == "off" else _text_encoder
SIGNAL_CACHE_BYTES = env.int("LABELAPP_SIGNAL_CACHE_BYTES", 2**33)
RENDITION_CACHE_BYTES = env.int("LABELAPP_RENDITION_CACHE_BYTES", 2**32)
MAX_UPLOAD_BYTES = env.int("LABELAPP_MAX_UPLOAD_BYTES", 20 * 2**30)
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * 2**20  # of JSON, or of a form without its files
WEBHOOK_HOSTS = [host.strip().lower() for host in env.list("LABELAPP_WEBHOOK_HOSTS", default=[])]
METRICS_TOKEN = env.str("LABELAPP_METRICS_TOKEN", "")
POOL_LIMITS = Limits(
    max_files=env.int("LABELAPP_MAX_FILES", Limits.max_files),
    max_pixels=env.int("LABELAPP_MAX_PIXELS", Limits.max_pixels),
    max_file_bytes=env.int("LABELAPP_MAX_FILE_BYTES", Limits.max_file_bytes),
    max_total_bytes=env.int("LABELAPP_MAX_TOTAL_BYTES", Limits.max_total_bytes),
    max_expansion=env.int("LABELAPP_MAX_EXPANSION", Limits.max_expansion),
)

SECRET_KEY = env.str("LABELAPP_SECRET_KEY", "") or datadir.secret_key(DATA_DIR)
DEBUG = env.bool("LABELAPP_DEBUG", False)

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "ninja",  # installed, it serves its OpenAPI page from its own files instead of a CDN
    "labelapp.core.accounts",
    "labelapp.core.uploads",
    "labelapp.core.projects",
    "labelapp.core.activity",
    "labelapp.core.jobs",
    "labelapp.core.pools",
    "labelapp.core.metadata",
    "labelapp.core.classifiers",
    "labelapp.core.ranking",
    "labelapp.core.search",
    "labelapp.core.labeling",
    "labelapp.core.desk",
    "labelapp.core.cases",
    "labelapp.workflows.deleting",
    "labelapp.features.compression",
    "labelapp.features.dashboards",
    "labelapp.features.robustness",
    "labelapp.features.stress",
    "labelapp.features.suites",
    "labelapp.features.webhooks",
    "labelapp.ops",  # for its commands
]
MIDDLEWARE = [
    "labelapp.web.observing.observe_requests",
    "django.middleware.security.SecurityMiddleware",
    "csp.middleware.CSPMiddleware",
    "labelapp.web.json_refusals.json_refusals",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "labelapp.web.input_limits.InputLimitsMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
    "labelapp.web.request_state.RequestStateMiddleware",
    "labelapp.web.audit_log.log_changes",
    "labelapp.web.once.OnceMiddleware",
    "labelapp.web.questions.QuestionMiddleware",
]
ROOT_URLCONF = "labelapp.urls"
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSET_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "labelapp.features.people.oidc.context.provider_name",
            ],
            "libraries": {
                "explore": "labelapp.features.explore.templatetags.explore",
                "gold": "labelapp.features.quality.gold_button",
                "slices": "labelapp.features.slices.tags",
                "suspects": "labelapp.features.suspects.caveat",
                "versions": "labelapp.features.versions.templatetags.versions",
            },
            "builtins": [
                "django.templatetags.static",
                "django.contrib.humanize.templatetags.humanize",
                "labelapp.web.browser.addresses",
                "labelapp.web.components",
                "labelapp.web.form_tags",
                "labelapp.web.navigation",
            ],
        },
    }
]

DATABASES = {"default": backends.database(DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "projects"
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_RESET_ON_SUCCESS = True

STORAGES = {
    "default": backends.storage(),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
MEDIA_ROOT = DATA_DIR / "files"
RENDITION_DIR = DATA_DIR / "renditions"
FILE_UPLOAD_TEMP_DIR = DATA_DIR / "tmp"
STATIC_URL = "/static/"
_plotly = importlib.util.find_spec("plotly")
assert _plotly
assert _plotly.origin
STATICFILES_DIRS = [ASSET_DIR / "static", ("plotly", Path(_plotly.origin).parent / "package_data")]
WHITENOISE_USE_FINDERS = True  # no collectstatic step

TIME_ZONE = "UTC"
USE_I18N = False
