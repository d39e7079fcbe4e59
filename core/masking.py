"""Keyed aliases for names: the same in every run, and of no use for guessing names without the key."""

import contextlib
import hmac
import os
import secrets
import tempfile
from dataclasses import replace

import polars as pl

from .home import home
from .records import Records
from .tables.distinct import per_distinct

WITHHELD = "(hidden while names are masked)"


def _key() -> bytes:
    if given := os.environ.get("ODDSIFT_MASK_KEY"):
        return given.encode()
    path = home() / "mask.key"
    if not path.exists():
        # Linking a finished file means that two first runs cannot end up with different keys.
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft, contextlib.suppress(FileExistsError):
            draft.write(secrets.token_hex(32).encode())
            draft.flush()
            os.link(draft.name, path)
    return path.read_bytes()


def has_key() -> bool:
    """Without one, nothing has ever been masked."""
    return bool(os.environ.get("ODDSIFT_MASK_KEY")) or (home() / "mask.key").exists()


def key_fingerprint() -> str:
    return hmac.new(_key(), b"\0fingerprint", "sha256").hexdigest()[:16]


def aliases(names: pl.Series, prefix: str) -> pl.Series:
    key = _key()

    def convert(distinct: pl.Series) -> pl.Series:
        digests = (hmac.new(key, name.encode(), "sha256").hexdigest()[:12] for name in distinct)
        return pl.Series([f"{prefix}-{digest}" for digest in digests], dtype=pl.String)

    return per_distinct(names, convert)


def mask(records: Records, prefix: str) -> Records:
    """Raw text goes too, because any other column may hold the name again."""
    accounts = records.table["account"]
    alias = aliases(accounts, prefix).set(accounts.eq_missing(""), "")  # a record with no name is nobody's
    intakes = [
        replace(intake, raw=pl.DataFrame(), rejected=intake.rejected.with_columns(text=pl.lit(WITHHELD)))
        for intake in records.intakes
    ]
    table = records.table.with_columns(entity=alias, account=alias)
    if "key" in table:  # made from the name, which could be guessed from it
        seed = int.from_bytes(hmac.digest(_key(), b"\0keys", "sha256")[:8])
        table = table.with_columns(pl.when(pl.col("key").is_not_null()).then(pl.col("key").hash(seed)))
    return replace(records, table=table, intakes=intakes)
