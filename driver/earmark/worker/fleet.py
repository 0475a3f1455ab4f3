"""Given a router, a worker serves each node with a worker of its own, on a thread of its own."""

import logging
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

import psycopg

from earmark import Earmark
from earmark.worker.connections import connect
from earmark.worker.faults import describe
from earmark.worker.nodes import REFRESH_SECONDS

if TYPE_CHECKING:
    from earmark.worker.loop import Worker

log = logging.getLogger("earmark.worker")


class Fleet:
    """The workers of one router's nodes. It follows a split, and they go on while the router is away."""

    def __init__(self, make_worker: Callable[[], "Worker"], stopping: threading.Event) -> None:
        self.workers: list[Worker] = []  # Those that have stopped too, for their counters.
        self._make_worker = make_worker
        self._stopping = stopping
        self._serving: dict[str, Worker] = {}
        self._threads: list[threading.Thread] = []
        self._errors: list[BaseException] = []

    def run(self, router: str, nodes: list[str]) -> None:
        """Work until stopped. What would end a single worker stops them all, and is raised."""
        try:
            self._serve(nodes)
            while not self._stopping.wait(REFRESH_SECONDS):
                try:
                    with connect(router) as connection:
                        self._serve(Earmark(connection).node_dsns())
                except psycopg.OperationalError as error:
                    log.warning("the router is away, and its nodes are still served: %s", describe(error))
        finally:
            self._serve([])
            for thread in self._threads:
                thread.join()
        if self._errors:
            raise self._errors[0]

    def _serve(self, nodes: list[str]) -> None:
        for gone in self._serving.keys() - nodes:
            self._serving.pop(gone).stop()
        for number, dsn in enumerate(nodes):
            if dsn not in self._serving:
                worker = self._serving[dsn] = self._make_worker()
                thread = threading.Thread(
                    target=self._work, args=(worker, dsn), name=f"earmark node {number}", daemon=True
                )
                self.workers.append(worker)
                self._threads.append(thread)
                thread.start()

    def _work(self, worker: "Worker", dsn: str) -> None:
        try:
            worker.run(dsn)
        except BaseException as error:
            self._errors.append(error)
            self._stopping.set()
