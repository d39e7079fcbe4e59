"""A SeedLink server, as the last minutes of each channel."""

import io
import logging
import math
import re
import threading
import time
from typing import Any

import obspy
from obspy.clients.seedlink.client.seedlinkconnection import SeedLinkConnection
from obspy.clients.seedlink.slpacket import SLPacket

from ..errors import InputError
from .feed import RETRY_SECONDS, Batch, Feed, Position

KEPT_SECONDS = 900
SETTLE_SECONDS = 30
"""An event's duration and class need its coda."""
BATCH_SECONDS = 3


class SeedLinkFeed(Feed):
    def __init__(self, address: str) -> None:
        """`address` is HOST:PORT/NET_STA:SELECTOR,...; with no streams, the server's one station."""
        parts = re.fullmatch(
            r"(?:seedlink://)?([\w.-]+)(?::(\d+))?(?:/(\w+_\w+(?::[\w?. ]+)?(?:,\w+_\w+(?::[\w?. ]+)?)*))?", address
        )
        if not parts:
            raise InputError(f"--seedlink {address}: write it like host:18000/VG_MEPAS:HHZ,VG_MELAB:HHZ.")
        self._server, self._streams = f"{parts[1]}:{parts[2] or 18000}", parts[3]
        super().__init__(f"seedlink {self._server}" + (f"/{self._streams}" if self._streams else ""))
        self._lock, self._traces, self._fresh, self._polled = threading.Lock(), obspy.Stream(), False, 0.0

    def start(self, position: Position) -> None:
        logging.getLogger("obspy.clients.seedlink").setLevel(logging.CRITICAL + 1)
        threading.Thread(target=self._receive, args=(position.get("until"),), daemon=True).start()

    def _connect(self, until: float | None) -> Any:
        connection = SeedLinkConnection(timeout=120)
        connection.set_sl_address(self._server)
        connection.set_net_delay(RETRY_SECONDS)
        if until:  # from a little earlier, so that the detector has a background
            connection.begin_time = obspy.UTCDateTime(until - KEPT_SECONDS / 3)
        if self._streams:
            connection.parse_stream_list(self._streams, "")
        else:
            connection.set_uni_params("", -1, None)
        return connection

    def _receive(self, until: float | None) -> None:
        while not self.stopping.is_set():
            self.trouble, connection = "Connecting.", self._connect(until)
            try:
                while isinstance(packet := connection.collect(), SLPacket) and not self.stopping.is_set():
                    if packet.get_type() not in (SLPacket.TYPE_SLINF, SLPacket.TYPE_SLINFT):
                        trace = packet.get_trace()
                        self.trouble, until = None, trace.stats.endtime.timestamp
                        with self._lock:
                            self._traces += trace
                            self._fresh = True
            except Exception:  # ObsPy's client fails in many ways, and the answer to all is to connect again
                self.trouble = "The connection broke. Reconnecting."
            connection.close()
            self.stopping.wait(RETRY_SECONDS)

    def poll(self, position: Position) -> Batch | None:
        if not self._fresh or time.monotonic() - self._polled < BATCH_SECONDS:
            return None
        buffer = io.BytesIO()
        with self._lock:
            self._fresh, self._polled = False, time.monotonic()
            self._traces.merge(-1).write(buffer, "MSEED")
            end = max(trace.stats.endtime for trace in self._traces)
            self._traces.trim(end - KEPT_SECONDS)
        moved = {**position, "until": end.timestamp}
        settled = (-math.inf, end.timestamp - SETTLE_SECONDS)
        return Batch([self.chunk(self.name, buffer.getvalue())], moved, onsets_within=settled)
