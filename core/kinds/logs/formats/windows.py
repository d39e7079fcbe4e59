"""Windows logons. EVTX, XML and Splunk's text all become the table that a CSV export would be."""

import io
import re

import polars as pl

from ....errors import InputError
from ....tables import Text
from .found import Origin, found
from .services import Service

EVTX_START = b"ElfFile\x00"
XML_START = re.compile(r"\s*(?:- )?<[?!A-Za-z]")
SPLUNK_SIGN = re.compile(r"^LogName=.*\n(?:\w+=.*\n){0,5}EventCode=\d", re.MULTILINE)
CSV_HEADER = re.compile(r"(?:#TYPE .*\n)?(.*)\n")

_HEADER_BYTES, _CHUNK_BYTES = 1 << 12, 1 << 16
_LOGONS = ("4624", "4625", "4768", "4771")
_DATA = ("TargetUserName", "TargetDomainName", "IpAddress", "Status")
_ESCAPES = {"&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'", "&amp;": "&"}
_TEXT, _MESSAGE = pl.col("text"), pl.col("message")


def _read(rows: pl.DataFrame) -> pl.DataFrame:
    code, user, domain = pl.col("code"), pl.col("user"), pl.col("domain")
    rows = rows.with_columns(code.str.extract(r"^([0-9]+)(?:\.0)?$"))
    # A credential check, 4776, comes with a logon record, except on a controller that only checks for others.
    rows = rows.filter(code.is_in(_LOGONS if rows["code"].is_in(_LOGONS).any() else ["4776"]))
    target = r"(?s)(?:New Logon|Account For Which Logon Failed|Account Information):.*?"
    rows = rows.with_columns(
        user=pl.coalesce(user, _said(target + "Account Name"), _said("Logon Account")).replace("-", None),
        domain=pl.coalesce(domain, _said(target + "Account Domain")).replace("-", None),
        status=pl.coalesce("status", _said("(?:Result|Error) Code")),
    ).with_columns(
        success=pl.when(code.is_in(["4768", "4776"]))
        .then(pl.col("status").str.contains("^(?:0x)?0+$"))
        .otherwise(code == "4624"),
        realm=domain.str.to_lowercase().str.extract(r"^([^.]+)"),
    )
    # A client may type any domain, so only logons that worked show that two accounts share a name.
    realms = pl.col("realm").filter("success").drop_nulls().n_unique().over(user.str.to_lowercase())
    qualified = pl.when((realms > 1) & ~user.str.contains(r"[@\\]")).then(domain + "\\" + user)
    return found(
        rows,
        stamp=pl.col("stamp").str.replace(r"^/Date\(([0-9]+).*", "$1"),
        user=pl.coalesce(qualified, user),
        address=pl.coalesce("address", _said("(?:Source Network|Client) Address")),
        success=pl.col("success"),
        id=pl.col("computer").fill_null("") + pl.col("id"),
    )


def _said(label: str) -> pl.Expr:
    """A value in the English text of an event."""
    value = _MESSAGE.str.extract(label + r":[ \t]*([^\t\r\n]*)").str.replace(r"  .*", "")
    return value.str.strip_chars().replace("", None)


def _data(name: str) -> str:
    return "|".join(place + name for place in ("", "Event.EventData.", "EventData.", "winlog.event_data."))


_CODE = "EventID|Event ID|EventCode|Event.System.EventID|System.EventID|winlog.event_id"
_STAMP = (
    "TimeCreated|TimeGenerated|TimeGenerated [UTC]|Event.System.TimeCreated.#attributes.SystemTime|SystemTime"
    "|Date and Time|EventTime|@timestamp|_time|timestamp|time"
)
WINDOWS = Service(
    "Windows",
    {
        "stamp": _STAMP,
        "code": _CODE + "|Id",
        "user": _data("TargetUserName") + "|TargetAccount|Account",
        "domain": _data("TargetDomainName"),
        "address": _data("IpAddress") + "|Source_Network_Address|src_ip",
        "status": _data("Status"),
        "computer": "Computer|ComputerName|MachineName|Hostname|Event.System.Computer|winlog.computer_name",
        "id": "EventRecordID|RecordNumber|RecordId|Event.System.EventRecordID|winlog.record_id",
        "message": "Message|_raw",
    },
    (
        _CODE + "|ProviderName",
        _STAMP,
        _data("TargetUserName") + "|LogName|Task Category|MachineName|winlog.channel|Event.System.Channel",
    ),
    _read,
    utc=False,
)


def evtx_table(content: bytes, source: str, digest: str) -> Origin:
    from evtx import PyEvtxParser

    texts: list[str] = []
    # The parser passes over a last chunk that is cut short.
    damaged = int(len(content) % _CHUNK_BYTES != _HEADER_BYTES)
    # Records before the damage are still good. The parser reports it as any of these.
    try:
        records = PyEvtxParser(io.BytesIO(content)).records()
        while damaged <= len(content) >> 8:
            try:
                record = next(records, None)
                if record is None:
                    break
                texts.append(record["data"])
            except (RuntimeError, ValueError, OSError, TypeError):
                damaged += 1
    except (RuntimeError, ValueError, OSError):
        damaged += 1
    if damaged and not texts:
        raise InputError(f"{source}: the event log is damaged. Save it again from Event Viewer.")
    notes = ("The event log is damaged or cut short, so some records may be missing.",) if damaged else ()
    return Origin(source, digest, _xml_fields(pl.Series(texts, dtype=pl.String)), notes)


def xml_table(file: Text, digest: str) -> Origin:
    """Events are found by pattern: exports often have no root element, and so nothing is ever expanded."""
    text, source = file.content.decode(), file.source
    if re.search("<!(?:DOCTYPE|ENTITY)", text, re.IGNORECASE):
        raise InputError(f"{source}: XML with a DOCTYPE is not read. Save the events again from Event Viewer.")
    events = re.split(r"<Event(?=[\s>])", text)[1:]
    if events and "</Event>" not in events[-1]:
        events[-1] = ""  # half an event may read as another, and so is rejected as cut short
    if (table := _xml_fields(pl.Series(events, dtype=pl.String)))["EventID"].count():
        return Origin(source, digest, table, file.notes)
    raise InputError(f"{source}: this is XML, but holds no Windows events. Export the logins as CSV or JSON.")


def _xml_fields(events: pl.Series) -> pl.DataFrame:
    patterns = {
        "TimeCreated": r"""<TimeCreated\s+SystemTime=["']([^"']+)""",
        **{name: rf"<{name}(?:\s[^<>]*)?>\s*([^<\s]+)" for name in ("EventID", "EventRecordID", "Computer")},
        **{name: rf"""<Data\s+Name=["']{name}["']\s*>([^<]*)<""" for name in (*_DATA, "LogonType", "WorkstationName")},
    }
    return events.to_frame("text").select(
        _TEXT.str.extract(pattern).str.strip_chars().str.replace_many(_ESCAPES).alias(name)
        for name, pattern in patterns.items()
    )


def splunk_table(text: Text, digest: str) -> Origin:
    """A record starts with its time, on the line above LogName."""
    lines = text.lines().to_frame("text")
    record = _TEXT.str.starts_with("LogName=").shift(-1, fill_value=False).cum_sum()
    texts = lines.group_by(record.alias("record"), maintain_order=True).agg(_TEXT.str.join("\n"))
    table = texts.filter(pl.col("record") > 0).select(
        _TEXT.str.extract(r"^([^\n]*)").str.strip_chars().alias("TimeCreated"),
        *(_TEXT.str.extract(rf"\n{key}=(\S+)").alias(key) for key in ("EventCode", "RecordNumber", "ComputerName")),
        Message=_TEXT.str.replace(r"(?s)^.*?\nMessage=", ""),
    )
    return Origin(text.source, digest, table, text.notes)


def csv_table(text: Text) -> pl.DataFrame:
    content = re.sub(rb"\A#TYPE .*\n", b"", text.content, count=1)
    # Event Viewer gives its last column no name.
    content = re.sub(rb"\A(.*,Task Category)\n", rb"\1,Message\n", content, count=1)
    table = pl.read_csv(content, infer_schema=False)
    return table.filter(pl.any_horizontal(pl.all().is_not_null()))
