"""Kinds whose files are recordings: each file's label, from labels.csv or from its folder."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath
from typing import TypeVar

import numpy as np
import polars as pl

from .arrays import Ints
from .errors import InputError
from .files import InputFile
from .learn.examples import UNLABELLED
from .recipe import Reading
from .records import REJECTED_SCHEMA, Intake
from .tables import Role, guess_roles, load_table, parse_numbers, require_roles

Result = TypeVar("Result")

LABELS_FILE = "labels.csv"
LABEL_HELP = (
    "Bring a folder or a zip with one subfolder a class, or with a labels.csv that has the columns file and label."
)
ORDINARY = (
    "normal",
    "calm",
    "nofight",
    "nonfight",
    "nonviolence",
    "nonviolent",
    "noviolence",
    "negative",
    "noise",
    "none",
    "other",
    "no",
    "false",
    "0",
)
ROLES = (
    Role("file", "File", required=True, words="file filename path clip"),
    Role("label", "Label", required=True, words="label class", whole_names="type"),
    Role("group", "Group", words="group eventid"),
    Role("onset_s", "Onset", words="onsets onset"),
)
SCHEMA = pl.Schema({"source": pl.String, "label": pl.String, "group": pl.String, "onset_s": pl.Float64})


def _listed(listing: InputFile, files: Sequence[InputFile]) -> pl.DataFrame:
    table = load_table(listing, ROLES)
    roles = guess_roles(listing.name, table.cells, ROLES, {})
    require_roles(listing.name, table.cells, ROLES, roles)
    if table.rejected().height:
        line, cause, _ = table.rejected().row(0)
        raise InputError(f"{listing.name}, line {line}: {cause}")
    folder = PurePosixPath(listing.name).parent
    by_name = {PurePosixPath(file.name).name.casefold(): file.name for file in files}
    if len(by_name) < len(files):
        by_name = {}
    by_path = {file.name.casefold(): file.name for file in files}
    written = [PurePosixPath((name or "").replace("\\", "/")) for name in table.cells[roles["file"]]]
    sources = [by_path.get(str(folder / path).casefold()) or by_name.get(path.name.casefold()) for path in written]
    if not any(sources):
        raise InputError(f"{listing.name}: none of its files was given, such as {written[0]}. Give them with it.")
    columns = {role: table.cells[column] for role, column in roles.items() if role != "file"}
    if "onset_s" in columns:
        columns["onset_s"] = parse_numbers(columns["onset_s"], table)
    listed = pl.DataFrame({"source": sources, **columns})
    return pl.concat([SCHEMA.to_frame(), listed], how="diagonal_relaxed")


def label_files(files: Sequence[InputFile], settings: Reading) -> tuple[list[InputFile], pl.DataFrame, list[str]]:
    """The recordings, their labels (a row for each label), and notes."""
    listings = [file for file in files if PurePosixPath(file.name).name.casefold() == LABELS_FILE]
    recordings = [file for file in files if file not in listings]
    if not recordings:  # alone, it can only be meant as data
        recordings, listings = listings, []
    if not settings.labelled:
        return recordings, SCHEMA.to_frame(), []
    tables, notes = [SCHEMA.to_frame()], []
    for listing in listings:
        try:
            tables.append(_listed(listing, recordings))
        except InputError as error:
            # A catalogue or some other list may have this name; only training would miss it.
            notes.append(f"Labels were not used. {error}")
    labels = pl.concat(tables)
    if missing := labels["source"].null_count():
        notes.append(f"Labels were not used for {missing:,} listed files that were not given.")
    if not listings:
        paths = [PurePosixPath(file.name) for file in recordings if file.among_others]
        rows = [(str(path), path.parts[0], None, None) for path in paths if len(path.parts) == 2]
        labels = pl.DataFrame(rows, SCHEMA, orient="row")
    labels = labels.drop_nulls(["source", "label"])
    return recordings, labels.with_columns(pl.col("label").first().over(pl.col("label").str.to_lowercase())), notes


def classes_of(labels: pl.Series) -> list[str]:
    """The ordinary class comes first: by its name, or else because it is the commonest."""
    counts = dict(labels.drop_nulls().value_counts().iter_rows())
    if not counts:
        return []
    plain = {name: "".join(filter(str.isalnum, name.casefold())) for name in counts}
    first = min(
        counts,
        key=lambda name: (
            ORDINARY.index(plain[name]) if plain[name] in ORDINARY else len(ORDINARY),
            -counts[name],
            name,
        ),
    )
    return [first, *sorted(counts.keys() - {first})]


def class_numbers(labels: pl.Series, classes: Sequence[str]) -> Ints:
    """A label that a model does not know is `UNLABELLED`."""
    numbers = {name.lower(): number for number, name in enumerate(classes)}
    if not numbers:
        return np.full(labels.len(), UNLABELLED)
    return labels.str.to_lowercase().replace_strict(numbers, default=UNLABELLED, return_dtype=pl.Int64).to_numpy()


def unknown_classes(labels: pl.Series, classes: Sequence[str]) -> list[str]:
    unknown = labels.filter(pl.Series(class_numbers(labels, classes) == UNLABELLED)).drop_nulls().unique().sort()
    return [f"Labels were not used where the model does not know them: {', '.join(unknown.head(10))}."] * bool(
        unknown.len()
    )


def read_each(
    files: Sequence[InputFile], results: Iterable[Callable[[], Result]]
) -> tuple[dict[InputFile, Result], list[Intake]]:
    """A file that was named must be readable. One that only lay in a folder or an archive is rejected, and counted."""
    found: dict[InputFile, Result] = {}
    passed_over: list[Intake] = []
    errors: list[InputError] = []
    for file, result in zip(files, results, strict=True):
        try:
            found[file] = result()
        except InputError as error:
            if not file.among_others:
                raise
            errors.append(error)
            rejected = pl.DataFrame([(1, str(error).removeprefix(f"{file.name}: "), "")], REJECTED_SCHEMA, orient="row")
            passed_over.append(Intake(file.name, file.digest, "unknown", 0, pl.DataFrame(), rejected))
    if not found:
        raise errors[0]
    return found, passed_over


def intake_of(file: InputFile, format_name: str, events: int, notes: Sequence[str]) -> Intake:
    return Intake(
        file.name, file.digest, format_name, events, pl.DataFrame(), REJECTED_SCHEMA.to_frame(), notes=tuple(notes)
    )
