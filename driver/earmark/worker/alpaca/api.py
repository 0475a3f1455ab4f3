"""Alpaca's REST API, within the rate limit.

The SDK's REST client is not used: it has no timeout, hides the headers, and sends again after a 504.
"""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote

import requests

from earmark.worker.alpaca.allowance import Allowance
from earmark.worker.alpaca.settings import Settings
from earmark.worker.faults import TryAgain, printable

Document = dict[str, Any]

ACTIVITIES_PER_PAGE = 100
ORDERS_PER_PAGE = 500
_REFUSALS = (400, 403, 404, 422)


class NoAllowance(TryAgain):
    """The request was not made, because the rate limit is used up."""


class Failed(TryAgain):
    """The answer was an error. Unless it is `Refused`, it says nothing about the order."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(f"Alpaca answered {status}: {reason}")
        self.status = status
        self.reason = reason


class Refused(Failed):
    """Alpaca understood the request and said no. Where nobody expects that, it is tried again."""


class Api:
    """Documents stay as Alpaca sent them: the SDK's models use floats, and refuse values they do not list."""

    def __init__(self, settings: Settings, clock: Callable[[], float]) -> None:
        self._settings = settings
        self._clock = clock
        self._session = requests.Session()
        self._session.headers["APCA-API-KEY-ID"] = settings.key_id
        self._session.headers["APCA-API-SECRET-KEY"] = settings.secret_key
        self._date, self._dated_at = datetime.now(UTC), clock()
        # A twentieth is left over, because Alpaca counts a request when it arrives, not when it leaves.
        self.allowance = Allowance(settings.requests_per_minute * 19 // 20, clock)

    def now(self) -> datetime:
        """Alpaca's time, by the date of its last answer. It is up to a second behind."""
        return self._date + timedelta(seconds=self._clock() - self._dated_at)

    def asset(self, symbol: str) -> Document:
        return self._document("GET", f"/v2/assets/{quote(symbol, safe='')}")

    def submit(self, body: Document) -> Document:
        return self._document("POST", "/v2/orders", json=body)

    def replace(self, venue_order_id: str, body: Document) -> Document:
        return self._document("PATCH", _order_path(venue_order_id), json=body)

    def cancel(self, venue_order_id: str) -> None:
        with self._request("DELETE", _order_path(venue_order_id)):
            pass

    def order(self, venue_order_id: str) -> Document:
        return self._document("GET", _order_path(venue_order_id))

    def order_by_ref(self, ref: str) -> Document | None:
        try:
            return self._document("GET", "/v2/orders:by_client_order_id", params={"client_order_id": ref})
        except Refused as refusal:
            if refusal.status == 404:
                return None
            raise

    def open_orders(self, after: datetime | None) -> list[Document]:
        query = {"status": "open", "direction": "asc", "limit": ORDERS_PER_PAGE, "after": _stamp(after)}
        return self._page("/v2/orders", query)

    def newest_orders(self, symbol: str) -> list[Document]:
        query = {"status": "all", "direction": "desc", "limit": ORDERS_PER_PAGE, "symbols": symbol}
        return self._page("/v2/orders", query)

    def fills(self, after: datetime, page_token: str | None) -> list[Document]:
        query = {"after": _stamp(after), "direction": "asc", "page_size": ACTIVITIES_PER_PAGE}
        return self._page("/v2/account/activities/FILL", query | {"page_token": page_token})

    def cash_activities(self, after: datetime, page_token: str | None) -> list[Document]:
        query = {"after": _stamp(after), "direction": "asc", "page_size": ACTIVITIES_PER_PAGE}
        query |= {"category": "non_trade_activity", "page_token": page_token}
        return self._page("/v2/account/activities", query)

    def account(self) -> Document:
        return self._document("GET", "/v2/account")

    def positions(self) -> list[Document]:
        return self._page("/v2/positions", {})

    def activity_events(self, since: datetime, until: datetime) -> Iterator[str]:
        """The data of each server-sent event between two times. Raises if any may be missing."""
        deadline = time.monotonic() + self._settings.timeout_seconds
        query = {"since": _stamp(since), "until": _stamp(until)}
        with self._request("GET", "/v2beta1/events/activities", params=query, stream=True) as response:
            if not response.headers.get("Content-Type", "").startswith("text/event-stream"):
                raise TryAgain("Alpaca's answer is no event stream")
            data: list[str] = []
            for line in response.iter_lines():
                field, colon, value = line.decode(errors="replace").partition(":")
                if field == "data":
                    data.append(value)
                elif data and not field and not colon:
                    yield "\n".join(data)
                    data = []
                elif not field and ("dropped" in value or "error" in value):
                    # Alpaca tells of lost events in comments, which libraries for these streams leave out.
                    raise TryAgain(f"Alpaca's event stream says:{printable(self._settings.redact(value))}")
                if time.monotonic() > deadline:
                    raise TryAgain("Alpaca's event stream did not end in time")
            if data:
                raise TryAgain("Alpaca's event stream ended within an event")

    def close(self) -> None:
        self._session.close()

    def _document(self, method: str, path: str, **options: Any) -> Document:
        with self._request(method, path, **options) as response:
            if isinstance(document := response.json(), dict):
                return document
            raise TryAgain(f"Alpaca's answer is no document: {self._text(response)[:200]}")

    def _page(self, path: str, query: Document) -> list[Document]:
        with self._request("GET", path, params=query) as response:
            if isinstance(page := response.json(), list):
                return page
            raise TryAgain(f"Alpaca's answer is no list: {self._text(response)[:200]}")

    @contextmanager
    def _request(self, method: str, path: str, **options: Any) -> Iterator[requests.Response]:
        if self.allowance.left() == 0:
            raise NoAllowance("waiting for Alpaca's rate limit")
        self.allowance.spend()
        url, timeout = self._settings.base_url + path, self._settings.timeout_seconds
        try:
            # A redirect would take the keys to another host.
            with self._session.request(
                method, url, timeout=timeout, allow_redirects=False, **options
            ) as reply:
                self._note_headers(reply)
                if reply.status_code >= 300:
                    raise self._failure(reply)
                yield reply
        except requests.RequestException as error:
            # `from None`: the original error carries the request, and so the keys, into any error tracker.
            raise TryAgain(self._settings.redact(f"no usable reply from Alpaca: {error}")) from None

    def _note_headers(self, response: requests.Response) -> None:
        with suppress(ValueError):
            self._date = parsedate_to_datetime(response.headers.get("Date", "")).astimezone(UTC)
            self._dated_at = self._clock()
        remaining = _whole_number(response, "X-RateLimit-Remaining")
        reset = _whole_number(response, "X-RateLimit-Reset")
        # The reset is a time on Alpaca's clock. Its count includes the account's other programs.
        wait = None if reset is None else max(reset - self.now().timestamp(), 1)
        if response.status_code == 429:
            self.allowance.limit(0, min(wait or _whole_number(response, "Retry-After") or 3, 60))
        elif remaining is not None and wait is not None:
            self.allowance.limit(remaining, min(wait, 60))

    def _failure(self, response: requests.Response) -> Failed:
        status = response.status_code
        try:
            body = json.loads(self._settings.redact(response.text))
        except ValueError:
            body = None
        # Without Alpaca's code the answer is a gateway's.
        if status in _REFUSALS and isinstance(body, dict) and "code" in body:
            return Refused(status, printable(str(body.get("message", body["code"]))))
        hint = " (check the keys; paper and live keys differ)" if status in (401, 403) else ""
        return Failed(status, self._text(response)[:200] + hint)

    def _text(self, response: requests.Response) -> str:
        return printable(self._settings.redact(response.text))


def _whole_number(response: requests.Response, header: str) -> int | None:
    value = response.headers.get(header, "")
    return int(value) if value.isdecimal() and len(value) < 20 else None


def _order_path(venue_order_id: str) -> str:
    return f"/v2/orders/{quote(venue_order_id, safe='')}"


def _stamp(moment: datetime | None) -> str | None:
    return None if moment is None else moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
