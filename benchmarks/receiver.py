"""A webhook on loopback that collects alerts, for tests and timings."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseServer
from typing import TypeVar

Server = TypeVar("Server", bound=BaseServer)


class _Hook(BaseHTTPRequestHandler):
    server: "Receiver"

    def do_POST(self) -> None:
        alert = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.up:
            self.server.alerts.append(alert)
        self.send_response(200 if self.server.up else 503)
        self.end_headers()

    def log_message(self, *_arguments: object) -> None:
        pass


class Receiver(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Hook)
        self.up, self.url = True, f"json://127.0.0.1:{self.server_port}/hook"
        self.alerts: list[dict[str, str]] = []


@contextmanager
def running(server: Server) -> Iterator[Server]:
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
