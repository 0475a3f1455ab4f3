"""The trade_updates stream, read by the SDK on a thread of its own."""

import asyncio
import logging
import threading
from collections import deque
from contextlib import suppress

from alpaca.trading.stream import TradingStream

from earmark.alpaca.api import Document
from earmark.alpaca.settings import Settings


class _Socket(TradingStream):
    """Adds what the SDK lacks: word of each new connection, and a stop that takes effect at once."""

    def __init__(self, settings: Settings, connected: threading.Event) -> None:
        # At DEBUG the WebSocket library logs each frame, and the first has the keys. A logger made
        # this way is outside the registry, so that no logging configuration can lower its level.
        quiet = logging.Logger("earmark.alpaca.socket", logging.INFO)
        quiet.parent = logging.getLogger("earmark.alpaca")
        super().__init__(
            settings.key_id,
            settings.secret_key,
            raw_data=True,
            url_override=settings.stream_url,
            websocket_params={"ping_interval": 10, "ping_timeout": 20, "close_timeout": 1, "logger": quiet},
        )
        self._connected = connected

    async def _start_ws(self) -> None:
        # The SDK would wait for ever for the answer to its keys.
        await asyncio.wait_for(super()._start_ws(), 20)  # type: ignore[no-untyped-call]
        self._connected.set()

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
        self._events: deque[Document] = deque()
        self._connected = threading.Event()
        self._stopping = threading.Event()
        self._socket = _Socket(settings, self._connected)
        self._socket.subscribe_trade_updates(self._receive)
        self._thread = threading.Thread(target=self._run, name="alpaca stream", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def take(self) -> list[Document]:
        """The events received since the last call."""
        return [self._events.popleft() for _ in range(len(self._events))]

    def has_reconnected(self) -> bool:
        """Whether a connection was made since the last call. Events before it are lost."""
        if reconnected := self._connected.is_set():
            self._connected.clear()
        return reconnected

    def close(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(5)

    def _run(self) -> None:
        asyncio.run(self._socket.run_until(self._stopping))

    async def _receive(self, frame: Document) -> None:
        self._events.append(frame.get("data", frame))
