"""Text, tables, times and numbers as people save them."""

import datetime as dt
import gzip
from pathlib import Path
from typing import Any

import polars as pl
import pytest

from core.errors import InputError
from core.files import InputFile
from core.mends import for_page
from core.recipe import Reading
from core.tables import Table, parse_numbers, parse_times, read_table, read_text, text

CLEAN = "time,user,note\n2026-01-05 08:00,José,a b\n2026-01-06 09:30,Søren,\n2026-01-07 10:00,bob,c\n"
ROWS = [("2026-01-05 08:00", "José", "a b"), ("2026-01-06 09:30", "Søren", None), ("2026-01-07 10:00", "bob", "c")]


def table_of(folder: Path, content: str | bytes) -> Table:
    path = folder / "t.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(read_text(InputFile.at(path)))


def wrapped(before: str, after: str) -> str:
    return "".join(",".join(before + cell + after for cell in line.split(",")) + "\n" for line in CLEAN.splitlines())


SAVED: dict[str, str | bytes] = {
    **{f"separator {mark!r}": CLEAN.replace(",", mark) for mark in ",;\t|"},
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "titles": "Login report, January\nExported:,2026-02-01\n\n" + CLEAN,
    "padded titles": "Login report,,\n,,\n" + CLEAN,
    "footer": CLEAN + "\nTotal,3\nEnd of report\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "short row": CLEAN.replace("Søren,", "Søren"),
    "repeated header": CLEAN.replace("Søren,\n", "Søren,\ntime,user,note\n"),
    "padding": wrapped(" ", "\xa0"),
    "quotes": wrapped('"', '"'),
    "padded quotes": wrapped(' "', '" '),
    "single quotes": wrapped("'", "'"),
    "text formulas": wrapped('="', '"'),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving_give_the_same_cells(tmp_path: Path, way: str) -> None:
    table = table_of(tmp_path, SAVED[way])
    assert (table.cells.columns, table.cells.rows()) == (["time", "user", "note"], ROWS)
    assert table.rejected().is_empty()


def test_rows_know_their_lines_and_other_rows_are_counted(tmp_path: Path) -> None:
    table = table_of(tmp_path, 'Report\n\nn,note\n1,"two\nlines, ""quoted"""\n\n2,x,y\nn,note\n3,z\nTotal,3\n')
    assert table.cells.rows() == [("1", 'two\nlines, "quoted"'), ("2", "x,y"), ("3", "z")]
    assert (table.lines.to_list(), table.ignored) == ([4, 7, 9], 3)
    assert table.rejected().select("line", "text").rows() == [(7, "2,x,y")]


@pytest.mark.parametrize("notes", [['"a', "b", "c"], ['"a', "b", 'c"'], ['5" disk', "b", '"c"d'], ['"a', '"b', '"c']])
def test_stray_quotes_swallow_no_row(tmp_path: Path, notes: list[str]) -> None:
    table = table_of(tmp_path, "n,note\n" + "".join(f"{at},{note}\n" for at, note in enumerate(notes)))
    assert table.cells["note"].to_list() == notes


@pytest.mark.parametrize(
    ("content", "columns", "height"),
    [
        ("1.5,2\n3,4.25\n", ["column 1", "column 2"], 2),
        ("1,5;2,5\n3,5;4,5\n", ["column 1", "column 2"], 2),
        ("0,1,2\n1.5,2,3\n", ["0", "1", "2"], 1),
        ("amount\n1,5\n20\n3,25\n", ["amount"], 3),
        ("1.5\n\n2.5\n", ["column 1"], 2),
        ("Readings\nvalue\n1\n2\n", ["value"], 2),
        ("a,A,,*\n1,2,3,4\n", ["a", "A (2)", "column 3", "(*)"], 1),
    ],
)
def test_headers(tmp_path: Path, content: str, columns: list[str], height: int) -> None:
    cells = table_of(tmp_path, content).cells
    assert (cells.columns, cells.height) == (columns, height)


REFUSED = {
    "is empty": b" \n",
    "picture": b"\x89PNG\r\n\x1a\n" + bytes(range(256)),
    "not text": bytes(range(256)) * 4,
    "workbook": b"PK\x03\x04",
    "JSON": b'{"user": "a"}\n',
    "XML": b'<?xml version="1.0"?>\n<a/>',
    "cut short": gzip.compress(CLEAN.encode())[:-12],
    "no rows": b"time,user\n",
    "line 2: longer": b"a,b\n" + b"x" * (2 << 20),
    "2,000 columns": b"1," * 3000,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_file_and_the_cause(tmp_path: Path, cause: str) -> None:
    with pytest.raises(InputError, match=f"^t.csv.*{cause}"):
        table_of(tmp_path, REFUSED[cause])


def test_size_limits(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(text, "MAX_BYTES", 1000)
    monkeypatch.setattr(text, "MAX_UNPACKED_BYTES", 2000)
    with pytest.raises(InputError, match="over the limit"):
        table_of(tmp_path, CLEAN * 20)
    with pytest.raises(InputError, match="unpacks to over"):
        table_of(tmp_path, gzip.compress(CLEAN.encode() * 100))


def times_of(texts: list[str], **settings: Any) -> list[str | None]:
    values = parse_times(pl.Series("time", texts), Reading(**settings)).values
    return values.dt.strftime("%F %T%.f").to_list()


SPELLINGS = [
    *("2026-01-25T14:30:00Z", "2026-01-25 14:30", "2026-01-25T14:30:00.000000000Z", "2026-01-25 14:30:00,000"),
    *("2026-01-25T16:30:00+02:00", "2026-01-25 09:30:00 -0500", "2026-01-25T15:30:00+01", "2026-01-25t14:30:00z"),
    *("2026-01-25 15:30:00 CET", "2026-01-25 20:00:00 UTC+5:30", "2026/1/25 14:30:00", "2026年1月25日 14:30"),
    *("25/01/2026 14:30", "25.1.26 14:30:00", "25.01.2026 14.30.00", "25/01/2026 2:30 p.m.", "14:30 25-01-2026"),
    *(
        "Jan 25, 2026 2:30:00\u202fPM",
        "25-JAN-26 14:30",
        "25. Januar 2026 14:30",
        "Sunday, January 25th 2026 at 2:30PM",
    ),
    *("Sun Jan 25 14:30:00 UTC 2026", "Sun, 25 Jan 2026 15:30:00 +0100", "[25/Jan/2026:15:30:00 +0100]"),
    *("1769351400", "1769351400.0", "1769351400000", "1769351400000000", "1769351400000000000"),
    *("46047.604167", "46047,604167", "20260125T143000", "20260125T153000+0100", "20260125143000", "202601251430"),
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_a_time(spelling: str) -> None:
    assert times_of([spelling]) == ["2026-01-25 14:30:00"]


def test_spellings_mix_in_one_column() -> None:
    assert set(times_of(SPELLINGS)) == {"2026-01-25 14:30:00"}


@pytest.mark.parametrize(
    "junk", ["soon", "12", "2026-02-30 08:00:00", "2026-01-05 25:00", "0001-01-01T00:00:00Z", "2026-01-05 08:00 IST"]
)
def test_what_is_no_time_is_null(junk: str) -> None:
    assert times_of([junk, "2026-01-05 08:00:00.25"]) == [None, "2026-01-05 08:00:00.250"]


def test_noon_and_midnight() -> None:
    assert times_of(["1/25/26 12:05 AM", "1/2/26 12:05 PM"]) == ["2026-01-25 00:05:00", "2026-01-02 12:05:00"]


def test_day_against_month(tmp_path: Path) -> None:
    table = table_of(tmp_path, "time,n\n01/01/2026,1\n01/02/2026,2\n")
    with pytest.raises(InputError, match=r"t.csv, line 3: '01/02/2026'.*--date-order day-first") as refusal:
        parse_times(table.cells["time"], Reading(year=None), table)
    assert "Date order" in for_page(refusal.value)
    assert times_of(["01/02/2026"], date_order="day-first") == ["2026-02-01 00:00:00"]
    assert times_of(["01/02/2026", "13/02/2026"], date_order="month-first") == ["2026-01-02 00:00:00", None]
    with pytest.raises(InputError, match="has the day first, but"):
        times_of(["13/01/2026", "01/13/2026"])
    with pytest.raises(InputError, match="four digits"):
        times_of(["26-01-13", "26-01-14", "26-01-15"])


def test_clock_changes_lose_no_row() -> None:
    texts = ["2026-03-29 02:30:00", "2026-10-25 02:30:00", "2026-07-01T12:00:00Z", "1782907200"]
    times = parse_times(pl.Series(texts), Reading(timezone="Europe/Berlin", year=None))
    moments = [(3, 29, 1, 30), (10, 25, 0, 30), (7, 1, 12, 0), (7, 1, 12, 0)]
    assert times.values.to_list() == [dt.datetime(2026, *moment, tzinfo=dt.UTC) for moment in moments]
    assert times.notes == ("Times with no zone were read as Europe/Berlin.",)


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["1", "-2.5", "1e3", "nan", "inf", None], [1, -2.5, 1000, None, None, None]),
        (["1.234,5", "1.234", "-0,5", "1 234,50 €", "12,-"], [1234.5, 1234, -0.5, 1234.5, 12]),
        (["$1,234.50", "1,234", "(12.00)", "12.00-", "-$3", "USD 4"], [1234.5, 1234, -12, -12, -3, 4]),
        (["1'234.50", "1,23,456.00", "\u22125", "7 DR", "7 CR", "\uff11\uff12"], [1234.5, 123456, -5, -7, 7, 12]),
        (["1.234", "0.125"], [1.234, 0.125]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1.5", "n/a", "about 3", "1.2.3", "2026-01-05", "-"], [1.5, None, None, None, None, None]),
    ],
)
def test_numbers(texts: list[str | None], numbers: list[float | None]) -> None:
    assert parse_numbers(pl.Series(texts)).to_list() == numbers


def test_ambiguous_numbers_are_settled_by_the_table_or_named(tmp_path: Path) -> None:
    table = table_of(tmp_path, "a;b\n1.234;2,5\n")
    assert parse_numbers(table.cells["a"], table).to_list() == [1234]
    table = table_of(tmp_path, "a;b\n7;x\n1.234;y\n")
    with pytest.raises(InputError, match=r"t.csv, line 3: in '1.234'.*Save the numbers"):
        parse_numbers(table.cells["a"], table)
