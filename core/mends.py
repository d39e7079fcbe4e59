"""How a message says to mend something: by an option, or on the page by a field."""

import re
from enum import Enum


class Mend(Enum):
    """A message holds the first wording, and the page swaps in the second."""

    DATE_ORDER = ("--date-order day-first or --date-order month-first", '"Date order" below')
    YEAR = ("--year", '"Year", under Data and settings')
    SAMPLE_RATE = ("--sample-rate", '"Samples a second" below')
    RENAMED_COLUMN = ("name a renamed one with --column ROLE=NAME", "go on without the model")
    DROPPED_COLUMN = ("drop it with --column ROLE=", "clear it there")

    def __str__(self) -> str:
        return self.value[0]


def by_column(role: str = "ROLE") -> str:
    return f"with --column {role}=NAME"


def by_command(kind: str) -> str:
    return f" (oddsift scan {kind})"


def for_page(message: object) -> str:
    words = str(message)
    for mend in Mend:
        words = words.replace(*mend.value)
    for phrase, on_page in ((by_column, "below"), (by_command, "")):
        words = re.sub(re.escape(phrase("NAMED")).replace("NAMED", r"\w+"), on_page, words)
    return words
