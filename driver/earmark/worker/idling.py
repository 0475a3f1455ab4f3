"""How a worker with nothing to do waits, and is woken."""

import selectors
import socket
from contextlib import suppress
from typing import TYPE_CHECKING

from earmark.worker.faults import Backoff

if TYPE_CHECKING:
    from earmark.worker.shift import Shift

_SHORTEST_WAIT = 0.005
# The three shorter waits are not listened through, so a writer notifies only after a lull of 35 ms.
_LISTEN_FROM = 0.04
_LONGEST_LISTEN = 5  # The server ends a session that listens for 10 seconds.


class Bell:
    """Lets another thread end the worker's wait. A ring before the wait counts too."""

    def __init__(self) -> None:
        self._ear, self._button = socket.socketpair()
        self._button.setblocking(False)

    def ring(self) -> None:
        with suppress(OSError):  # It is ringing already, or the worker has stopped.
            self._button.send(b"!")

    def wait(self, seconds: float, *descriptors: int) -> bool:
        """Whether it rang, or one of the files had something to read, within that time."""
        with selectors.DefaultSelector() as selector:
            for each in (self._ear.fileno(), *descriptors):
                selector.register(each, selectors.EVENT_READ)
            ready = [key.fd for key, _ in selector.select(seconds)]
        if self._ear.fileno() in ready:
            self._ear.recv(65536)
        return bool(ready)

    def close(self) -> None:
        self._ear.close()
        self._button.close()


class Idler:
    """The waits on one connection: each twice as long as the last, and cut short by a new message."""

    def __init__(self, shift: "Shift", bell: Bell, longest: float) -> None:
        self._shift = shift
        self._bell = bell
        self._waits = Backoff(_SHORTEST_WAIT, longest)
        # What keeps it from listening is most often a message that has just come.
        self._waits_while_busy = Backoff(_SHORTEST_WAIT, longest)
        self._may_listen = not shift.earmark.is_router()

    def reset(self) -> None:
        """There was work, so more may follow."""
        self._waits.reset()
        self._waits_while_busy.reset()

    def wait(self) -> None:
        seconds = self._waits.take()
        if self._shift.in_hand:
            seconds = min(seconds, self._shift.renewal_tick)
        listens = self._may_listen and seconds >= _LISTEN_FROM
        if self._listen(seconds) if listens else self._bell.wait(seconds):
            self.reset()

    def _listen(self, seconds: float) -> bool:
        shift, connection = self._shift, self._shift.connection

        def ring(_: object) -> None:
            self._bell.ring()

        # A notification may arrive together with a call's answer, and is then read with it.
        connection.add_notify_handler(ring)
        try:
            outcome = shift.earmark.start_listening(shift.channel, connection.info.backend_pid)
            if outcome == "unavailable":
                self._may_listen = False
                return self._bell.wait(seconds)
            if outcome == "busy":
                return self._bell.wait(min(seconds, self._waits_while_busy.take()))
            self._waits_while_busy.reset()
            woken = self._bell.wait(min(seconds, _LONGEST_LISTEN), connection.fileno())
            shift.earmark.stop_listening(shift.channel)
            return woken
        finally:
            connection.remove_notify_handler(ring)
