"""Serves a Market on loopback, over HTTP and WebSocket on one port as Alpaca does, with faults to order."""

import json
import logging
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from websockets.frames import Frame, Opcode
from websockets.protocol import State
from websockets.server import ServerProtocol

from venue.alpaca_market import Market, Refusal

KEY_ID = "PKSTANDINKEYID"
SECRET_KEY = "stand-in-secret-0123456789"
# The server sees the keys too, and must not be the one that puts them in a test's log.
_SILENT = logging.Logger("stand-in", logging.CRITICAL)


class EventStream(str):
    """A body of server-sent events."""

    @classmethod
    def of(cls, events):
        return cls(": heartbeat\n\n" + "".join(f"data: {json.dumps(event)}\n\n" for event in events))


class StandIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.market = Market(lambda event: self.publish({"stream": "trade_updates", "data": event}))
        self.requests = []
        self.faults = []
        self.retry_after = None
        self.quota = None  # the requests that the account has left, and the time of their reset
        self.has_activity_events = True
        self.listeners = []
        self.stream_is_down = False
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.drop_stream()
        self.shutdown()
        self.server_close()

    def fail_next(self, method, answer, *, acts=False):
        """`answer` is "hang up", "silence", or a status and a body. With `acts`, the request counts."""
        self.faults.append((method, answer, acts))

    def count(self, method):
        return sum(each == method for each, _ in self.requests)

    def publish(self, frame):
        for listener in list(self.listeners):
            with suppress(OSError):
                listener.push(frame)

    def drop_stream(self):
        """Cut each connection with no closing frame, and take no new one while stream_is_down."""
        self.stream_is_down = True
        while self.listeners:
            with suppress(OSError, IndexError):
                self.listeners.pop().connection.shutdown(socket.SHUT_RDWR)

    def route(self, method, path, query, body):
        market = self.market
        match method, path.removeprefix("/v2/").split("/"):
            case "POST", ["orders"]:
                return 200, market.submit(body)
            case "GET", ["orders"]:
                return 200, market.list_orders(query)
            case "GET", ["orders:by_client_order_id"]:
                return 200, market.find(client_order_id=query["client_order_id"])
            case "GET", ["orders", order_id]:
                return 200, market.find(id=order_id)
            case "PATCH", ["orders", order_id]:
                return 200, market.replace(market.find(id=order_id), body)
            case "DELETE", ["orders", order_id]:
                return 204, market.cancel(market.find(id=order_id))
            case "GET", ["account", "activities", "FILL"]:
                return 200, market.list_fills(query)
            case "GET", ["account", "activities"]:
                return 200, market.list_cash_activities(query)
            case "GET", ["account"]:
                return 200, market.balances()[0]
            case "GET", ["positions"]:
                return 200, market.balances()[1]
            case "GET", ["assets", symbol]:
                return 200, market.asset(unquote(symbol))
            case "GET", ["", "v2beta1", "events", "activities"] if self.has_activity_events:
                return 200, EventStream.of(market.list_activity_events(query))
        return 404, {"message": "endpoint not found."}

    def spend_quota(self):
        """False if the account has no request left."""
        if self.quota and self.market.now().timestamp() >= self.quota[1]:
            self.quota = None
        if self.quota:
            self.quota = (self.quota[0] - 1, self.quota[1])
        return not self.quota or self.quota[0] >= 0


class Exchange(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def date_time_string(self):
        return super().date_time_string(self.server.market.now().timestamp())

    def serve(self):
        if self.path == "/stream":
            with suppress(OSError):
                self.stream()
            return
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        with self.server.market.lock:
            answer = self.decide(body)
            content = None if isinstance(answer, str) else answer[1]
            is_stream = isinstance(content, EventStream)
            text = b"" if content is None else (content if is_stream else json.dumps(content)).encode()
        if answer == "silence":
            self.server.closing.wait(30)
        elif answer != "hang up":
            with suppress(OSError):
                self.send_response(answer[0])
                self.send_header("Content-Length", str(len(text)))
                self.send_header("Content-Type", "text/event-stream" if is_stream else "application/json")
                if quota := self.server.quota:
                    self.send_header("X-RateLimit-Remaining", str(max(quota[0], 0)))
                    self.send_header("X-RateLimit-Reset", str(quota[1]))
                if answer[0] == 429 and self.server.retry_after:
                    self.send_header("Retry-After", self.server.retry_after)
                self.end_headers()
                self.wfile.write(text)

    do_GET = do_POST = do_PATCH = do_DELETE = serve

    def decide(self, body):
        server, url = self.server, urlsplit(self.path)
        server.requests.append((self.command, self.path))
        keys = (self.headers["APCA-API-KEY-ID"], self.headers["APCA-API-SECRET-KEY"])
        if keys != (KEY_ID, SECRET_KEY):
            return 403, {"message": f"forbidden: {keys}"}  # as a careless proxy might
        if not server.spend_quota():
            return 429, {"message": "too many requests."}
        fault = next(
            (each for each in server.faults if f"{self.command} {url.path}".startswith(each[0])), None
        )
        if fault:
            server.faults.remove(fault)
            if not fault[2]:
                return fault[1]
        try:
            answer = server.route(self.command, url.path, dict(parse_qsl(url.query)), body)
        except Refusal as refusal:
            answer = refusal.status, refusal.body
        return fault[1] if fault else answer

    def stream(self):
        if self.server.stream_is_down:
            return self.send_error(503)
        self.protocol, self.sending = ServerProtocol(logger=_SILENT), threading.RLock()
        lines = [self.requestline, *(f"{name}: {value}" for name, value in self.headers.items()), "", ""]
        self.protocol.receive_data("\r\n".join(lines).encode())
        self.protocol.send_response(self.protocol.accept(self.protocol.events_received()[0]))
        try:
            while self.flush() and (data := self.connection.recv(65536)):
                with self.sending:
                    self.protocol.receive_data(data)
                    for frame in self.protocol.events_received():
                        if isinstance(frame, Frame) and frame.opcode is Opcode.TEXT:
                            self.obey(json.loads(bytes(frame.data)))
        finally:
            with suppress(ValueError):
                self.server.listeners.remove(self)

    def obey(self, request):
        if request["action"] == "authenticate":
            right = request["data"] == {"key_id": KEY_ID, "secret_key": SECRET_KEY}
            status = "authorized" if right else "unauthorized"
            self.push({"stream": "authorization", "data": {"action": "authenticate", "status": status}})
        else:
            self.push({"stream": "listening", "data": request["data"]})
            self.server.listeners.append(self)

    def push(self, frame):
        with self.sending:
            if self.protocol.state is State.OPEN:
                self.protocol.send_binary(frame if isinstance(frame, bytes) else json.dumps(frame).encode())
                self.flush()

    def flush(self):
        """False once the protocol wants the connection closed."""
        with self.sending:
            chunks = self.protocol.data_to_send()
            self.connection.sendall(b"".join(chunks))
        return b"" not in chunks
