"""Opening the store: SQLite in the home folder, or whatever ODDSIFT_DATABASE_URL names."""

import errno
import os
import secrets
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from ..errors import InputError
from ..home import DATABASE_FILE, home
from .schema import NUL_AND_STAND_IN

REVISION = "0001"
BATCH = 5000
WRITE_LOCK = 0x0DD51F7
POLARS_TYPES: dict[type, Any] = {str: pl.String, int: pl.Int64, float: pl.Float64, bool: pl.Boolean, bytes: pl.Binary}


class StoreError(InputError):
    """The store cannot be read or written. Nothing of the failed change was kept."""


def new_id() -> str:
    """Ids sort in the order in which they were made."""
    return f"{time.time_ns():016x}{secrets.token_hex(8)}"


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (sa.exc.SQLAlchemyError, sqlite3.Error, OSError) as error:
        cause = str(getattr(error, "orig", None) or getattr(error, "strerror", None) or error).splitlines()[0]
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG) or "is full" in cause or "No space" in cause:
            raise StoreError(
                "The disk is full, so this was not saved. Earlier work is safe. Free some space."
            ) from error
        raise StoreError(f"The store cannot be used ({cause}). Check its disk, or ODDSIFT_DATABASE_URL.") from error


class Database:
    def __init__(self, url: str, folder: Path, revision: str = REVISION) -> None:
        self.folder = folder
        with plain_errors():
            address = sa.make_url(url)
            self._sqlite = address.get_backend_name() == "sqlite"
            if self._sqlite:
                Path(address.database or "").touch(0o600)  # its journal files take the same mode
                self.engine = sa.create_engine(address, connect_args={"timeout": 60, "isolation_level": None})
                sa.event.listen(self.engine, "connect", self._prepare_sqlite)
            else:
                try:
                    self.engine = sa.create_engine(address.set(drivername="postgresql+psycopg"), pool_pre_ping=True)
                except ImportError:
                    raise StoreError('PostgreSQL needs its driver. Install it with: pip install ".[team]"') from None
        self.migrate(revision)

    @staticmethod
    def _prepare_sqlite(connection: Any, _record: object) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Sees the store as it was at one moment."""
        with plain_errors(), self.engine.begin() as connection:
            connection.exec_driver_sql("BEGIN" if self._sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """One writer at a time, so that each sees all that the others did. On disk when the block ends."""
        with plain_errors(), self.engine.begin() as connection:
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE" if self._sqlite else f"SELECT pg_advisory_xact_lock({WRITE_LOCK})"
            )
            yield connection

    def revision(self) -> str | None:
        with self.reading() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def migrate(self, revision: str = REVISION) -> None:
        found = self.revision()
        if found == revision:
            return
        if found and found > REVISION:
            raise StoreError(f"The store was made by a newer Oddsift (schema {found}). Upgrade Oddsift.")
        from alembic import command, config

        with self.writing() as connection:
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
            command.upgrade(settings, revision)

    def frame(self, query: "sa.Select[*tuple[Any, ...]] | sa.Table") -> pl.DataFrame:
        with self.reading() as connection:
            return frame_of(connection, query)


def _polars_schema(columns: Iterable[Any]) -> dict[str, Any]:
    return {column.name: POLARS_TYPES[getattr(column.type, "impl", column.type).python_type] for column in columns}


def frame_of(connection: sa.Connection, query: "sa.Select[*tuple[Any, ...]] | sa.Table") -> pl.DataFrame:
    select = query.select() if isinstance(query, sa.Table) else query
    schema = _polars_schema(select.selected_columns)
    # The driver's own tuples, a batch at a time, take half as long as SQLAlchemy's rows.
    with connection.execute(select) as result:
        parts = [pl.DataFrame(rows, schema, orient="row") for rows in iter(lambda: result.cursor.fetchmany(BATCH), [])]
    return pl.concat(parts, rechunk=True) if parts else pl.DataFrame(schema=schema)


def version_of(connection: sa.Connection, table: sa.Table) -> tuple[object, ...]:
    """Changes whenever the table does."""
    return tuple(connection.execute(sa.select(sa.func.count(), sa.func.max(table.c.changed_at))).one())


def batches(values: Sequence[str]) -> Iterator[Sequence[str]]:
    """Few enough for one statement. No values are one empty batch."""
    return (values[at : at + BATCH] for at in range(0, max(1, len(values)), BATCH))


def put(connection: sa.Connection, table: sa.Table, rows: pl.DataFrame | Sequence[Mapping[str, Any]]) -> None:
    """Inserts the rows. Of one that is there already, the columns given are replaced.

    They go straight to the driver, since SQLAlchemy takes longer over each value than the database does.
    """
    if not len(rows):
        return
    if not isinstance(rows, pl.DataFrame):
        rows = pl.DataFrame(rows, _polars_schema(table.c[name] for name in rows[0]))
    quote, key = connection.dialect.identifier_preparer.quote, table.primary_key.columns.keys()
    names, mark = list(map(quote, rows.columns)), "?" if connection.dialect.paramstyle == "qmark" else "%s"
    statement = (
        f"INSERT INTO {quote(table.name)} ({', '.join(names)}) VALUES ({', '.join([mark] * len(names))}) "
        f"ON CONFLICT ({', '.join(map(quote, key))}) DO UPDATE SET "
        + ", ".join(f"{name} = excluded.{name}" for name in names)
    )
    storable = rows.with_columns(pl.col(pl.String).str.replace_all(*NUL_AND_STAND_IN, literal=True))
    # In the key's order, an index grows a page at a time.
    for part in storable.sort(key, maintain_order=True).iter_slices(BATCH):
        connection.exec_driver_sql(statement, part.rows())


def address() -> str:
    return (
        os.environ.get("ODDSIFT_DATABASE_URL")
        or sa.URL.create("sqlite", database=str(home() / DATABASE_FILE)).render_as_string()
    )


_opened = cache(Database)


def database() -> Database:
    with plain_errors():
        return _opened(address(), home())
