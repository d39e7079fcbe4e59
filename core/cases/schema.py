"""The store's tables as they are today. Times are seconds since 1970. A change here needs a migration."""

from typing import Any

import sqlalchemy as sa

NUL_AND_STAND_IN = ("\0", "\ufffd")
"""PostgreSQL refuses the NUL character, which a log may well hold."""


class Text(sa.TypeDecorator[str]):
    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, _dialect: sa.Dialect) -> str | None:
        return value and value.replace(*NUL_AND_STAND_IN)


metadata = sa.MetaData()


def _table(name: str, /, *, key: int = 1, indexed: tuple[str, ...] = (), **columns: Any) -> sa.Table:
    """The first `key` columns are the primary key."""
    made = [
        sa.Column(column, kind, primary_key=number < key, index=column in indexed, autoincrement=False)
        for number, (column, kind) in enumerate(columns.items())
    ]
    return sa.Table(name, metadata, *made)


analyses = _table(
    "analyses",
    id=Text,
    kind=Text,
    name=Text,
    recipe=Text,
    model=Text,
    owner=Text,
    shared=sa.Boolean,
    sample=sa.Boolean,
    changed_at=sa.Double,
)
files = _table(
    "files",
    key=2,
    indexed=("digest",),
    analysis=Text,
    position=sa.Integer,
    name=Text,
    digest=Text,
    among_others=sa.Boolean,
)
settings = _table("settings", id=Text, kind=Text, name=Text, recipe=Text, model=Text, owner=Text, changed_at=sa.Double)
findings = _table(
    "findings",
    indexed=("who",),
    id=Text,
    kind=Text,
    who=Text,
    first=sa.BigInteger,
    last=sa.BigInteger,
    dated=sa.Boolean,
    entity=Text,
    account=Text,
    source_ip=Text,
    merchant=Text,
    source=Text,
    place=Text,
    events=sa.Integer,
    score=sa.Double,
    strength=sa.Double,
    scoring=Text,
    reason=Text,
    evidence=Text,
    feed=Text,
    verdict=Text,
    assignee=Text,
    changed_at=sa.Double,
)
LISTED = tuple(column for column in findings.c if column.name != "evidence")
"""A finding without its records, which are long."""
links = _table("links", key=2, indexed=("finding",), analysis=Text, finding=Text)
changes = _table(
    "changes", indexed=("finding",), id=Text, finding=Text, field=Text, value=Text, author=Text, changed_at=sa.Double
)
rules = _table(
    "rules",
    id=Text,
    field=Text,
    value=Text,
    first=sa.BigInteger,
    last=sa.BigInteger,
    reason=Text,
    expires=sa.BigInteger,
    author=Text,
    changed_at=sa.Double,
)
tickets = _table(
    "tickets",
    key=3,
    ticket=Text,
    account=Text,
    first=sa.BigInteger,
    last=sa.BigInteger,
    title=Text,
    changed_at=sa.Double,
)
directory = _table("directory", account=Text, state=Text, since=sa.BigInteger, changed_at=sa.Double)
feeds = _table(
    "feeds",
    name=Text,
    kind=Text,
    position=Text,
    counts=Text,
    state=Text,
    rate=sa.Double,
    lag=sa.Double,
    last_input_at=sa.Double,
    picture=sa.LargeBinary,
    changed_at=sa.Double,
)
history = _table("history", key=2, feed=Text, batch=sa.BigInteger, events=sa.BigInteger, content=sa.LargeBinary)
alerts = _table(
    "alerts",
    indexed=("sent_at",),
    id=Text,
    feed=Text,
    title=Text,
    body=Text,
    tries=sa.Integer,
    due_at=sa.Double,
    sent_at=sa.Double,
)
