"""Which kind of input a file is, so that one given to the wrong page can say where it belongs."""

from collections.abc import Sequence

from .errors import InputError
from .files import InputFile
from .mends import by_command
from .records import Intake
from .tables.roles import mentions

PAGES = {"logs": "Access logs", "transactions": "Transactions", "video": "Video", "seismic": "Seismograms"}
TELLING_COLUMNS = {
    "transactions": "amount amt betrag montant importe merchant debit",
    "seismic": "magnitude mag rsam",
    "logs": "ip ipaddress sourceip srcip clientip outcome logontype",
}
OWN_ROLES = {
    "logs": {"address", "outcome"},
    "transactions": {"amount", "debit", "credit", "label"},
    "seismic": {"magnitude", "rsam", "level"},
}


def _by_signature(start: bytes) -> str | None:
    if start[4:8] in (b"ftyp", b"moov", b"mdat", b"wide") or start[:4] == b"\x1aE\xdf\xa3" or start[8:12] == b"AVI ":
        return "video"
    if (start[:6].strip().isdigit() and start[6:7] in b"DRQM" and b"\0" in start[:64]) or any(
        mark in start for mark in (b"FDSNStationXML", b"quakeml")
    ):
        return "seismic"
    return None


def by_columns(columns: Sequence[str]) -> str | None:
    return next(
        (kind for kind, words in TELLING_COLUMNS.items() if any(mentions(name, words) for name in columns)), None
    )


def kind_of(file: InputFile) -> str | None:
    with file.path.open("rb") as stream:
        if kind := _by_signature(stream.read(2000)):
            return kind
    from .kinds.logs.read import looks_like_log
    from .kinds.seismic.sources import looks_like_seismic
    from .kinds.transactions.read import looks_like_transactions

    checks = {"logs": looks_like_log, "transactions": looks_like_transactions, "seismic": looks_like_seismic}
    return next((kind for kind, looks_like in checks.items() if looks_like(file)), None)


def plain_table(file: InputFile) -> str | None:
    """A table that is nearly all numbers is for the transactions page."""
    from .tables.load import glance

    try:
        cells = glance(file).cells.head(200)
    except InputError:
        return None
    numeric = sum(column.str.contains(r"^[-+]?[\d.,]+(?:[eE][-+]?\d+)?$").all() for column in cells)
    return "transactions" if numeric > 1 and numeric > cells.width / 2 else None


def elsewhere(source: str, kind: str) -> InputError:
    return InputError(f"{source}: this belongs on the {PAGES[kind]} page{by_command(kind)}.")


def refuse_misplaced(kind: str, intakes: Sequence[Intake]) -> None:
    """A table of another kind can be read without a fault, and would give nonsense."""
    for intake in intakes:
        found, roles = by_columns(intake.raw.columns), intake.roles.keys()
        if roles and found and found != kind and not roles & OWN_ROLES[kind]:
            raise InputError(f"{elsewhere(intake.source, found)} To read it here anyway, name any one of its columns.")
