"""Django's settings. What differs between installations comes from the environment: see README.md."""

import os
from datetime import timedelta
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured
from psycopg.conninfo import conninfo_to_dict


def _required(name: str) -> str:
    if not os.environ.get(name):
        raise ImproperlyConfigured(f"Set {name}. examples/paper_game/README.md says what it is.")
    return os.environ[name]


SECRET_KEY = _required("GAME_SECRET_KEY")
HOST_DSN = _required("GAME_HOST_DSN")
MADE_UP_MARKET = os.environ.get("GAME_MADE_UP_MARKET") == "yes"

_address = urlsplit(_required("GAME_URL"))
if _address.scheme not in ("http", "https") or not _address.hostname:
    raise ImproperlyConfigured(f"GAME_URL must be like https://game.example.org, got {_address.geturl()}")
ALLOWED_HOSTS = [_address.hostname, "localhost"]
CSRF_TRUSTED_ORIGINS = [f"{_address.scheme}://{_address.netloc}"]
BEHIND_PROXY = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _address.scheme == "https"
# Other programs on the same host, whatever their port, share its cookies.
SESSION_COOKIE_NAME = "game_session"
CSRF_COOKIE_NAME = "game_csrf"

CONNECT_TIMEOUT = 3
_database = {"connect_timeout": CONNECT_TIMEOUT} | conninfo_to_dict(_required("GAME_DSN"))
_kept_open = {
    "ENGINE": "django.db.backends.postgresql",
    "NAME": _database.pop("dbname", ""),
    "CONN_MAX_AGE": None,
    "CONN_HEALTH_CHECKS": True,
}
# Planning a screen's queries takes longer than running them, so they are prepared. They have a connection of
# their own, because psycopg forgets its prepared statements at a rollback, which ends each ticket's preview.
_prepared = {"prepare_threshold": 0, "options": "-c plan_cache_mode=force_generic_plan -c jit=off"}
DATABASES = {
    "default": {**_kept_open, "OPTIONS": _database},
    "screens": {**_kept_open, "OPTIONS": _database | _prepared},
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

ROOT_URLCONF = "examples.paper_game.urls"
INSTALLED_APPS = [
    "examples.paper_game",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "examples.paper_game.middleware.GameMiddleware",
    "axes.middleware.AxesMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["examples.paper_game.templatetags.figures"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # straight from the packages, so that there is nothing to collect
USE_I18N = False
TIME_ZONE = "UTC"

AUTH_USER_MODEL = "paper_game.User"
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign_in"
LOGIN_REDIRECT_URL = "start"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{check}Validator"}
    for check in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
# By name and address together, because a whole class may share an address.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "examples.paper_game.middleware.address_of"
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=5)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_TEMPLATE = "registration/locked.html"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "ERROR"},
    "loggers": {"django": {"level": "ERROR"}},
}
