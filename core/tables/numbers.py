"""A column of written numbers as floats. The decimal mark is decided for the column as a whole."""

import polars as pl

from ..errors import AmbiguousError
from .delimited import Table
from .distinct import per_distinct

_CURRENCY = (
    r"(?:[A-Z]{0,2}\p{Sc}|\b[A-Z]{3}\b|^[A-Z]{3}|[A-Z]{3}$|Rp\.?|kr\.?|Fr\.|"
    r"Rs\.?|zł|Kč|Ft|lei|TL|\u0440\u0443\u0431\.?|円|元|%)"
)
_SIGNED = r"^(?:[-+]?[^-+()]+(?:[eE][-+]\d+)?|[^-+()]+[-+]|\([^-+()]+\))$"
# Groups of two are how lakhs and crores are written.
_SPELLING = {
    ".": r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3})(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?$",
    ",": r"^(?:[0-9]*|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]*)?(?:[eE][-+]?[0-9]+)?$",
}
_EITHER_WAY = r"^[1-9][0-9]{0,2}[.,][0-9]{3}$"


def parse_numbers(values: pl.Series, table: Table | None = None) -> pl.Series:
    """Float64, null where the text is not a finite number.

    The table lets a message name the file and line, and its other columns settle a column such as 1.234, 5.678.
    """
    plain = values.cast(pl.Float64, strict=False)
    if plain.null_count() > values.null_count() or not _is_plainly_decimal(values):
        plain = per_distinct(values, lambda distinct: _read_written(distinct, values, table))
    finite = plain.is_finite()
    return (plain if finite.all() else plain.set(~finite, None)).rename(values.name)


def _is_plainly_decimal(values: pl.Series) -> bool:
    """For text that all parses as floats: whether its dots cannot be thousands marks."""
    proof = r"\.(?:\d{0,2}|\d{4,})$|^[-+]?(?:0?|\d{4,})\.|[eE]"
    return values.head(100).str.contains(proof).any() or not values.str.contains(".", literal=True).any()


def _without_ornament(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The digits with their marks, and whether each number is negative."""
    text = values.str.normalize("NFKC").str.replace("[\u2212\u2013]", "-").str.replace(r"[.,]-{1,2}$", "")
    debit = text.str.contains(r"[\d ](?i:DR|DB)\.?$|[.,]\d\d ?[DS]$")
    text = text.str.replace(r"([\d ])(?i:CR|DR|DB)\.?$|([.,]\d\d) ?[CDHS]$", "${1}${2}")
    text = text.str.replace(_CURRENCY, "").str.replace_all(r"[\s'\u2019]", "")
    digits = text.str.strip_chars("-+()").set(~text.str.contains(_SIGNED), None)
    return digits, debit | text.str.contains(r"^[-(]|-$")


def _proofs(digits: pl.Series) -> dict[str, pl.Series]:
    """For each decimal mark, which values make sense with it alone."""
    point, comma = (digits.str.contains(_SPELLING[mark]).fill_null(False) for mark in ".,")
    return {".": point & ~comma, ",": comma & ~point}


def _read_written(distinct: pl.Series, values: pl.Series, table: Table | None) -> pl.Series:
    digits, negative = _without_ornament(distinct)
    proofs = _proofs(digits)
    marks = [mark for mark, proven in proofs.items() if proven.any()]
    unsettled = distinct.filter(digits.str.contains(_EITHER_WAY))
    if not marks and unsettled.len():
        marks = _marks_in(table) if table else []
    if len(marks) != 1 and unsettled.len():
        place = table.place_of(values, unsettled[0]) if table else values.name
        raise AmbiguousError(
            f"{place}: in {unsettled[0]!r} the mark could separate decimals or thousands, and the column "
            f"{values.name!r} does not settle it. Save the numbers with one decimal mark and no thousands marks."
        )
    with_point = digits.str.replace_all(",", "", literal=True)
    with_comma = digits.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    uses_comma = digits.str.contains(_SPELLING[","]) if marks == [","] else proofs[","]
    text = with_comma.zip_with(uses_comma, with_point.set(~digits.str.contains(_SPELLING["."]).fill_null(False), None))
    size = text.cast(pl.Float64, strict=False)
    return (-size).zip_with(negative, size)


def _marks_in(table: Table) -> list[str]:
    """The decimal marks that the first rows of the whole table show."""
    cells = pl.concat([column.rename("") for column in table.cells.head(200)]).drop_nulls()
    digits, _ = _without_ornament(cells)
    marks = [mark for mark, proven in _proofs(digits).items() if proven.any()]
    has_commas = digits.str.contains(r"^[\d.]+,[\d.,]+$").any()
    return marks or (["."] if table.separator == "," and not has_commas else [])
