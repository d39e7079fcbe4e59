"""Made-up records of every log format. In each, ann fails from 192.0.2.1 and bob then gets in from 2001:db8::2."""

import csv
import io
import json
from typing import Any

WHO = (("ann", "192.0.2.1", False, "08:00:00"), ("bob", "2001:db8::2", True, "09:00:00"))


def as_lines(records: list[Any]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def as_csv(rows: list[Any]) -> str:
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return out.getvalue()


OKTA = [
    {
        "uuid": user,
        "published": f"2026-01-15T{at}.000Z",
        "eventType": "user.session.start",
        "actor": {"alternateId": user},
        "client": {"ipAddress": ip, "geographicalContext": None},
        "outcome": {"result": "SUCCESS" if ok else "FAILURE"},
    }
    for user, ip, ok, at in WHO
]
ENTRA = [
    {
        "id": user,
        "createdDateTime": f"2026-01-15T{at}Z",
        "userPrincipalName": user,
        "ipAddress": ip,
        "status": {"errorCode": 0 if ok else 50126},
        "location": {"countryOrRegion": "DE"},
    }
    for user, ip, ok, at in WHO
]
M365 = [
    {"Id": user, "CreationTime": f"2026-01-15T{at}", "Operation": "UserLoggedIn", "ResultStatus": "Success"}
    | {"UserId": user, "ClientIP": ip}
    | ({} if ok else {"LogonError": "UserAccountNotFound"})
    for user, ip, ok, at in WHO
]
DUO = [
    {"txid": user, "timestamp": 1768464000 + 3600 * ok, "factor": "duo_push", "user": {"name": user}}
    | {"access_device": {"ip": ip}, "result": "success" if ok else "fraud"}
    for user, ip, ok, _ in WHO
]
GOOGLE = [
    {
        "id": {"time": f"2026-01-15T{at}Z", "applicationName": "login"},
        "actor": {"email": user},
        "ipAddress": ip,
        "events": [{"name": "login_challenge"}, {"name": "login_success" if ok else "login_failure"}],
    }
    for user, ip, ok, at in WHO
]
XML = "".join(
    f"<Event xmlns='e'><System><EventID>{4625 - ok}</EventID><TimeCreated SystemTime='2026-01-15T{at}.0000000Z'/>"
    f"</System><EventData><Data Name='TargetUserName'>{user}</Data>"
    f"<Data Name='IpAddress'>{ip}</Data></EventData></Event>"
    for user, ip, ok, at in WHO
)
MESSAGES = [
    f"Logon.\n\nSubject:\n\tAccount Name:\t\tPC$\n\n{'New Logon' if ok else 'Account For Which Logon Failed'}:\n"
    f"\tAccount Name:\t\t{user}\n\tAccount Domain:\t\tCORP\n\nNetwork Information:\n\tSource Network Address:\t{ip}\n"
    for user, ip, ok, _ in WHO
]
SSHD = [f"{'Accepted' if ok else 'Failed'} password for {user} from {ip} port 5 ssh2" for user, ip, ok, _ in WHO]

LINES = {
    "sshd": f"Jan 15 08:00:00 gate sshd[1]: {SSHD[0]}\nJan 15 09:00:00 gate sshd[2]: {SSHD[1]}\n",
    "pam": "Jan 15 08:00:00 old sshd(pam_unix)[1]: authentication failure; logname= rhost=192.0.2.1  user=ann\n"
    f"Jan 15 09:00:00 old sshd[2]: {SSHD[1]}\n"
    "Jan 15 09:00:00 old sshd(pam_unix)[2]: session opened for user bob by (uid=0)\n",
    "asa": "<166>Jan 15 2026 08:00:00 fw : %ASA-6-113015: AAA user authentication Rejected : reason = Invalid password"
    " : local database : user = ann : user IP = 192.0.2.1\n"
    'Jan 15 08:00:00 fw %ASA-6-605004: Login denied from 192.0.2.1/50 to inside:10.0.0.1/ssh for user "ann"\n'
    "Jan 15 2026 09:00:00: %ASA-6-113004: AAA user authentication Successful : server = 10.0.0.9 : user = bob\n"
    "2026-01-15T09:00:00Z fw : %FTD-6-113039: Group <g> User <bob> IP <2001:db8::2> "
    "AnyConnect parent session started.\n"
    "Jan 15 2026 09:30:00: %ASA-6-113004: AAA user accounting Successful : server = 10.0.0.9 : user = bob\n",
    "fortigate": '<189>date=2026-01-15 time=09:00:00 logid="0101039426" tz="+0100" action="ssl-login-fail" '
    'group="x remip=10.9.9.9" remip=192.0.2.1 user="ann"\n'
    + "".join(
        f"Jan 15 01:00:00 fw date=2026-01-15,time=01:00:00,logid=1,eventtime=1768467600,action=tunnel-up,"
        f"tunneltype={kind},remip=2001:db8::2,user={user}\n"
        for kind, user in (("ssl-web", "bob"), ("ssl-tunnel", "bob"), ("ipsec", "branch"))
    ),
    "paloalto": "<14>Jan 15 08:00:00 pa 1,2026/01/15 08:00:00,7,SYSTEM,auth,0,2026/01/15 08:00:00,,auth-fail,p,0,0,"
    "general,medium,\"failed authentication for user 'ann'. Reason: a, b. From: 192.0.2.1.\",1\n"
    "1,2026/01/15 10:00:00,7,GLOBALPROTECT,0,1,2026/01/15 10:00:00,vsys1,gateway-auth,login,ldap,,bob,DE,pc,0.0.0.0,"
    '2001:db8::2,,,,,6,Windows,"10, Pro",1,,,"",success,,0,,0,gw,1,0x0,2026-01-15T10:00:00.000+01:00\n',
    "openvpn": "Thu Jan 15 08:00:00 2026 192.0.2.1:5 TLS Auth Error: Auth Username/Password verification failed\n"
    "Thu Jan 15 08:00:00 2026 192.0.2.1:5 [ann] Peer Connection Initiated with [AF_INET]192.0.2.1:5\n"
    "Thu Jan 15 08:00:01 2026 192.0.2.1:5 SENT CONTROL [ann]: 'AUTH_FAILED' (status=1)\n"
    "Jan 15 09:00:00 gate ovpn-server[3]: 2001:db8::2 TLS: Username/Password authentication "
    "succeeded for username 'bob'\n"
    "Jan 15 09:00:00 gate ovpn-server[3]: 2001:db8::2 [laptop] Peer Connection Initiated "
    "with [AF_INET6]2001:db8::2:7\n",
    "freeradius": "Thu Jan 15 08:00:00 2026 : Auth: (1) Login incorrect (pap: No): [ann/secret] (from client a port 0 "
    "cli 192.0.2.1)\nJan 15 09:00:00 gate radiusd[1]: (2) Login OK: [bob] (from client a port 0 cli 2001:db8::2)\n",
    "cef": "CEF:0|A\\|B|VPN|1|7|User login failed|5|rt=1768464000000 suser=ann msg=a src\\=b src=192.0.2.1\n"
    "Jan 15 09:00:00 gate CEF:0|A|VPN|1|8|Login|1|duser=bob c6a2=2001:db8::2 outcome=success\n"
    "Jan 15 09:30:00 gate CEF:0|A|VPN|1|9|Logout|1|duser=bob outcome=success\n",
}
SAMPLES = LINES | {
    "journald": as_lines(
        [
            {"__REALTIME_TIMESTAMP": f"{1768464000 + 3600 * at}000000", "SYSLOG_IDENTIFIER": "sshd", "MESSAGE": text}
            for at, text in enumerate([*SSHD, [27, 0]])
        ]
    ),
    "okta": as_lines([*OKTA, OKTA[0] | {"eventType": "user.session.end"}]),
    "okta array": json.dumps(OKTA, indent=1),
    "okta by syslog": "".join(f"Jan 15 10:00:00 relay okta: {json.dumps(record)}\n" for record in OKTA),
    "numbered table": "".join(f"1,2026-01-15T{at}Z,{u},DE,{ip},{'ok' if ok else 'failed'}\n" for u, ip, ok, at in WHO),
    "powershell": "#TYPE EventLogRecord\n"
    + as_csv([("Message", "Id", "ProviderName", "LogName", "TimeCreated")])
    + as_csv([(MESSAGES[ok], 4625 - ok, "Auditing", "Security", f"15.01.2026 {at}") for *_, ok, at in WHO]),
    "okta in splunk": as_lines([{"result": record} for record in OKTA]),
    "okta csv": as_csv(
        [("event_type", "uuid", "timestamp", "outcome.result", "actor.alternate_id", "client.ip_address")]
        + [
            (f"user.session.{step}", step + u, f"2026-01-15T{at}.000Z", "SUCCESS" if ok else "FAILURE", u, ip)
            for u, ip, ok, at in WHO
            for step in ("start", "end")
        ]
    ),
    "duo csv": as_csv(
        [("Timestamp (UTC)", "User", "Application", "Factor", "Result", "Access Device IP", "Auth Device IP")]
        + [
            (f"2026-01-15 {at}", u, "VPN", "Duo Push", "SUCCESS" if ok else "FRAUD", ip, "192.0.2.9")
            for u, ip, ok, at in WHO
        ]
    ),
    "google csv": as_csv(
        [("Date", "Event", "User", "Login type", "Challenge type", "IP address")]
        + [
            (f"2026-01-15T{at}+00:00", event, u, "Google password", "Password", ip)
            for u, ip, ok, at in WHO
            for event in ("Login challenge", "Successful login" if ok else "Failed login")
        ]
    ),
    "entra": json.dumps({"@odata.context": "x", "value": ENTRA}),
    "entra hub": as_lines([{"records": [{"location": "DE", "properties": record}]} for record in ENTRA]),
    "entra csv": as_csv(
        [("Date (UTC)", "User", "Username", "IP address", "Location", "Status", "Sign-in error code")]
        + [
            (f"2026-01-15T{at}Z", "A B", u, ip, "Ulm, DE", "Success" if ok else "Interrupted", "")
            for u, ip, ok, at in WHO
        ]
    ),
    "m365": as_lines([*M365, M365[0]]),
    "m365 csv": as_csv([("RecordId", "AuditData"), *((record["Id"], json.dumps(record)) for record in M365)]),
    "duo": json.dumps({"stat": "OK", "response": {"authlogs": DUO, "metadata": {}}}),
    "google": json.dumps({"kind": "admin#reports#activities", "items": GOOGLE}, indent=1),
    "google lines": as_lines(GOOGLE),
    "windows xml": f"<?xml version='1.0'?><Events>{XML}</Events>",
    "windows json": as_lines(
        [
            {"@timestamp": f"2026-01-15T{at}Z"}
            | {"winlog": {"event_id": 4768, "event_data": {"TargetUserName": user, "IpAddress": ip, "Status": code}}}
            for (user, ip, _, at), code in zip(WHO, ("0x6", "0x0"), strict=True)
        ]
    ),
    "event viewer": "Keywords,Date and Time,Source,Event ID,Task Category\n"
    + as_csv([("Audit", f"1/15/2026 {at} AM", "Security", 4625 - ok, "Logon", MESSAGES[ok]) for *_, ok, at in WHO]),
    "splunk": "".join(
        f"01/15/2026 {at} AM\nLogName=Security\nEventCode={4625 - ok}\nMessage={MESSAGES[ok]}\n" for *_, ok, at in WHO
    ),
    "other json": as_lines(
        [{"ts": f"2026-01-15T{at}Z", "user": {"name": u}, "client": {"ip": ip}, "success": ok} for u, ip, ok, at in WHO]
    ),
    "zone column": "time,tz,user,ip,result\n2026-01-15 09:00,+01:00,ann,192.0.2.1,failed\n"
    "2026-01-15 18:00,Asia/Tokyo,bob,2001:db8::2,ok\n",
}
