"""The trade_updates stream, read by the SDK on a thread of its own."""

import asyncio
import json
import logging
import threading
from collections import deque
from contextlib import suppress
from typing import Any

from alpaca.trading.stream import TradingStream

from earmark.worker.alpaca.settings import Settings
from earmark.worker.faults import printable

log = logging.getLogger("earmark.alpaca")


class _Socket(TradingStream):
    """Adds what the SDK lacks: every frame as it came, a timeout, and a stop that takes effect at once.

    That takes private members, so pyproject.toml admits only the SDK's versions that this was tested with.
    """

    def __init__(self, settings: Settings, frames: deque[str | bytes]) -> None:
        # At DEBUG the WebSocket library logs each frame, and the first has the keys. A logger made
        # this way is outside the registry, so that no logging configuration can lower its level.
        quiet = logging.Logger("earmark.alpaca.socket", logging.INFO)
        quiet.parent = log
        super().__init__(
            settings.key_id,
            settings.secret_key,
            raw_data=True,
            url_override=settings.stream_url,
            websocket_params={"ping_interval": 10, "ping_timeout": 20, "close_timeout": 1, "logger": quiet},
        )
        self._frames = frames
        self.subscribe_trade_updates(self._never_called)

    async def _start_ws(self) -> None:
        # The SDK would wait for ever for the answer to its keys.
        await asyncio.wait_for(super()._start_ws(), 20)  # type: ignore[no-untyped-call]

    async def _consume(self) -> None:
        # The SDK's own would log a frame that it cannot parse, and go on.
        socket: Any = self._ws
        self._frames.append(await socket.recv())  # The answer to the subscription shows no health yet.
        while True:
            self._frames.append(await socket.recv())
            self._data_received = True  # The SDK starts its backoff anew by this.

    async def _never_called(self, _: object) -> None:
        """The SDK subscribes only if it has a handler."""

    async def run_until(self, stopping: threading.Event) -> None:
        reading = asyncio.create_task(self._run_forever())  # type: ignore[no-untyped-call]
        while not stopping.is_set():
            await asyncio.sleep(0.1)
        await self.stop_ws()
        reading.cancel()
        with suppress(asyncio.CancelledError):
            await reading
        await self.close()


class Stream:
    """Collects events for the worker's thread. The SDK connects again by itself, with backoff."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._frames: deque[str | bytes] = deque()
        self._reconnected = False
        self._stopping = threading.Event()
        self._socket = _Socket(settings, self._frames)
        self._thread = threading.Thread(target=self._run, name="alpaca stream", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def take(self) -> list[object]:
        """The events received since the last call. A frame that holds no event is given whole."""
        events: list[object] = []
        for _ in range(len(self._frames)):
            match _parsed(frame := self._frames.popleft()):
                case {"stream": "trade_updates", "data": event}:
                    events.append(event)
                case {"stream": "listening", "data": {"streams": ["trade_updates"]}}:
                    self._reconnected = True
                case {"stream": "authorization", "data": {"status": "authorized"}}:
                    pass
                case {"action": "error"}:
                    # It tells of no order: Alpaca closes the connection, and the next one catches up.
                    log.warning("Alpaca's stream is closing: %s", printable(self._redacted(frame)))
                case _:
                    events.append(self._redacted(frame))
        return events

    def has_reconnected(self) -> bool:
        """Whether `take` has met a new connection since the last call. Events before it are lost."""
        reconnected, self._reconnected = self._reconnected, False
        return reconnected

    def close(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(5)

    def _run(self) -> None:
        asyncio.run(self._socket.run_until(self._stopping))

    def _redacted(self, frame: str | bytes) -> str:
        text = frame if isinstance(frame, str) else frame.decode(errors="backslashreplace")
        return self._settings.redact(text)


def _parsed(frame: str | bytes) -> object:
    try:
        return json.loads(frame)
    except (ValueError, RecursionError):
        return None
