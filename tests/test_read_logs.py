"""Login tables: roles, values, duplicates and the account of every row."""

import gzip
import random
from pathlib import Path
from typing import Any

import polars as pl
import pytest

from core.errors import InputError
from core.files import InputFile
from core.kinds.logs.read import read_logs
from core.recipe import Reading
from core.records import Records
from core.tables import RoleError

HEADER = "time,user,source_ip,country,outcome\n"
BODY = (
    "2026-01-05T08:00:00Z,Alice,192.0.2.1,DE,success\n"
    "2026-01-05T09:00:00Z,bob,2001:db8::1,US,failure\n"
    "2026-01-06T08:00:00Z,ALICE,-,,success\n"
)
AT = "2026-01-05 08:00:00"


def read(folder: Path, *contents: str | bytes, **settings: Any) -> Records:
    files = []
    for number, content in enumerate(contents):
        path = folder / f"{number}.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        files.append(InputFile.at(path))
    return read_logs(files, Reading(**settings))


def column_of(name: str, values: list[str]) -> str:
    return f"time,user,{name}\n" + "".join(f"{AT},ann,{value}\n" for value in values)


def test_a_clean_table(tmp_path: Path) -> None:
    table = read(tmp_path, HEADER + BODY).table
    assert table.schema["time"] == pl.Datetime("us", "UTC")
    assert table.drop("time", "timeless").rows() == [
        ("0.csv", 1, "Alice", "alice", "192.0.2.1", "Germany", True),
        ("0.csv", 2, "bob", "bob", "2001:db8::1", "United States", False),
        ("0.csv", 3, "Alice", "alice", None, None, True),
    ]


@pytest.mark.parametrize(
    "header",
    [
        "",
        "Sign-ins for January\n\n",
        "a,b,c,d,e\n",
        "EventTime,User Name,clientIP,CountryCode,RESULT\n",
        "Zeitpunkt,Benutzer,IP-Adresse,Land,Ergebnis\n",
        "Fecha,Usuario,Dirección IP,País,Resultado\n",
        "User report,all users,,,\nDate:,2026-02-01\n" + HEADER,
    ],
)
def test_roles_come_from_names_or_values(tmp_path: Path, header: str) -> None:
    assert read(tmp_path, header + BODY).table.equals(read(tmp_path, HEADER + BODY).table)


def test_look_alike_columns_are_passed_over(tmp_path: Path) -> None:
    content = "logout_time,user_agent,dest_ip,session_id,is_attack,label,login_time,login,src\n"
    content += f"2026-01-05 09:00:00,curl,192.0.2.9,7,true,failure,{AT},ann,192.0.2.1\n"
    assert read(tmp_path, content).intakes[0].roles == {"time": "login_time", "user": "login", "address": "src"}


@pytest.mark.parametrize("header", ["Date,Time,User\n", ""])
@pytest.mark.parametrize("date", ["25.01.2026", "2026-01-25 00:00:00", "20260125"])
def test_date_and_time_in_two_columns(tmp_path: Path, header: str, date: str) -> None:
    table = read(tmp_path, f"{header}{date},8:30 PM,ann\n{date},9:00 AM,bob\n").table
    assert table["time"].dt.strftime("%F %R").to_list() == ["2026-01-25 20:30", "2026-01-25 09:00"]


def test_a_missing_role_offers_a_choice(tmp_path: Path) -> None:
    content = f"time,foo,bar\n{AT},ann,web\n"
    with pytest.raises(RoleError, match="--column user=NAME") as caught:
        read(tmp_path, content)
    assert (caught.value.source, caught.value.roles, caught.value.preview.height) == ("0.csv", {"time": "time"}, 1)
    assert read(tmp_path, content, columns={"entity": "FOO"}).table["entity"].to_list() == ["ann"]
    assert read(tmp_path, content, HEADER + BODY, columns={"user": "foo"}).table.height == 4


def test_choices(tmp_path: Path) -> None:
    table = read(tmp_path, HEADER + BODY, columns={"outcome": "", "ip": ""}).table
    assert (table["success"].all(), table["source_ip"].count()) == (True, 0)
    with pytest.raises(InputError, match="The roles are: time, user"):
        read(tmp_path, HEADER + BODY, columns={"colour": "user"})
    for contents in ([HEADER + BODY], [HEADER + BODY, HEADER + BODY * 2]):
        with pytest.raises(InputError, match="The columns are: time, user"):
            read(tmp_path, *contents, columns={"user": "who"})


@pytest.mark.parametrize(
    ("name", "success", "failure"),
    [
        ("status", "OK", "Access Denied"),
        ("operation", "UserLoggedIn", "UserLoginFailed"),
        ("result", "successful", "not successful"),
        ("success", "1", "0"),
        ("success", "TRUE", "FALSE"),
        ("failed", "0", "1"),
        ("login_failed", "no", "yes"),
        ("result_code", "0", "1"),
        ("ResultType", "0", "50126"),
        ("status", "0x0", "0xC000006A"),
        ("status", "302", "401"),
        ("error_code", "", "17"),
        ("EventID", "4624", "4625"),
    ],
)
def test_outcomes(tmp_path: Path, name: str, success: str, failure: str) -> None:
    assert read(tmp_path, column_of(name, [success, failure, success])).table["success"].to_list() == [
        True,
        False,
        True,
    ]


def test_logouts_are_ignored_and_unknown_outcomes_rejected(tmp_path: Path) -> None:
    intake = read(tmp_path, column_of("outcome", ["success", "Logged out", "purple", "", "failure"])).intakes[0]
    assert (intake.events, intake.ignored, intake.rejected["line"].to_list()) == (2, 1, [4, 5])
    intake = read(tmp_path, column_of("action,status", ["login,success", "logout,success", "login,failed"])).intakes[0]
    assert (intake.events, intake.ignored) == (2, 1)
    with pytest.raises(InputError, match=r"no row.*Line 2: The outcome"):
        read(tmp_path, column_of("outcome", ["purple", "green"]))


def test_other_activity_is_not_taken_for_logins(tmp_path: Path) -> None:
    intake = read(tmp_path, column_of("event", ["login", "file_read", "file_read"])).intakes[0]
    assert (intake.events, intake.rejected.height) == (1, 2)


def test_the_last_word_says_what_a_column_holds(tmp_path: Path) -> None:
    assert read(tmp_path, f"time,user_app,app_user\n{AT},mail,ann\n").intakes[0].roles["user"] == "app_user"


def test_addresses_get_one_spelling(tmp_path: Path) -> None:
    same = ["192.0.2.1", "192.0.2.1:22", "::ffff:192.0.2.1", "[::FFFF:c000:201]:22", "192.000.002.001"]
    table = read(tmp_path, column_of("ip", [*same, "[2001:DB8:0::1]:443", "N/A", "gate.example"])).table
    assert table["source_ip"].to_list() == ["192.0.2.1"] * 5 + ["2001:db8::1", None, "gate.example"]


def test_only_a_repeated_id_is_a_duplicate(tmp_path: Path) -> None:
    assert read(tmp_path, column_of("session_id", ["1", "1", "1"])).table.height == 3
    assert read(tmp_path, column_of("EventID", ["4624", "4624", "4624"])).table.height == 3
    records = read(tmp_path, column_of("id", ["1", "2", "2", "", ""]), column_of("id", ["2", "3"]))
    assert [(intake.events, intake.duplicates) for intake in records.intakes] == [(4, 1), (1, 1)]


def test_ids_of_users_and_row_numbers_drop_nothing(tmp_path: Path) -> None:
    by_user = "id,user,time\n" + "".join(f"7,ann,2026-01-0{day} 08:00\n" for day in (1, 1, 2, 3))
    assert read(tmp_path, by_user).table.height == 4
    assert read(tmp_path, f"id,user,time\n1,ann,{AT}\n", f"id,user,time\n1,bob,{AT}\n").table.height == 2


def test_mixed_files_and_the_same_content_twice(tmp_path: Path) -> None:
    syslog = "2026-01-05T08:00:00Z gate sshd[1]: Accepted password for bob from 192.0.2.1 port 5 ssh2\n"
    records = read(tmp_path, HEADER + BODY, syslog, gzip.compress((HEADER + BODY).encode()))
    assert records.table["source"].to_list() == ["0.csv"] * 3 + ["1.csv"]
    assert [(intake.read, intake.duplicates) for intake in records.intakes] == [(3, 0), (1, 0), (3, 3)]


@pytest.mark.parametrize("seed", range(20))
def test_every_row_is_accounted_for(tmp_path: Path, seed: int) -> None:
    rng = random.Random(seed)
    shapes = {
        "event": ["{id},{at},u{id},ok,", '{id},{at},u{id},failed,"two\nlines"', '{id},{at},u{id},ok,5" disk'],
        "ignored": ["{id},{at},u{id},logout,", "id,time,user,outcome,note"],
        "duplicate": ["0,{at},u0,ok,"],
        "rejected": ["{id},never,u{id},ok,", "{id},{at},,ok,", "{id},{at},u{id},purple,", "{id},{at},u{id},ok,a,b"],
        "empty": ["", ",,,,"],
    }
    kinds = rng.choices(list(shapes), [12, 1, 1, 2, 1], k=40)
    rows = [rng.choice(shapes[kind]).format(id=at, at=AT) for at, kind in enumerate(kinds, 1)]
    records = read(tmp_path, "\n".join(["Report", "id,time,user,outcome,note", f"0,{AT},u0,ok,", *rows]))
    intake = records.intakes[0]
    counted = [intake.events - 1, intake.ignored - 1, intake.duplicates, intake.rejected.height]
    assert counted == [kinds.count(kind) for kind in ("event", "ignored", "duplicate", "rejected")]
    assert intake.raw["user"][records.table["record"] - 1].to_list() == records.table["entity"].to_list()
