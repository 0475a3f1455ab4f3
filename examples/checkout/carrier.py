"""A stand-in for a carrier's HTTP API, on a free port of the loopback interface."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

from earmark.services import loads


class Carrier(HTTPServer):
    """Books one shipment for each idempotency key, however often it is asked."""

    request_queue_size = 100

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Request)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.shipments: dict[str, object] = {}


class _Request(BaseHTTPRequestHandler):
    server: Carrier

    def do_POST(self) -> None:
        parcel = loads(self.rfile.read(int(self.headers["Content-Length"])))
        key, shipments = self.headers["Idempotency-Key"], self.server.shipments
        if not parcel["address"]:
            self.send_error(HTTPStatus.UNPROCESSABLE_ENTITY)
            return
        shipments.setdefault(key, parcel)
        self.send_response(HTTPStatus.CREATED)
        self.end_headers()
        self.wfile.write(json.dumps({"tracking": list(shipments).index(key) + 1}).encode())

    def log_message(self, *_: object) -> None:
        """Keep the example's output to its results."""


@contextmanager
def serving() -> Iterator[Carrier]:
    with Carrier() as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
