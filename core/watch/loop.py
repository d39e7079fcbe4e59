"""The one loop: take a batch, score it, and commit position, history, findings and alerts together."""

import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl
import sqlalchemy as sa

from ..cases import knowledge, schema, triage
from ..cases.database import Database, StoreError, put
from ..errors import InputError
from ..events import Kind
from ..model import Model
from ..pipeline import Analysis
from ..recipe import Recipe
from ..timeline import DAY, HOUR
from . import history, news
from .alerts import Alerter, link
from .feed import Batch, Feed, Position
from .scoring import Scored, score

POLL_SECONDS = 0.25
HEARTBEAT_SECONDS = 3
COUNTS = ("events_total", "findings_total", "ignored", "late", "malformed", "dropped")


@dataclass(frozen=True)
class Settings:
    alert_urls: Sequence[str] = ()
    alerts_a_minute: int = 30
    silence_minutes: float = 60
    limits: history.Limits = field(default_factory=history.Limits)


class Watcher:
    def __init__(
        self, store: Database, kind: Kind, model: Model, recipe: Recipe, feed: Feed, settings: Settings
    ) -> None:
        Analysis(kind, (), recipe, model)  # refuses a model of another kind before anything is taken
        self._store, self._kind, self._model, self._recipe = store, kind, model, recipe
        self.feed, self._settings, self.name = feed, settings, f"{kind.name} from {feed.name}"
        self._alerter = Alerter(store, self.name, settings.alert_urls, settings.alerts_a_minute)
        known = store.frame(schema.feeds.select().where(schema.feeds.c.name == self.name)).to_dicts()
        self._position: Position = json.loads(known[0]["position"]) if known else {}
        self._counts = Counter[str](json.loads(known[0]["counts"]) if known else {})
        self._history = history.load(store, self.name, model.memory.history, settings.limits)
        self._before = self._counts.copy()
        self._last_input = self._last_batch = time.time()
        self._silent, self._last_beat, self._last_expiry, self._rate = False, 0.0, 0.0, 0.0

    @property
    def summary(self) -> dict[str, Any]:
        taken = {
            "events": self._counts["events_total"] - self._before["events_total"],
            "findings": self._counts["findings_total"] - self._before["findings_total"],
        }
        return {
            "kind": self._kind.name,
            "feed": self.name,
            **taken,
            **{name: self._counts[name] for name in COUNTS},
            "alerts_waiting": (waiting := self._alerter.waiting()),
            "notes": self.feed.notes + [f"Alerts not yet sent: {waiting:,}. They are tried again."] * bool(waiting),
        }

    def _status(self, state: str | None = None) -> dict[str, Any]:
        state = state or self.feed.trouble or ("Silent" if self._silent else "Running")
        return {"name": self.name, "kind": self._kind.name, "state": state, "changed_at": time.time()}

    def _write(self, connection: sa.Connection, position: Position, counts: Counter[str], **more: object) -> None:
        stored = connection.scalar(sa.select(schema.feeds.c.counts).where(schema.feeds.c.name == self.name))
        if json.loads(stored or "{}").get("batches", 0) != self._counts["batches"]:
            raise InputError(f"Another process is watching {self.name}. Stop one of them.")
        put(
            connection,
            schema.feeds,
            [{**self._status(), "position": json.dumps(position), "counts": json.dumps(counts), **more}],
        )

    def _record(self, connection: sa.Connection, found: pl.DataFrame) -> int:
        """Stores the findings with their alerts, and gives how many are new."""
        gap_seconds, context = self._kind.merge_gap_seconds, knowledge.context(self._store)
        before = news.loud(connection, found, gap_seconds, context)
        stored = triage.record(connection, found, feed=self.name, gap_seconds=gap_seconds)
        self._alerter.add(connection, news.messages(before, news.loud(connection, found, gap_seconds, context)))
        return int(stored["is_new"].sum())

    def _commit(self, batch: Batch, scored: Scored | None) -> None:
        now, counts, position, whole = (
            time.time(),
            self._counts + batch.counts + Counter(batches=1),
            batch.position,
            self._history,
        )
        del counts["lines"]
        facts: dict[str, object] = {"last_input_at": now}
        if scored:
            read = scored.analysis.records
            by_record = read.table["record"].to_numpy().max(initial=0) if "record" in read.table else 0
            last_record = int(by_record) or len(scored.fresh) + batch.records_done
            position = self.feed.scored(batch, read.intakes[0], last_record)
            position |= {"onsets": scored.onsets} if scored.onsets else {}
            counts += scored.counts + Counter(late=history.late(scored.history, self._history))
            whole = history.trimmed(pl.concat([scored.earlier, scored.history]), self._settings.limits)
            facts |= self._health(scored, now)
        with self._store.writing() as connection:
            if scored and scored.findings.height:
                counts["findings_total"] += self._record(connection, scored.findings)
            if scored and scored.history.height:
                added = scored.history if scored.earlier.height == self._history.height else None
                history.save(connection, self.name, counts["batches"], added, whole, self._settings.limits)
            self._write(connection, position, counts, **facts)
        self._position, self._counts, self._history = position, counts, whole
        self._last_input, self._silent = now, False

    def _health(self, scored: Scored, now: float) -> dict[str, object]:
        self._rate = 0.5 * self._rate + 0.5 * scored.counts["events_total"] / max(now - self._last_batch, POLL_SECONDS)
        self._last_batch, facts = now, dict[str, object](rate=self._rate)
        if scored.fresh.size:
            analysis = scored.analysis
            if latest := analysis.events.table[scored.fresh].select(pl.col("time").max().dt.epoch("s")).item():
                facts["lag"] = max(0.0, now - latest)
            if "start_s" in analysis.events.table:
                from ..kinds.video.views import latest_picture

                facts["picture"] = latest_picture(analysis, int(scored.fresh[-1]))
        return facts

    def step(self) -> bool:
        """Whether there was anything to take."""
        batch, scored = self.feed.poll(self._position), None
        if batch is None:
            return False
        context = knowledge.context(self._store)
        try:
            if batch.files:
                scored = score(self._kind, self._model, self._recipe, self._history, context, batch)
        except InputError as error:
            batch = self.feed.refused(batch, error)
        while batch:
            try:
                self._commit(batch, scored)
                break
            except StoreError:
                # What a live feed has sent cannot be asked for again, so the batch waits for the store.
                if self.feed.stopping.wait(2):
                    raise
        return True

    def _beat(self, state: str | None = None) -> None:
        now, quiet_for = time.time(), self._settings.silence_minutes * 60
        fell_silent = not self._silent and 0 < quiet_for < now - self._last_input
        self._silent |= fell_silent
        self._rate *= 0.5 if now - self._last_batch > 2 * HEARTBEAT_SECONDS else 1
        with self._store.writing() as connection:
            self._write(connection, self._position, self._counts, **self._status(state), rate=self._rate)
            if fell_silent:
                words = f"Nothing has come for {self._settings.silence_minutes:g} minutes.\n{link(None)}"
                self._alerter.add(connection, [(f"Oddsift: {self.name} has fallen silent", words)])
            if now - self._last_expiry > HOUR:
                self._last_expiry = now
                self._expire(connection, now - self._settings.limits.keep_days * DAY)
        self._last_beat = now

    def _expire(self, connection: sa.Connection, before: float) -> None:
        findings = schema.findings
        unworked = findings.c.id.not_in(
            sa.union(sa.select(schema.changes.c.finding), sa.select(schema.links.c.finding))
        )
        connection.execute(
            findings.delete().where(findings.c.feed == self.name, findings.c.changed_at < before, unworked)
        )
        connection.execute(
            schema.alerts.delete().where(schema.alerts.c.feed == self.name, schema.alerts.c.sent_at < time.time() - DAY)
        )

    def catch_up(self) -> None:
        """A feed that pushes has caught up once it has paused for a few seconds."""
        self.feed.start(self._position)
        while self.step() or self.feed.holding or time.time() - self._last_input < self.feed.pause_seconds:
            time.sleep(0.01)
        self._beat("Stopped")
        self._alerter.send_due()
        self.feed.stopping.set()

    def run(self) -> None:
        self.feed.patient = True
        self.feed.start(self._position)
        self._alerter.keep_sending(self.feed.stopping)
        while not self.feed.stopping.is_set():
            try:
                if time.time() - self._last_beat > HEARTBEAT_SECONDS:
                    self._beat()
                took = self.step()
            except StoreError:
                took = False
            self.feed.stopping.wait(0.02 if took else POLL_SECONDS)
        self.step()
        self._beat("Stopped")
