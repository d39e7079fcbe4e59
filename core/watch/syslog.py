"""Syslog over UDP and TCP, with either of RFC 6587's framings."""

import asyncio
import re
import socket
import threading
import time
from collections import Counter

from ..errors import InputError
from ..records import Intake
from .feed import Batch, Feed, Position
from .window import Arrivals, Window, context_in

MAX_LINE_BYTES = 64 << 10
MAX_WAITING_BYTES = 24 << 20
MAX_CLIENTS = 500
IDLE_SECONDS = 3600
COUNTED = re.compile(rb"([1-9]\d{0,8}) (?=<)")
NO_HEADER = re.compile(rb"(?m)^(?!<\d+>|.{0,60}\d:\d\d:\d\d|CEF:).")
NO_TIME = re.compile(rb"(?m)^(<\d+>)(?!1 |.{0,30}\d:\d\d:\d\d) ?")
CONTROLS_AS_SPACES = bytes(32 if code < 32 and code not in b"\t\n\x1b" else code for code in range(256))


def _tidied(lines: list[bytes]) -> bytes:
    """One sender's stray byte must not spoil the others' lines. A line with no time gets that of its arrival."""
    content = b"\n".join([*lines, b""]).translate(CONTROLS_AS_SPACES).decode(errors="replace").encode()
    return NO_TIME.sub(time.strftime(r"\g<1>%Y-%m-%dT%H:%M:%SZ ", time.gmtime()).encode(), content)


class Framer:
    """One client's bytes as lines. A line past the limit is thrown away as it comes, and counted."""

    def __init__(self) -> None:
        self._rest, self._skip_bytes, self._skip_line = b"", 0, False
        self.overlong = 0

    def lines(self, data: bytes) -> list[bytes]:
        data, at, found = self._rest + data, 0, []
        while at < len(data):
            if self._skip_bytes:
                skipped = min(self._skip_bytes, len(data) - at)
                self._skip_bytes, at = self._skip_bytes - skipped, at + skipped
            elif not self._skip_line and (count := COUNTED.match(data, at)):
                size, start = int(count[1]), count.end()
                if size > MAX_LINE_BYTES:
                    self.overlong, self._skip_bytes, at = self.overlong + 1, size, start
                elif start + size <= len(data):
                    found.append(data[start : start + size].rstrip(b"\n").replace(b"\n", b" "))
                    at = start + size
                else:
                    break
            else:
                end = data.find(b"\n", at)
                too_long = (len(data) if end < 0 else end) - at > MAX_LINE_BYTES
                self.overlong += too_long and not self._skip_line
                if end < 0:
                    self._skip_line |= too_long
                    at = len(data) if self._skip_line else at
                    break
                if not (too_long or self._skip_line):
                    found.append(data[at:end])
                self._skip_line, at = False, end + 1
        self._rest = data[at:]
        return found


class SyslogFeed(Feed, asyncio.DatagramProtocol):
    def __init__(self, address: str) -> None:
        """`address` is a port, or a host and port, perhaps after udp:// or tcp://. The default is both, on loopback."""
        parts = re.fullmatch(r"(?:(udp|tcp)://)?(?:\[?(.*?)\]?:)?(\d{1,5})", address)
        if not parts or int(parts[3]) > 65535:
            raise InputError(
                f"--syslog {address}: write a port, such as 5514, or an address and port, such as 0.0.0.0:514."
            )
        self._only, self._address = parts[1], (parts[2] or "127.0.0.1", int(parts[3]))
        super().__init__(f"syslog {self._address[0]}:{self._address[1]}")
        self._lock, self._waiting, self._size = threading.Lock(), list[bytes](), 0
        self._counts, self._clients = Counter[str](), 0
        self._context, self._new, self._taken, self._arrivals = b"", b"", 0, Arrivals()

    def _add(self, lines: list[bytes], **counts: int) -> None:
        with self._lock:
            self._waiting += lines
            self._size += sum(map(len, lines)) + 50 * len(lines)
            self._counts.update(counts)

    def datagram_received(self, data: bytes, _sender: object) -> None:
        if self._size > MAX_WAITING_BYTES:
            self._add([], dropped=1)
        else:
            self._add([data.rstrip(b"\n\0").replace(b"\n", b" ")])

    async def _serve_client(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        framer = Framer()
        self._clients += 1
        try:
            while self._clients <= MAX_CLIENTS and (data := await asyncio.wait_for(reader.read(1 << 16), IDLE_SECONDS)):
                self._add(framer.lines(data), malformed=framer.overlong)
                framer.overlong = 0
                # Not reading makes TCP hold the sender back, so nothing need be dropped.
                while self._size > MAX_WAITING_BYTES:
                    await asyncio.sleep(0.05)
                await asyncio.sleep(0)
        except (OSError, TimeoutError):
            pass
        finally:
            self._add([line for line in framer.lines(b"\n") if line])
            self._clients -= 1
            writer.close()

    def start(self, _position: Position) -> None:
        family = socket.AF_INET6 if ":" in self._address[0] else socket.AF_INET
        loop = asyncio.new_event_loop()
        try:
            if self._only != "udp":
                loop.run_until_complete(
                    asyncio.start_server(self._serve_client, sock=socket.create_server(self._address, family=family))
                )
            if self._only != "tcp":
                datagrams = socket.socket(family, socket.SOCK_DGRAM)
                datagrams.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8 << 20)
                datagrams.bind(self._address)
                loop.run_until_complete(loop.create_datagram_endpoint(lambda: self, sock=datagrams))
        except OSError as error:
            raise InputError(f"Cannot listen for {self.name} ({error.strerror}). Choose another port.") from error
        threading.Thread(target=loop.run_forever, daemon=True).start()

    def poll(self, position: Position) -> Batch | None:
        with self._lock:
            lines, counts = self._waiting, +self._counts
            self._waiting, self._size, self._counts = [], 0, Counter()
        if lines:
            content = _tidied(lines)
            counts += Counter(malformed=len(NO_HEADER.findall(content)))
            self._new += content
        ripe = len(self._new) if self.stopping.is_set() else self._arrivals.ripe(self._taken, self._new)
        if not self._new or (self.holding and not ripe):
            return Batch([], position, counts) if counts else None
        file = self.chunk(self.name, self._context + self._new, is_line_log=True)
        counts["lines"] = self._new.count(b"\n")
        return Batch([file], position, counts, window=Window(self._context, self._new, ripe))

    def scored(self, batch: Batch, intake: Intake, _last_record: int) -> Position:
        taken = window.taken(intake) if (window := batch.window_for(intake)) else self._new
        self._context = context_in(self._context + taken)
        self._pass(len(taken))
        return batch.position

    def refused(self, batch: Batch, error: InputError) -> Batch | None:
        self._pass(len(self._new))
        return super().refused(batch, error)

    def _pass(self, size: int) -> None:
        self._taken, self._new = self._taken + size, self._new[size:]
        self.holding = bool(self._new)
