"""The compact form that logins take while they are being generated."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

INCIDENT_TYPES = (
    "odd_hour",
    "new_network",
    "new_country",
    "impossible_travel",
    "shared_account",
    "guessing",
    "guessing_success",
    "spraying",
    "dormant",
)
LOOKALIKE_TYPES = (
    "night_shift",
    "on_call",
    "service_account",
    "service_password_change",
    "new_hire",  # the first week
    "leaver",  # the last week
    "typo",  # the failures and the success that follows
    "holiday",
    "business_trip",
    "return_from_leave",  # the first day back
    "home_address_change",  # the first login from each new home address
    "public_wifi",
    "evening_work",
    "weekend_work",
)
UNLABELLED = -1
INCIDENT = {name: code for code, name in enumerate(INCIDENT_TYPES)}
LOOKALIKE = {name: code for code, name in enumerate(LOOKALIKE_TYPES)}

# Time is in seconds since the Monday midnight (UTC) on which the log starts.
_FIELDS = np.dtype(
    [
        ("time", "i8"),
        ("user", "i8"),
        ("address", "i8"),
        ("success", "?"),
        ("incident", "i1"),
        ("lookalike", "i1"),
    ]
)

Rows = NDArray[np.void]
Ints = NDArray[np.int64]
Rng = np.random.Generator
Item = TypeVar("Item")


def make_rows(
    times: ArrayLike,
    user: ArrayLike,
    address: ArrayLike = 0,
    *,
    success: ArrayLike = True,
    lookalike: str | None = None,
) -> Rows:
    """Build one row per time; the other fields may be single values."""
    rows = np.empty(np.size(times), dtype=_FIELDS)
    rows["time"] = times
    rows["user"] = user
    rows["address"] = address
    rows["success"] = success
    rows["incident"] = UNLABELLED
    rows["lookalike"] = UNLABELLED if lookalike is None else LOOKALIKE[lookalike]
    return rows


def in_time_order(*parts: Rows) -> Rows:
    """Merge rows, keeping the given order among equal times."""
    rows = np.concatenate(parts, dtype=_FIELDS)
    return rows[np.argsort(rows["time"], kind="stable")]


def label(rows: Rows, where: NDArray[np.bool_], lookalike: str) -> None:
    """Name the oddity on the chosen rows that do not already belong to one."""
    rows["lookalike"][where & (rows["lookalike"] == UNLABELLED)] = LOOKALIKE[lookalike]


def pick(rng: Rng, items: Sequence[Item]) -> Item:
    """Choose one item, keeping its Python type."""
    return items[int(rng.integers(len(items)))]
