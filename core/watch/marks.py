"""What a folder feed remembers of each file."""

import hashlib
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path
from typing import Any

from .feed import Position

Mark = dict[str, Any]
"""Besides its `name`, a file read by line has `offset`, hashes of its `head` and `tail`, and how to read the rest.
One read whole has `key`, `size`, `print` and how many `records` were taken and `passed_over`."""
Stamp = tuple[int, ...]
"""A file's time of change in nanoseconds, its size and its inode."""

REMEMBERED_GONE = 1000


@lru_cache(maxsize=1 << 16)
def name_in(folder: Path, path: Path) -> str:
    return path.relative_to(folder).as_posix()


def short_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def replaced(position: Position, old: list[Mark], new: list[Mark], present: Collection[str]) -> Position:
    """Forgets the marks that changed longest ago, but never the last one made under a name that is still there."""
    kept = [mark for mark in position.get("files", []) if mark not in old]
    recent = len(kept) - len(present) - REMEMBERED_GONE
    in_use = set({mark["name"]: at for at, mark in enumerate(kept) if mark.get("name") in present}.values())
    return {**position, "files": [*(mark for at, mark in enumerate(kept) if at >= recent or at in in_use), *new]}
