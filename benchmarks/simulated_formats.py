"""Simulated logins and payments, written in each format with about the bulk that its vendor gives a record."""

import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import polars as pl

from core.kinds.logs.simulate import simulate_company
from core.kinds.transactions.simulate import simulate_payments

from .speed_logs import SEED

EVTX_HEADER_BYTES = 4096

Writer = Callable[[pl.DataFrame, Path], object]


@cache
def logins(count: int) -> pl.DataFrame:
    log = simulate_company(int(max(count, 6000) * 1.15), seed=SEED).head(count)
    return log.select("time", "user", "outcome", ip="source_ip")


@cache
def payments(count: int) -> pl.DataFrame:
    return simulate_payments(count, seed=SEED).drop("fraud_type").head(count)


def _field(name: str) -> pl.Expr:
    """A column, the row's number `n`, a format of the time, or the words for success|failure."""
    if "|" in name:
        success, failure = map(pl.lit, name.split("|"))
        return pl.when(outcome="success").then(success).otherwise(failure)
    if "%" in name:
        return pl.col("time").dt.strftime(name)
    return pl.int_range(1, pl.len() + 1) if name == "n" else pl.col(name)


def _text(record: str, start: str = "", between: str = "\n", end: str = "\n") -> Writer:
    """Fields stand in «guillemets», which no format uses."""
    parts = [_field(part) if at % 2 else pl.lit(part) for at, part in enumerate(re.split("[«»]", record))]
    return lambda rows, path: path.write_text(start + between.join(rows.select(pl.concat_str(parts)).to_series()) + end)


def _workbook(rows: pl.DataFrame, path: Path) -> None:
    with path.open("wb") as stream:
        rows.to_pandas().to_excel(stream, index=False, engine="openpyxl")


_SYSLOG, _ISO = "«%b %e %T» gate ", "«%FT%T».000Z"
_SSHD = "«Accepted|Failed» password for «user» from «ip» port 50022 ssh2"
_BROWSER = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0 Safari/537.36"
_GUID = "54849625-5478-4994-a5ba-«n»"
_PLACE = {"city": "Ulm", "state": "Baden-Wurttemberg", "geolocation": {"lat": 48.4, "lon": 9.98}}
_LOGON = {
    "SubjectUserSid": "S-1-5-18",
    "SubjectUserName": "DC1$",
    "TargetUserName": "«user»",
    "TargetDomainName": "CORP",
    "LogonType": "3",
    "AuthenticationPackageName": "Kerberos",
    "WorkstationName": "PC7",
    "IpAddress": "«ip»",
    "IpPort": "50022",
}
_MESSAGE = (
    "An account «was successfully logged|failed to log» on.\n\nSubject:\n\tSecurity ID:\t\tS-1-5-18\n"
    "\tAccount Name:\t\tDC1$\n\tAccount Domain:\t\tCORP\n\nLogon Type:\t\t\t3\n\n"
    "«New Logon|Account For Which Logon Failed»:\n\tSecurity ID:\t\tS-1-0-0\n\tAccount Name:\t\t«user»\n"
    "\tAccount Domain:\t\tCORP\n\nNetwork Information:\n\tWorkstation Name:\tPC7\n\tSource Network Address:\t«ip»\n"
    "\tSource Port:\t\t50022\n\nThis event is generated on the computer where access was attempted.\n"
)
_OKTA = {
    "actor": {"id": "00u1", "type": "User", "alternateId": "«user»", "displayName": "«user»"},
    "client": {"userAgent": {"rawUserAgent": _BROWSER}, "ipAddress": "«ip»", "geographicalContext": _PLACE},
    "displayMessage": "User login to Okta",
    "eventType": "user.session.start",
    "outcome": {"result": "«SUCCESS|FAILURE»", "reason": None},
    "published": _ISO,
    "target": [{"id": "0oa1", "type": "AppInstance"}],
    "uuid": _GUID,
}
_ENTRA = {
    "id": _GUID,
    "createdDateTime": _ISO,
    "userPrincipalName": "«user»",
    "appDisplayName": "Office 365 Exchange Online",
    "ipAddress": "«ip»",
    "userAgent": _BROWSER,
    "status": {"errorCode": "«0|50126»", "failureReason": None},
    "location": _PLACE | {"countryOrRegion": "DE"},
}
_M365 = {
    "CreationTime": "«%FT%T»",
    "Id": _GUID,
    "Operation": "«UserLoggedIn|UserLoginFailed»",
    "RecordType": 15,
    "ResultStatus": "«Success|Failed»",
    "Workload": "AzureActiveDirectory",
    "ClientIP": "«ip»",
    "UserId": "«user»",
    "ExtendedProperties": [{"Name": "UserAgent", "Value": _BROWSER}],
}
_DUO = {
    "access_device": {"ip": "«ip»", "location": _PLACE},
    "event_type": "authentication",
    "factor": "duo_push",
    "isotimestamp": _ISO,
    "result": "«success|denied»",
    "txid": _GUID,
    "user": {"key": "DU1", "name": "«user»"},
}
_GOOGLE = {
    "kind": "admin#reports#activity",
    "id": {"time": _ISO, "uniqueQualifier": "«n»", "applicationName": "login"},
    "actor": {"email": "«user»", "profileId": "1"},
    "ipAddress": "«ip»",
    "events": [{"type": "login", "name": "login_«success|failure»", "parameters": [{"name": "login_type"}]}],
}
_WINLOGBEAT = {"@timestamp": _ISO, "winlog": {"event_id": "«4624|4625»", "record_id": "«n»", "event_data": _LOGON}}
_JOURNAL = {"__REALTIME_TIMESTAMP": "«%s»000000", "_HOSTNAME": "gate", "SYSLOG_IDENTIFIER": "sshd", "MESSAGE": _SSHD}


def _json(record: object) -> str:
    return json.dumps(record, ensure_ascii=False)


LOGS: dict[str, Writer] = {
    "CSV": _text("«%F %T»,«user»,«ip»,«outcome»", "time,user,ip,outcome\n"),
    "Parquet": pl.DataFrame.write_parquet,
    "JSON Lines": pl.DataFrame.write_ndjson,
    "Workbook": _workbook,
    "sshd": _text(f"{_SYSLOG}sshd[«n»]: {_SSHD}"),
    "journald": _text(_json(_JOURNAL)),
    "CEF": _text(
        _SYSLOG + "CEF:0|Acme|VPN|1.0|100|User login|3|rt=«%s»000 suser=«user» src=«ip» spt=50022 dst=10.0.0.1 "
        "dpt=443 proto=TCP outcome=«outcome» cs1Label=Realm cs1=Staff msg=Primary authentication"
    ),
    "Cisco ASA": _text(
        "<166>«%b %d %Y %T» gate : %ASA-6-«605005|605004»: Login «permitted|denied» from «ip»/50022 to "
        'inside:10.0.0.1/ssh for user "«user»"'
    ),
    "FortiGate": _text(
        '<189>date=«%F» time=«%T» devname="gate" devid="FG100F" eventtime=«%s»000000000 tz="+0000" logid="0101039426" '
        'type="event" subtype="vpn" level="alert" vd="root" logdesc="SSL VPN" action="«tunnel-up|ssl-login-fail»" '
        'tunneltype="ssl-web" tunnelid=«n» remip=«ip» user="«user»" group="Staff" dst_host="N/A" msg="SSL user"'
    ),
    "Palo Alto": _text(
        _SYSLOG + "1,«%Y/%m/%d %T»,7,GLOBALPROTECT,0,2561,«%Y/%m/%d %T»,vsys1,gateway-auth,login,ldap,,«user»,DE,pc,"
        f'«ip»,0.0.0.0,,,,,6.2,Windows,"Windows 11, 64-bit",1,,,"",«outcome»,,0,,0,gw,«n»,0x0,{_ISO}'
    ),
    "OpenVPN": _text(
        "«%a %b %e %T %Y» «ip»:50022 [«user»] Peer Connection Initiated with [AF_INET]«ip»:50022\n"
        "«%a %b %e %T %Y» «ip»:50022 SENT CONTROL [«user»]: '«PUSH_REPLY,ping 10|AUTH_FAILED»' (status=1)"
    ),
    "FreeRADIUS": _text(
        "«%a %b %e %T %Y» : Auth: («n») Login «OK|incorrect»: [«user»] (from client ap port 0 cli «ip»)"
    ),
    "Windows XML": _text(
        '<Event xmlns="http://schemas.microsoft.com/win/2004/08/events/event"><System><Provider Name="Microsoft-Windows'
        f'-Security-Auditing"/><EventID>«4624|4625»</EventID><TimeCreated SystemTime="{_ISO}"/><EventRecordID>«n»'
        "</EventRecordID><Channel>Security</Channel><Computer>dc1</Computer></System><EventData>"
        + "".join(f'<Data Name="{name}">{value}</Data>' for name, value in _LOGON.items())
        + "</EventData></Event>"
    ),
    "Event Viewer CSV": _text(
        f'Audit,«%m/%d/%Y %r»,Microsoft-Windows-Security-Auditing,«4624|4625»,Logon,"{_MESSAGE}"',
        "Keywords,Date and Time,Source,Event ID,Task Category\n",
    ),
    "Splunk text": _text(
        f"«%m/%d/%Y %r»\nLogName=Security\nEventCode=«4624|4625»\nComputerName=dc1\nRecordNumber=«n»\n"
        f"Message={_MESSAGE}"
    ),
    "Winlogbeat": _text(_json(_WINLOGBEAT)),
    "Okta JSON Lines": _text(_json(_OKTA)),
    "Entra ID page": _text(_json(_ENTRA), '{"value": [', ",", "]}"),
    "Microsoft 365 CSV": _text('«n»,"' + _json(_M365).replace('"', '""') + '"', "RecordId,AuditData\n"),
    "Duo page": _text(_json(_DUO), '{"stat": "OK", "response": {"authlogs": [\n', ",\n", "]}}"),
    "Google JSON Lines": _text(_json(_GOOGLE)),
}
PAYMENTS: dict[str, Writer] = {
    "Payments CSV": pl.DataFrame.write_csv,
    "OFX": _text(
        "<STMTTRN>\n<TRNTYPE>DEBIT\n<DTPOSTED>«%Y%m%d%H%M%S».000[+1:CET]\n<TRNAMT>-«amount»\n<FITID>«n»\n"
        "<NAME>«merchant»\n<MEMO>Card payment «transaction_id»\n</STMTTRN>",
        "OFXHEADER:100\n\n<OFX><CURDEF>EUR<BANKACCTFROM><ACCTID>77</BANKACCTFROM><BANKTRANLIST>\n",
        end="</BANKTRANLIST></OFX>\n",
    ),
    "MT940": lambda rows, path: _text(
        ":61:«%y%m%d%m%d»D«amount»NTRFNONREF\n:86:005?00CARD?20SVWZ+Card payment «transaction_id»?32«merchant»",
        ":20:ONE\n:25:77\n:28C:1/1\n:60F:C260101EUR100,00\n",
        end="\n:62F:C260401EUR100,00\n",
    )(rows.with_columns(pl.col("amount").cast(pl.String).str.replace(".", ",", literal=True)), path),
    "CAMT": _text(
        '<Ntry><Amt Ccy="EUR">«amount»</Amt><CdtDbtInd>DBIT</CdtDbtInd><Sts>BOOK</Sts><BookgDt><Dt>«%F»</Dt></BookgDt>'
        "<BkTxCd><Domn><Cd>PMNT</Cd><Fmly><Cd>CCRD</Cd></Fmly></Domn></BkTxCd><NtryDtls><TxDtls><RltdPties><Cdtr><Nm>"
        "«merchant»</Nm></Cdtr></RltdPties><RmtInf><Ustrd>Card payment «transaction_id»</Ustrd></RmtInf></TxDtls>"
        "</NtryDtls></Ntry>",
        '<?xml version="1.0"?><Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.02"><BkToCstmrStmt><Stmt>'
        "<Acct><Id><IBAN>77</IBAN></Id></Acct>",
        end="</Stmt></BkToCstmrStmt></Document>",
    ),
}


def simulated_file(folder: Path, name: str, count: int) -> Path:
    path = folder / f"{name} {count}"
    if not path.exists():
        (LOGS | PAYMENTS)[name](logins(count) if name in LOGS else payments(count), path)
    return path


def repeated_evtx(original: Path, copies: int, path: Path) -> None:
    """No library writes EVTX, but its chunks stand alone and can be repeated. The copies count as duplicates."""
    content = original.read_bytes()
    path.write_bytes(content[:EVTX_HEADER_BYTES] + content[EVTX_HEADER_BYTES:] * copies)
