"""Runs the `async def` functions and handlers of a worker, which is itself plain blocking code."""

import asyncio
import os
import threading
from collections.abc import Awaitable
from concurrent.futures import Future
from typing import TypeVar

from earmark.worker.faults import TryAgain

T = TypeVar("T")

# One loop for the process, because a shared HTTP client is bound to the first loop that it sees.
_loops: dict[int, asyncio.AbstractEventLoop] = {}  # By process id: a fork has not its parent's threads.
_starting = threading.Lock()


def awaited(value: Awaitable[T] | T) -> T:
    """What a call returned, or if that has to be awaited, its result."""
    if not isinstance(value, Awaitable):
        return value
    outcome: Future[T] = Future()
    asyncio.run_coroutine_threadsafe(_await_into(outcome, value), _loop()).result()
    return outcome.result()


async def _await_into(outcome: Future[T], work: Awaitable[T]) -> None:
    try:
        outcome.set_result(await work)
    except asyncio.CancelledError:
        outcome.set_exception(TryAgain("the function, or a task that it awaited, was cancelled"))
    except BaseException as error:  # A SystemExit would otherwise end the loop, under all other functions.
        outcome.set_exception(error)


def _loop() -> asyncio.AbstractEventLoop:
    with _starting:
        if os.getpid() not in _loops:
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="event loop", daemon=True).start()
        return _loops[os.getpid()]
