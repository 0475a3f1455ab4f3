"""Posts alerts to a webhook, in a form that Slack accepts: `earmark worker alerts webhook`.

Whoever has the URL can post, so it comes from the environment, and no error or log line repeats any of it.
"""

import html
import http.client
import os
import re
import ssl
import urllib.error
import urllib.request
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from earmark import Message
from earmark.client.values import to_json
from earmark.worker import Handler, Shift, TryAgain
from earmark.worker.faults import printable

URL_VARIABLE = "EARMARK_WEBHOOK_URL"
_LONGEST_BLOCK = 3000  # Slack's limit on a text object
_HEADLINES = {"alert.opened": "needs a person", "alert.resolved": "is resolved"}


class _RefuseRedirects(urllib.request.HTTPRedirectHandler):
    """A redirected POST becomes a GET, whose success would pass for a delivery."""

    def redirect_request(self, *arguments: Any) -> None:
        return None


class Webhook(Handler):
    """Acknowledges an event only after a 2xx answer, so each is posted at least once."""

    batch_size = 10
    lease = timedelta(seconds=60)

    def __init__(self, url: str, timeout: timedelta = timedelta(seconds=10)) -> None:
        self._url = _checked(url)
        self._timeout = timeout.total_seconds()
        self._opener = urllib.request.build_opener(_RefuseRedirects)

    def handle(self, message: Message, shift: Shift) -> None:
        if failure := self._post(to_json("body", body_of(message)).encode()):
            # Raised out here, so that it is not chained to an error that may hold the URL.
            raise TryAgain(f"the webhook {failure}")
        shift.earmark.ack_message(message.message_id)

    def _post(self, body: bytes) -> str | None:
        """Return what went wrong, in words of our own."""
        headers = {"Content-Type": "application/json", "User-Agent": "earmark"}
        try:
            self._opener.open(urllib.request.Request(self._url, body, headers), timeout=self._timeout).close()
        except urllib.error.HTTPError as error:
            error.close()
            return f"answered HTTP {error.code}"
        except (OSError, ValueError, http.client.HTTPException) as error:
            return f"gave no answer: {_cause(error)}"
        return None


def _cause(error: BaseException) -> str:
    if isinstance(error, urllib.error.URLError) and isinstance(error.reason, BaseException):
        return _cause(error.reason)
    if isinstance(error, OSError) and error.strerror and not isinstance(error, ssl.SSLError):
        return error.strerror
    return type(error).__name__


def _checked(url: str) -> str:
    url = url.strip()
    try:
        parts = urlsplit(url)
        fit = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
    except ValueError:
        fit = False
    if not (fit and re.fullmatch(r"[!-~]+", url)):
        raise ValueError("the webhook's URL must be http(s)://host/path, in ASCII, with no space and no user")
    return url


def body_of(message: Message) -> dict[str, Any]:
    """The JSON to post. Stored text goes only into a `plain_text` block, where Slack reads no markup."""
    if message.kind in _HEADLINES:
        incident = message.payload
        headline = (
            f"Earmark incident {incident['incident_id']} ({incident['kind']}) {_HEADLINES[message.kind]}"
        )
        if incident.get("count", 1) > 1:
            headline += f", with {incident['count'] - 1:,} more like it"
        lines = _story(incident)
    else:
        headline = "Earmark event"
        lines = [f"{message.kind} for {message.key}", to_json("payload", message.payload)]
    story = html.escape("\n".join(map(printable, lines)), quote=False)[:_LONGEST_BLOCK]
    return {
        "text": headline,
        "blocks": [{"type": "section", "text": _plain(text)} for text in (headline, story)],
        "earmark": {"message_id": str(message.message_id), "topic": message.kind, "payload": message.payload},
    }


def _story(incident: dict[str, Any]) -> list[str]:
    names = ("database", "account_id", "order_id", "saga_id")
    where = ", ".join(f"{name.removesuffix('_id')} {incident[name]}" for name in names if incident.get(name))
    lines = [f"In {where}, since {incident['opened_at']}.", incident["detail"]]
    if incident["resolved_at"]:
        by_whom = f" by {incident['resolved_by']}: {incident['note']}" if incident["note"] else ""
        lines.append(f"Resolved at {incident['resolved_at']} ({incident['resolution']}){by_whom}")
    return lines


def _plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": text, "emoji": False}


def worker_target() -> Webhook:
    """The handler for the URL in the environment."""
    if not os.environ.get(URL_VARIABLE):
        raise ValueError(f"set {URL_VARIABLE} to the webhook's URL")
    return Webhook(os.environ[URL_VARIABLE])
