"""Input files, known by their name and their content, and output files that appear whole."""

import hashlib
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

from .errors import InputError

PathName = str | PathLike[str]
TEMPLATE_FOLDER = "templates/"
"""Files under this name are what to look for, and not where to look."""
PARTITION_MARKERS = ("_SUCCESS", "_metadata", "_common_metadata")
"""What Spark and Dask write beside the partitions."""


@dataclass(frozen=True)
class InputFile:
    name: str
    path: Path
    digest: str
    among_others: bool = False
    """Whether it only lay in a folder or an archive that was given."""
    is_line_log: bool = False
    """Known from where it came to be a log of one record a line, whatever it starts with."""
    holder: object = field(default=None, compare=False, repr=False)
    """Keeps a temporary folder for as long as its files are in use."""

    @classmethod
    def at(cls, path: Path, name: str | None = None) -> "InputFile":
        try:
            with path.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error
        return cls(name or path.name, path, digest)


def as_template(file: InputFile) -> InputFile:
    return replace(file, name=TEMPLATE_FOLDER + file.name)


def collect(paths: Iterable[PathName]) -> list[InputFile]:
    """The files named, with each folder standing for the visible files below it."""
    found: list[InputFile] = []
    for path in map(Path, paths):
        if not path.is_dir():
            found.append(InputFile.at(path))
            continue
        below = {child: child.relative_to(path) for child in sorted(path.rglob("*")) if child.is_file()}
        below = {child: name for child, name in below.items() if child.name not in PARTITION_MARKERS}
        visible = {child: name for child, name in below.items() if not any(part.startswith(".") for part in name.parts)}
        if not visible:
            raise InputError(f"{path}: the folder holds no files. Name a file, or a folder with files in it.")
        found += [replace(InputFile.at(child, name.as_posix()), among_others=True) for child, name in visible.items()]
    if not found:
        raise InputError("No file was given. Name at least one.")
    # Two hosts both write auth.log, so a shared name gives way to the path.
    if len({file.name for file in found}) < len({file.path for file in found}):
        return [replace(file, name=file.path.as_posix()) for file in found]
    return found


@contextmanager
def replacing(path: PathName, *, private: bool = False) -> Iterator[Path]:
    """A draft to write to. It takes the place of `path` only when complete, so a failure loses no earlier file."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():
            yield target  # a pipe or a device cannot be replaced
            return
        target = target.resolve()
        draft = target.with_name(f".{secrets.token_hex(8)}.part")
        try:
            draft.touch(0o600 if private else target.stat().st_mode if target.exists() else 0o666)
            yield draft
            if private:  # our own state, which must outlast a power cut
                with draft.open("rb+") as written:
                    os.fsync(written.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error}). Choose another place.") from error
