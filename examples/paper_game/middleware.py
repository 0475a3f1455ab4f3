"""What every page shares: its time zone, its content policy, and the answer while the database is away."""

import logging
from collections.abc import Callable
from zoneinfo import available_timezones

import django.db
import psycopg
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRefresh

_ZONES = available_timezones()
_POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
# Earmark's driver raises psycopg's own errors, and the ORM wraps them.
_AWAY = (
    psycopg.OperationalError,
    psycopg.InterfaceError,
    django.db.OperationalError,
    django.db.InterfaceError,
)


def address_of(request: HttpRequest) -> str:
    """Return the visitor's address. The proxy adds it last, after any that the visitor has made up."""
    forwarded = request.headers.get("X-Forwarded-For", "") if settings.BEHIND_PROXY else ""
    return forwarded.rpartition(",")[2].strip() or str(request.META["REMOTE_ADDR"])


class GameMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        zone = request.COOKIES.get("game_zone")
        with timezone.override(zone if zone in _ZONES else None):
            response = self._answer(request)
        if "HX-Request" in request.headers and response.status_code == 302:
            # The session has ended. Loading the whole page leads to the sign-in, and then back.
            response = HttpResponseClientRefresh()
        response["Content-Security-Policy"] = _POLICY
        add_never_cache_headers(response)
        return response

    def _answer(self, request: HttpRequest) -> HttpResponse:
        try:
            # Django's error pages read the user too, and what they raise never reaches process_exception.
            bool(request.user)
        except _AWAY as error:
            return _away(request, error)
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return _away(request, error) if isinstance(error, _AWAY) else None


def _away(request: HttpRequest, error: Exception) -> HttpResponse:
    logging.error("The database is away: %s", error)
    # Without the request, whose user is in the database.
    page = render_to_string("away.html", {"sent_a_form": request.method == "POST"})
    return HttpResponse(page, status=503, headers={"Retry-After": "3"})
