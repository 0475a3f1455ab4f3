"""Alpaca's REST API, through the SDK's client, within the rate limit."""

import json
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

import requests
from alpaca.common.exceptions import APIError
from alpaca.trading.client import TradingClient

from earmark.alpaca.settings import Settings
from earmark.worker.faults import TryAgain, printable

Document = dict[str, Any]

ACTIVITIES_PER_PAGE = 100
ORDERS_PER_PAGE = 500
_REFUSALS = (400, 403, 404, 422)


class Refused(TryAgain):
    """Alpaca understood the request and said no. Where nobody expects that, it is tried again."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(f"Alpaca answered {status}: {reason}")
        self.status = status
        self.reason = reason


class Allowance:
    """So many requests in any minute."""

    def __init__(self, per_minute: int, clock: Callable[[], float]) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._spent: deque[float] = deque()
        self._paused_until = clock()

    def left(self) -> int:
        now = self._clock()
        while self._spent and self._spent[0] <= now - 60:
            self._spent.popleft()
        return 0 if now < self._paused_until else max(self._per_minute - len(self._spent), 0)

    def spend(self) -> None:
        self._spent.append(self._clock())

    def pause(self, seconds: float) -> None:
        self._paused_until = self._clock() + seconds


class _Client(TradingClient):
    """The SDK's client waits for ever for a reply, and sleeps and sends again after a 429 or a 504."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.key_id, settings.secret_key, raw_data=True, url_override=settings.base_url)
        self._timeout = settings.timeout_seconds

    def _one_request(self, method: str, url: str, opts: dict[str, Any], retry: int) -> dict[str, Any]:
        return super()._one_request(method, url, {**opts, "timeout": self._timeout}, retry=0)

    def close(self) -> None:
        self._session.close()


class Api:
    """Documents stay as Alpaca sent them: the SDK's models use floats, and refuse values they do not list."""

    def __init__(self, settings: Settings, clock: Callable[[], float]) -> None:
        self._settings = settings
        self._client = _Client(settings)
        # A twentieth is left over, because Alpaca counts a request when it arrives, not when it leaves.
        self.allowance = Allowance(settings.requests_per_minute * 19 // 20, clock)

    def submit(self, body: Document) -> Document:
        return dict(self._call(self._client.post, "/orders", body))

    def replace(self, venue_order_id: str, body: Document) -> Document:
        return dict(self._call(self._client.patch, _order_path(venue_order_id), body))

    def cancel(self, venue_order_id: str) -> None:
        self._call(self._client.delete, _order_path(venue_order_id))

    def order(self, venue_order_id: str) -> Document:
        return dict(self._call(self._client.get, _order_path(venue_order_id)))

    def order_by_ref(self, ref: str) -> Document | None:
        try:
            return dict(self._call(self._client.get, "/orders:by_client_order_id", {"client_order_id": ref}))
        except Refused as refusal:
            if refusal.status == 404:
                return None
            raise

    def open_orders(self, after: datetime | None) -> list[Document]:
        query = {"status": "open", "direction": "asc", "limit": ORDERS_PER_PAGE, "after": _stamp(after)}
        return list(self._call(self._client.get, "/orders", query))

    def fills(self, after: datetime, page_token: str | None) -> list[Document]:
        query = {"after": _stamp(after), "direction": "asc", "page_size": ACTIVITIES_PER_PAGE}
        return list(
            self._call(self._client.get, "/account/activities/FILL", query | {"page_token": page_token})
        )

    def close(self) -> None:
        self._client.close()

    def _call(self, method: Callable[..., Any], path: str, data: Document | None = None) -> Any:
        if self.allowance.left() == 0:
            raise TryAgain("waiting for Alpaca's rate limit")
        self.allowance.spend()
        # `from None`: the original errors carry the request, and so the keys, into any error tracker.
        try:
            return method(path, data)
        except APIError as error:
            raise self._judge(error.response) from None
        except requests.RequestException as error:
            raise TryAgain(self._settings.redact(f"no usable reply from Alpaca: {error}")) from None

    def _judge(self, response: requests.Response) -> TryAgain:
        text = self._settings.redact(response.text)
        if response.status_code == 429:
            wait = response.headers.get("Retry-After", "")
            self.allowance.pause(min(int(wait), 60) if wait.isdecimal() else 3)
        try:
            body = json.loads(text)
        except ValueError:
            body = None
        # Without Alpaca's code the answer is a gateway's, and says nothing about the order.
        if response.status_code in _REFUSALS and isinstance(body, dict) and "code" in body:
            return Refused(response.status_code, printable(str(body.get("message", body["code"]))))
        hint = " (check the keys; paper and live keys differ)" if response.status_code in (401, 403) else ""
        return TryAgain(f"Alpaca answered {response.status_code}{hint}: {printable(text)[:200]}")


def _order_path(venue_order_id: str) -> str:
    return f"/orders/{quote(venue_order_id, safe='')}"


def _stamp(moment: datetime | None) -> str | None:
    return None if moment is None else moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
