"""Alerts wait in the store until their receiver has taken them."""

import hashlib
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

import polars as pl
import sqlalchemy as sa

from ..cases.database import Database, StoreError, new_id, put
from ..cases.schema import alerts
from ..errors import InputError
from .feed import without_secrets

LONGEST_WAIT_SECONDS = 300


def link(finding: str | None) -> str:
    base = os.environ.get("ODDSIFT_URL", "http://127.0.0.1:8501").rstrip("/")
    return f"{base}/triage?finding={finding}" if finding else f"{base}/monitor"


class Alerter:
    """Each receiver has its own queue, so one that is down holds up no other, and causes no repeats at them."""

    def __init__(self, store: Database, feed: str, urls: Sequence[str], per_minute: int) -> None:
        self._store, self._feed, self._per_minute = store, feed, per_minute
        self._receivers = {}
        for url in urls:
            import apprise

            logging.getLogger("apprise").disabled = True  # its messages quote the address
            receiver = apprise.Apprise()
            if not receiver.add(url):
                raise InputError(
                    f"{without_secrets(url).partition(':')[0]}:// ...: not an alert address that apprise knows."
                )
            self._receivers[hashlib.sha256(url.encode()).hexdigest()[:8]] = (receiver, deque[float](maxlen=per_minute))

    def add(self, connection: sa.Connection, messages: Sequence[tuple[str, str]]) -> None:
        """In the transaction that stores the findings, so that none can be stored and not alerted."""
        rows = [
            {
                "id": f"{receiver} {new_id()}",
                "feed": self._feed,
                "title": title,
                "body": body,
                "tries": 0,
                "due_at": 0.0,
            }
            for title, body in messages
            for receiver in self._receivers
        ]
        put(connection, alerts, rows)

    def _send_next(self, key: str) -> bool:
        receiver, sent = self._receivers[key]
        if len(sent) == self._per_minute and time.monotonic() - sent[0] < 60:
            return False
        waiting = alerts.select().where(
            alerts.c.feed == self._feed, alerts.c.sent_at.is_(None), alerts.c.id.startswith(key)
        )
        for alert in (
            self._store.frame(waiting.order_by("id").limit(1))
            .filter(pl.col("due_at") <= time.time())
            .iter_rows(named=True)
        ):
            taken = bool(receiver.notify(alert["body"], alert["title"], body_format="text"))
            sent.append(time.monotonic())
            retry = {
                "tries": alert["tries"] + 1,
                "due_at": time.time() + min(LONGEST_WAIT_SECONDS, 2 ** min(alert["tries"], 10)),
            }
            with self._store.writing() as connection:
                connection.execute(
                    alerts.update()
                    .where(alerts.c.id == alert["id"])
                    .values({"sent_at": time.time()} if taken else retry)
                )
            return taken
        return False

    def waiting(self) -> int:
        unsent = sa.select(sa.func.count()).where(alerts.c.feed == self._feed, alerts.c.sent_at.is_(None))
        return int(self._store.frame(unsent).item())

    def send_due(self) -> None:
        for key in self._receivers:
            while self._send_next(key):
                pass

    def keep_sending(self, stopping: threading.Event) -> None:
        def send(key: str) -> None:
            while not stopping.is_set():
                with suppress(StoreError):
                    if self._send_next(key):
                        continue
                stopping.wait(0.3)

        for key in self._receivers:
            threading.Thread(target=send, args=(key,), daemon=True).start()
