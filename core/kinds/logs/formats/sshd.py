"""OpenSSH's lines, and those of PAM where sshd gives no verdict of its own."""

import polars as pl

from .found import CUT_SHORT, MAX_REPEATS, found
from .syslog import HOST, STAMP, STRUCTURED

MARKS = ("Accepted ", "Failed ", "last message repeated", "uthentication failure", "session opened")


def _program(names: str) -> str:
    # Anchored at the stamp, so that another program cannot pass off a quoted line as its own.
    tag = rf"(?:/\S*/)?(?:{names})(?:\(pam_\w+\))?"
    return rf"{STAMP}{HOST}{tag}(?:(?:\[[0-9]+\])?:| \S+ \S+ {STRUCTURED}) +\u{{feff}}?(?:\[ID [0-9]+ \S+\] )?"


_SSHD = _program("sshd(?:-session|-auth)?")
# su, sudo and cron use PAM too, but nobody logs in through them.
_OTHER_LOGINS = _program(r"login|[gkx]dm[\w-]*\]?|lightdm|sddm[\w-]*|xrdp-sesman|\w*ftpd|dropbear|cockpit-session")
_REPEATED = r"^message repeated (?P<times>[0-9]+) times: \[ ?(?P<message>.*?) ?\]?$"
_LAST_REPEATED = rf"{STAMP}{HOST}(?:--- )?last message repeated (?P<times>[0-9]+) times?"
_ATTEMPT = r"^(?:Accepted|Failed) \S+ for (?:(?:invalid|illegal) user )?"
_NO_ACCOUNT = r"^\S+ \S+ for (?:invalid|illegal) user "
_ORIGIN = r" from (?P<address>\S+) port [0-9]+"
# The client picks the name, which comes before the true address, and a certificate's id, which comes after it.
_PLAIN = rf"{_ATTEMPT}(?P<user>.*){_ORIGIN}(?: ssh[0-9]?(?:: [\w-]+ [\w:+/=]+)?)?(?: \[preauth\])?$"
_WITH_DETAIL = rf"{_ATTEMPT}(?P<user>.*?){_ORIGIN} ssh2[:,] "
_TWO_ORIGINS = rf"{_NO_ACCOUNT}.* from \S+ port .* from \S+ port "

_PROBE = r"^Invalid user (?P<user>.*) from (?P<address>[0-9a-f.:]+)(?: port [0-9]+)?$"
MIN_PROBED_NAMES = 5

_MODULE = r"^(?:pam_\w+\(\S+\): |PAM )?"
_PAM_FAILURE = rf"{_MODULE}(?:([0-9]+) more )?authentication failures?; "
_PAM_SESSION = rf"{_MODULE}session opened for user ([^\s(]+)"
_PAM_ERROR = r"^error: PAM: [Aa]uthentication failure for (?:illegal user )?(.*) from (\S+)"


def read_sshd(lines: pl.DataFrame) -> pl.DataFrame:
    """One attempt for each Accepted or Failed line, and for each repeat of one."""
    marked = lines.filter(pl.col("line").str.contains_any(list(MARKS)))
    messages = _messages(marked, _SSHD)
    is_verdict = pl.col("message").str.contains(_ATTEMPT)
    verdicts, others = messages.filter(is_verdict), messages.filter(~is_verdict)
    if verdicts.is_empty():
        others = pl.concat([others, _messages(marked, _OTHER_LOGINS).drop_nulls("message")])
    return pl.concat([_verdicts(verdicts), _pam(others, verdicts)])


def probes(lines: pl.DataFrame, with_logins: pl.Series) -> tuple[str, ...]:
    """A note on addresses that tried names and never a password, which is all that a key-only server logs."""
    tried = _messages(lines.filter(pl.col("line").str.contains("Invalid user ", literal=True)), _SSHD)["message"]
    by_address = (
        tried.str.extract_groups(_PROBE)
        .struct.unnest()
        .filter(~pl.col("address").is_in(with_logins.drop_nulls().unique().implode()))
        .group_by("address")
        .agg(pl.col("user").n_unique())
        .filter(pl.col("user") >= MIN_PROBED_NAMES)
        .sort("user", "address", descending=[True, False])
    )
    worst = ", ".join(f"{address} ({names:,} names)" for address, names in by_address.head(5).iter_rows())
    more = f" and {by_address.height - 5:,} more" * (by_address.height > 5)
    return (f"Unknown user names were tried with no password, which is not scored, from {worst}{more}.",) * bool(worst)


def _messages(lines: pl.DataFrame, program: str) -> pl.DataFrame:
    """One program's lines: `message`, and how many `times` it was logged."""
    line, message = pl.col("line"), pl.col("message")
    rows = lines.with_columns(
        message=pl.when(line.str.contains(program)).then(line.str.replace(program, "").str.strip_chars_end()),
        again=line.str.extract(_LAST_REPEATED, 2),
    )
    repeated = rows["message"].str.extract_groups(_REPEATED).struct.unnest()
    follows_on = pl.col("record").diff() == 1
    return (
        rows.with_columns(
            message=repeated["message"].fill_null(rows["message"]),
            times=rows["again"].fill_null(repeated["times"]).fill_null("1"),
            start=pl.when(pl.col("again").is_null() | ~follows_on.fill_null(False)).then(pl.int_range(pl.len())),
        )
        .with_columns(
            message.gather(pl.col("start").forward_fill()),
            line.gather(pl.col("start").forward_fill()),
            pl.col("times").cast(pl.Int64, strict=False).fill_null(MAX_REPEATS + 1),
        )
        .filter(message.is_not_null(), pl.col("times") > 0)
        .select("record", "line", "message", "times")
    )


def _verdicts(rows: pl.DataFrame) -> pl.DataFrame:
    messages = rows["message"]
    fields = messages.str.extract_groups(_PLAIN).struct.unnest()
    detailed = messages.set(fields["address"].is_not_null() | messages.str.contains(_TWO_ORIGINS), None)
    others = detailed.str.extract_groups(_WITH_DETAIL).struct.unnest()
    return found(
        rows.with_columns(fields[name].fill_null(others[name]) for name in ("user", "address")),
        user=pl.col("user"),
        address=pl.col("address"),
        times=pl.col("times"),
        success=pl.col("message").str.starts_with("Accepted"),
        exact=pl.col("message").str.contains(_NO_ACCOUNT),
        cause=pl.when(pl.col("address").is_null()).then(pl.lit(CUT_SHORT)),
    )


def _pam(rows: pl.DataFrame, verdicts: pl.DataFrame) -> pl.DataFrame:
    """PAM's lines, for hosts on which sshd does not report that outcome itself."""
    message = pl.col("message")
    words = pl.col("line").str.head(160).str.replace(STAMP, "")
    host = pl.when(~words.str.contains(r"^\S*: ")).then(words.str.head(words.str.find(" ", literal=True))).fill_null("")
    process = words.str.extract(r"(?:\[| )([0-9]+)(?:\]| )")
    rows = rows.filter(message.str.contains(f"{_PAM_FAILURE}|{_PAM_SESSION}|{_PAM_ERROR}"))
    rows = rows.with_columns(host=host, success=message.str.contains(_PAM_SESSION))
    if rows.height and verdicts.height:
        told = verdicts.with_columns(host=host, success=message.str.starts_with("Accepted"))
        rows = rows.join(told.select("host", "success").unique(), on=["host", "success"], how="anti")
    if rows.height and verdicts.height:
        # One module may refuse a password that the next accepts.
        accepted = told.filter("success", pl.col("host").is_in(rows["host"].unique().implode()))
        rows = rows.with_columns(process=process).join(
            accepted.select("host", process=process), on=["host", "process"], how="anti"
        )
    # With keyboard-interactive, sshd passes on PAM's refusal, and that line names unknown users too.
    passed_on = message.str.starts_with("error: ")
    rows = rows.filter(pl.col("success") | passed_on | ~passed_on.any().over("host"))
    more = message.str.extract(_PAM_FAILURE).str.head(9).cast(pl.Int64).fill_null(1)
    return found(
        rows.filter(more > 0),
        user=pl.coalesce(message.str.extract(pattern) for pattern in (_PAM_SESSION, _PAM_ERROR, r" user=(\S+)")),
        address=pl.coalesce(message.str.extract(_PAM_ERROR, 2), message.str.extract(r" rhost=(\S+)")),
        success=pl.col("success"),
        times=pl.col("times").clip(upper_bound=MAX_REPEATS + 1) * more,
        echo=pl.lit(0),
    )
