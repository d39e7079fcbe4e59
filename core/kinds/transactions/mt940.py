"""The entries of an MT940 statement. One that cannot be read has no date, and so costs one row."""

import re

import polars as pl

from ...tables.text import decode

_FIELD = re.compile(r"^:(\d\d[A-Z]?|NS):", re.MULTILINE)
_ENTRY = (
    r"(?i)^(?<day>[0-9]{6})(?:[0-9 ]{2}){0,2}(?<mark>R?[DC])[A-Z]? ?(?<size>[0-9,]{1,15})(?<code>[A-Z][A-Z0-9 ]{3})?"
    r"(?:.{0,16}?//.{0,23}|.{0,16})(?<more>.+)?"
)
_SEPA_KEYS = "IBAN|BIC |EREF|MREF|CRED|PURP|MDAT|ABWA|ABWE|SQTP|ORCR|ORMR|DDAT|KREF|DEBT|COAM|OAMT"


def _date(written: pl.Expr) -> pl.Expr:
    """Banks that count 30 days in every month write 30 February, and mean its last day."""
    february = ("20" + written.str.head(4) + "01").str.to_date("%Y%m%d", strict=False).dt.month_end()
    day = ("20" + written).str.to_date("%Y%m%d", strict=False)
    return day.fill_null(pl.when(written.str.contains("^..02(?:29|3[01])$")).then(february)).cast(pl.String)


def mt940_entries(source: str, stored: bytes, notes: list[str]) -> pl.DataFrame:
    text = decode(source, stored)
    notes += text.notes
    parts = _FIELD.split(text.content.decode())
    fields = pl.DataFrame({"tag": parts[1::2], "value": parts[2::2]}, dict.fromkeys(("tag", "value"), pl.String))
    tag, value, details, purpose = map(pl.col, ("tag", "value", "details", "purpose"))
    entries = fields.with_columns(
        account=pl.when(tag == "25").then(value.str.strip_chars().str.head(100)).forward_fill(),
        currency=pl.when(tag.is_in(["60F", "60M"])).then(value.str.slice(7, 3)).forward_fill(),
        details=pl.when(tag.shift(-1) == "86").then(value.shift(-1).str.head(1000).str.strip_chars()),
    ).filter(tag == "61")

    def subfields(numbers: str) -> pl.Expr:
        """German banks divide the details by ?00 to ?63, and break lines anywhere."""
        found = pl.col("divided").str.extract_all(rf"\?(?:{numbers})[^?]*")
        return found.list.join("").str.replace_all(r"\?..", "").replace("", None)

    entries = (
        entries.with_columns(
            line=value.str.strip_chars().str.extract_groups(_ENTRY),
            divided=details.str.replace_all(r"[ \t]*\n", "").str.extract(r"^[0-9]{3}\?[0-9]{2}.*", 0),
        )
        .unnest("line")
        .with_columns(purpose=subfields("2[0-9]"))
    )
    sign = pl.when(pl.col("mark").str.to_uppercase().is_in(["D", "RC"])).then(pl.lit("-")).otherwise(pl.lit(""))
    memo = pl.coalesce(
        purpose.str.extract(rf"SVWZ\+(.+?)(?:(?:{_SEPA_KEYS})\+|$)"),
        purpose,
        pl.when(pl.col("divided").is_null()).then(details.replace("", None)),
        "more",
    )
    return entries.select(
        date=_date(pl.col("day")),
        amount=sign + pl.col("size").str.strip_suffix(",").str.replace(",", ".", literal=True),
        currency="currency",
        account="account",
        payee=subfields("3[23]"),
        category="code",
        memo=pl.when(pl.col("day").is_null()).then(":61:" + value.str.head(200).str.strip_chars()).otherwise(memo),
        id=pl.lit(None, pl.String),
    )
