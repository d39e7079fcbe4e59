"""The entries of a CAMT.052, .053 or .054 statement."""

from collections.abc import Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

from ...errors import InputError

MAX_DEPTH = 32
MAX_ENTRY_TAGS = 4_000_000
CHUNK_BYTES = 1 << 14


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]  # each version has its own namespace


@lru_cache(maxsize=64)
def _steps(tag: str, path: str) -> list[str]:
    namespace = tag[: tag.rfind("}") + 1]
    return [namespace + step for step in path.split("/")]


def _text_at(element: Element, steps: list[str], at: int = 0) -> str | None:
    """A step at a time, since ElementTree finds a child in C but follows a path in Python."""
    if at == len(steps) - 1:
        return element.findtext(steps[at])
    for child in element.findall(steps[at]):
        if (text := _text_at(child, steps, at + 1)) is not None:
            return text
    return None


def _first(element: Element, *paths: str) -> str | None:
    for path in paths:
        if text := (_text_at(element, _steps(element.tag, path)) or "").strip():
            return text
    return None


def _entry(entry: Element, account: str | None) -> tuple[str | None, ...]:
    # The indicator gives the way the money went, in a reversal too.
    sign = {"DBIT": "-", "CRDT": ""}.get(_first(entry, "CdtDbtInd") or "")
    amount = entry.find(entry.tag.removesuffix("Ntry") + "Amt")
    party = f"NtryDtls/TxDtls/RltdPties/{'Cdtr' if sign else 'Dbtr'}"
    day = _first(entry, "BookgDt/Dt")
    return (
        day[:10] if day else _first(entry, "BookgDt/DtTm", "ValDt/Dt", "ValDt/DtTm"),
        None if sign is None or amount is None else sign + (amount.text or "").strip(),
        None if amount is None else amount.get("Ccy"),
        account,
        _first(entry, f"{party}/Nm", f"{party}/Pty/Nm"),
        _first(entry, "BkTxCd/Domn/Fmly/Cd", "BkTxCd/Prtry/Cd"),
        _first(entry, "NtryDtls/TxDtls/RmtInf/Ustrd", "AddtlNtryInf", "NtryDtls/TxDtls/AddtlTxInf"),
        None,
    )


def _taken_from(parent: Element, depth: int, *, growing: bool) -> Iterator[Element]:
    """Removes what has been parsed to its end, and gives the accounts and entries in it."""
    if depth > MAX_DEPTH:
        raise OverflowError
    children = list(parent)
    del parent[: len(children) - growing]
    for child in children:
        unfinished = growing and child is children[-1]
        if _name(child) not in ("Acct", "Ntry"):
            yield from _taken_from(child, depth + 1, growing=unfinished)
        elif not unfinished:
            yield child


def _accounts_and_entries(content: bytes) -> Iterator[Element]:
    """The tree is built a chunk at a time with no Python in between, and never held whole."""
    builder = TreeBuilder()
    top, parser, held = builder.start("", {}), XMLParser(target=builder), 0
    for at in range(0, len(content), CHUNK_BYTES):
        chunk = content[at : at + CHUNK_BYTES]
        parser.feed(chunk)
        finished = list(_taken_from(top, 0, growing=True))
        held = 0 if finished else held + chunk.count(b"<")
        if held > MAX_ENTRY_TAGS:
            raise OverflowError
        yield from finished
    parser.close()
    yield from _taken_from(top, 0, growing=False)


def camt_entries(source: str, stored: bytes, _notes: list[str]) -> Iterator[tuple[str | None, ...]]:
    if b"<!DOCTYPE" in stored.replace(b"\0", b""):
        raise InputError(f"{source}: XML with a DOCTYPE is not read. Download the statement again from the bank.")
    account = None
    try:
        for element in _accounts_and_entries(stored.lstrip()):
            if _name(element) == "Acct":
                account = _first(element, "Id/IBAN", "Id/Othr/Id")
            else:
                yield _entry(element, account)
    except OverflowError:
        raise InputError(
            f"{source}: over the limit of {MAX_DEPTH} levels, or {MAX_ENTRY_TAGS:,} tags in an entry. "
            "Download the statement again from the bank."
        ) from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{source}: the XML is damaged or cut short ({error}). Download it again.") from None
