"""The loop behind ``earmark worker``: it claims a channel's messages and hands them to a handler."""

from earmark import Message
from earmark.worker.connections import Connection
from earmark.worker.faults import TryAgain
from earmark.worker.handlers import BatchHandler, Handler
from earmark.worker.logs import SagaFilter
from earmark.worker.loop import Worker, stop_on_signals
from earmark.worker.shift import Boundary, Hook, Shift

__all__ = [
    "BatchHandler",
    "Boundary",
    "Connection",
    "Handler",
    "Hook",
    "Message",
    "SagaFilter",
    "Shift",
    "TryAgain",
    "Worker",
    "stop_on_signals",
]
