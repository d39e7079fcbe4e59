"""Zip archives as the files that are in them."""

import shutil
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from .errors import InputError
from .files import InputFile

MAX_MEMBERS = 20_000
MAX_UNPACKED_BYTES = 8 << 30
MAX_SWELLING = 200
"""Logs shrink about twentyfold. An archive that swells far more was made to fill the disk."""
SPARE_BYTES = 64 << 20


def swells(packed: int, unpacked: int) -> bool:
    return unpacked > MAX_SWELLING * packed + SPARE_BYTES


def _members(file: InputFile) -> list[InputFile]:
    with zipfile.ZipFile(file.path) as archive:
        names = {member: PurePosixPath(member.filename.replace("\\", "/")).parts for member in archive.infolist()}
        wanted = {
            member: parts
            for member, parts in names.items()
            if parts and not member.is_dir() and not any(part.startswith((".", "__MACOSX")) for part in parts)
        }
        size = sum(member.file_size for member in wanted)
        if len(wanted) > MAX_MEMBERS or size > MAX_UNPACKED_BYTES or swells(file.path.stat().st_size, size):
            raise InputError(
                f"{file.name}: past the limit for an archive ({MAX_MEMBERS:,} files, 8 GB unpacked, and "
                f"{MAX_SWELLING} times its own size). Unpack it, and give the folder."
            )
        if not wanted:
            raise InputError(f"{file.name}: the archive holds no files. Choose another.")
        # Zipping a folder puts its name before every file.
        wrapped = len({parts[0] for parts in wanted.values()}) == 1 and all(len(parts) > 1 for parts in wanted.values())
        folder, members = TemporaryDirectory(prefix="oddsift-"), []
        for number, (member, parts) in enumerate(wanted.items()):
            path = Path(folder.name) / str(number)
            with archive.open(member) as packed, path.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
            found = InputFile.at(path, "/".join(parts[wrapped:]))
            members.append(replace(found, among_others=len(wanted) > 1, holder=folder))
        return members


def unpacked(files: Iterable[InputFile]) -> list[InputFile]:
    found: list[InputFile] = []
    for file in files:
        try:
            members = _members(file) if file.name.lower().endswith(".zip") else [file]
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError) as error:
            raise InputError(f"{file.name}: the archive is damaged or has a password. Unpack it yourself.") from error
        taken = {other.name for other in found}
        clash = members != [file] and any(member.name in taken for member in members)
        found += [replace(member, name=f"{file.name}/{member.name}") for member in members] if clash else members
    return found
