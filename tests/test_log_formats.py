"""Vendors' logs: each format, the traps, and the account of every record."""

import gzip
import json
import random
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
from test_log_formats_samples import LINES, OKTA, SAMPLES, SSHD, WHO, XML, as_lines

from core.errors import InputError
from core.files import InputFile
from core.kinds.logs.formats import documents
from core.kinds.logs.read import looks_like_log, read_logs
from core.recipe import Reading
from core.records import Records

FAILED = f"Jan 15 08:00:00 gate sshd[1]: {SSHD[0]}\n"


def saved(folder: Path, content: str | bytes, name: str = "0") -> InputFile:
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return InputFile.at(folder / name)


def read(folder: Path, *contents: str | bytes, among_others: bool = False, **settings: Any) -> Records:
    files = [replace(saved(folder, each, str(at)), among_others=among_others) for at, each in enumerate(contents)]
    return read_logs(files, Reading(**{"year": 2026} | settings))


def damaged(content: bytes, rng: random.Random) -> bytes:
    pieces = [b"", b'"', b"\n", b"\\", b"\x00", b"\xff", b"{", b"]", b",", b"9" * 30, b"null", b"\\ud800", b" ", b"|"]
    for _ in range(rng.randint(1, 4)):
        at, start = rng.randrange(len(content) + 1), rng.randrange(len(content) + 1)
        piece = rng.choice([*pieces, content[start : start + 60], "é".encode()])
        content = content[:at] + piece + content[at + rng.choice([0, 0, 1, 3, 20, 300]) :]
    return content


@pytest.mark.parametrize("name", SAMPLES)
def test_each_format(tmp_path: Path, name: str) -> None:
    records = read(tmp_path, SAMPLES[name])
    found = records.table.select("entity", "source_ip", "success", records.table["time"].dt.strftime("%F %T"))
    assert found.rows() == [(user, ip, ok, f"2026-01-15 {at}") for user, ip, ok, at in WHO]
    assert records.intakes[0].rejected.is_empty()
    assert not any("not UTF-8" in note for note in records.intakes[0].notes)
    assert looks_like_log(saved(tmp_path, SAMPLES[name]))


def test_wrappings(tmp_path: Path) -> None:
    long_line = json.dumps([record | {"padding": "x" * 600_000} for record in OKTA])
    for content in (gzip.compress(SAMPLES["okta"].encode()), XML.encode("utf-16"), long_line):
        assert read(tmp_path, content).table.height == 2


def test_programs_mix_in_one_file(tmp_path: Path) -> None:
    assert read(tmp_path, "".join(LINES.values())).table.height == 2 * len(LINES)


def test_a_user_name_cannot_pass_for_another_program(tmp_path: Path) -> None:
    quoted = [f"Jan 15 08:00:00 gate sshd[1]: Invalid user {line}\n" for line in "".join(LINES.values()).splitlines()]
    assert read(tmp_path, FAILED + "".join(quoted)).table.height == 1


def test_pam_counts_only_where_sshd_is_silent(tmp_path: Path) -> None:
    pam = "Jan 15 08:00:00 {} sshd[1]: pam_unix(sshd:auth): authentication failure; rhost=192.0.2.1  user=ann\n"
    more = "Jan 15 08:00:09 old sshd[1]: PAM 2 more authentication failures; rhost=192.0.2.1  user=ann\n"
    records = read(tmp_path, pam.format("gate") + FAILED + pam.format("old") + more)
    assert records.table["record"].to_list() == [2, 3, 4, 4]


def test_half_an_xml_event_is_rejected(tmp_path: Path) -> None:
    records = read(tmp_path, XML[: XML.rindex("</EventData>") - 20])
    assert (records.table.height, records.intakes[0].rejected["cause"].to_list()) == (1, ["The event is cut short."])


def test_the_hour_that_comes_twice(tmp_path: Path) -> None:
    lines = [f"Oct 25 {at}:00 gate sshd[1]: {SSHD[0]}\n" for at in ("01:50", "02:50", "02:10", "03:10")]
    times = read(tmp_path, "".join(lines), timezone="Europe/Berlin").table["time"]
    assert times.dt.strftime("%R").to_list() == ["23:50", "00:50", "01:10", "02:10"]


@pytest.mark.parametrize(
    ("names", "groups"),
    [
        (["CORP\\Ann", "ann@example.com", "ANN"], [0, 0, 0]),
        (["ann@a.example", "ann@b.example", "A\\ann", "ann"], [0, 1, 0, 3]),
        (["NORTH\\ann", "SOUTH\\ann", "north\\ANN"], [0, 1, 0]),
    ],
)
def test_spellings_of_a_user(tmp_path: Path, names: list[str], groups: list[int]) -> None:
    table = read(tmp_path, "time,user\n" + "".join(f"2026-01-15 08:00,{name}\n" for name in names)).table
    accounts = table["account"].to_list()
    assert [accounts.index(account) for account in accounts] == groups
    assert table["entity"].to_list() == [names[at] for at in groups]


def test_rotated_files_that_overlap(tmp_path: Path) -> None:
    later = FAILED.replace("08:", "09:")
    records = read(tmp_path, later.replace("09:", "07:") + FAILED * 2, FAILED * 3 + later)
    assert [(intake.events, intake.duplicates) for intake in records.intakes] == [(3, 0), (2, 2)]
    assert read(tmp_path, as_lines(OKTA[:1]), json.dumps(OKTA)).table.height == 2


def test_files_with_no_logins_in_a_folder(tmp_path: Path) -> None:
    others = ["Jan 15 08:00:00 gate CRON[1]: run\n", "Read me.\n", b"\x89PNG\r\n", ""]
    records = read(tmp_path, *others, FAILED, among_others=True)
    assert [intake.events for intake in records.intakes] == [0, 0, 0, 0, 1]
    with pytest.raises(InputError):
        read(tmp_path, *others, among_others=True)
    with pytest.raises(InputError, match="--date-order"):
        read(tmp_path, "time,user\n01/02/2026 08:00,ann\n", FAILED, among_others=True)


def test_logins_with_no_time(tmp_path: Path) -> None:
    bare = "(1) Login OK: [bob] (from client a port 0)\n"
    records = read(tmp_path, bare + FAILED + bare)
    assert records.table["timeless"].to_list() == [True, False, True]
    assert records.table["time"].n_unique() == 1
    assert "Logins with no time: 2" in records.intakes[0].notes[-1]
    assert read(tmp_path, bare * 3).table["time"].is_sorted()


@pytest.mark.parametrize(
    "content", ["time,user,amount\n2026-01-15 08:00,ann,5\n", "a,b\n1,2\n", "", b"\x1f\x8b\x08", "<html></html>", "{"]
)
def test_other_files_do_not_look_like_logs(tmp_path: Path, content: str | bytes) -> None:
    assert not looks_like_log(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<!DOCTYPE a [<!ENTITY b 'c'>]>" + XML, "DOCTYPE"),
        ('{"a":' * 100_000, "nested"),
        (b"ElfFile\x00" + bytes(50), "damaged"),
        (SAMPLES["okta array"][:-20], "cut short"),
    ],
    ids=["doctype", "nesting", "evtx", "cut"],
)
def test_refusals(tmp_path: Path, content: str | bytes, message: str) -> None:
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_broken_json_lines_are_rejected(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(documents, "BATCH", 4)
    deep = '{"a":' * 100_000 + "1" + "}" * 100_000
    intake = read(tmp_path, f'{SAMPLES["okta"]}{deep}\n{{"uuid": }}\n{{"actor": "text"}}\n').intakes[0]
    assert (intake.events, intake.ignored, intake.rejected["line"].to_list()) == (2, 2, [4, 5])


@pytest.mark.parametrize("seed", range(10))
def test_every_line_is_accounted_for(tmp_path: Path, seed: int) -> None:
    rng = random.Random(seed)
    pool = [*"".join(LINES.values()).splitlines(), "noise", FAILED[:55], FAILED.strip().replace("15", "32")]
    files = [[FAILED.strip()] * 30 + rng.choices(pool, k=60) for _ in range(2)]
    repeated = f"Jan 15 08:00:00 gate sshd[1]: message repeated 4 times: [ {SSHD[0]}]"
    records = read(tmp_path, *("\n".join([*lines, repeated]) for lines in files))
    assert [intake.read for intake in records.intakes] == [len(lines) + 4 for lines in files]
    assert min(intake.ignored for intake in records.intakes) >= 0
    assert sum(intake.events for intake in records.intakes) == records.table.height


@pytest.mark.parametrize("name", SAMPLES)
def test_damage_gives_events_or_the_input_error(tmp_path: Path, name: str) -> None:
    rng = random.Random(name)
    for _ in range(3):
        content = damaged(SAMPLES[name].encode(), rng)
        looks_like_log(saved(tmp_path, content))
        try:
            records = read(tmp_path, content)
        except InputError:
            continue
        assert records.table["time"].count() == records.intakes[0].events
