"""Seismograms as the pipeline sees them: an event is one arrival, across stations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PurePosixPath

import polars as pl

from ... import recordings, spread
from ...arrays import Floats, Ints
from ...detect.scale import Space
from ...errors import InputError
from ...events import Events, Kind, Memory, Verdict, Workshop
from ...files import TEMPLATE_FOLDER, InputFile
from ...recipe import TEXTBOOK_KNN, Detection, Reading, Recipe
from ...records import Intake, Records
from . import catalogue, detectors, features, lstm, search, series, status, templates
from .detectors import Pick
from .examples import make_examples
from .record import Day, Recording, Stretch, assemble
from .search import Located
from .signals import RATE
from .sources import ROLES, Source, read_source

LONGEST_CLIP = 900 * RATE
THRESHOLD = 1.0
EXPORTED = (
    "class",
    "class_from",
    "template",
    "correlation",
    "stations",
    "magnitude",
    "magnitude_type",
    "duration_s",
    "frequency_hz",
    "amplitude",
)


def _start_reading(file: InputFile, settings: Reading) -> Callable[[], Recording]:
    whole = spread.on_file(partial(read_source, settings=settings), file)
    outline = spread.hold(Source.outline, whole)
    return lambda: Recording(outline.get(), whole)


def _read(files: Sequence[InputFile], settings: Reading, _memory: Memory | None) -> Records:
    chosen = [file for file in files if file.name.startswith(TEMPLATE_FOLDER)]
    rest, labels, notes = recordings.label_files([file for file in files if file not in chosen] or files, settings)
    wanted = [*rest, *chosen]
    read, passed_over = recordings.read_each(wanted, [_start_reading(file, settings) for file in wanted])
    intakes = [one.outline.intake for one in read.values()]
    intakes[0] = replace(intakes[0], notes=(*intakes[0].notes, *notes))
    return Records(labels, [*intakes, *passed_over], payload={file.name: one for file, one in read.items()})


def _with_signal(recording: Recording, settings: Detection) -> list[tuple[Day, Stretch]]:
    """A short file on its own, with its samples."""
    days = assemble([recording], settings.low_hz, settings.high_hz)
    return [(day, stretch) for day in days if (stretch := day.stretch.get()).tracks]


def _labelled(
    read: dict[str, Recording], labels: pl.DataFrame, settings: Detection
) -> tuple[list[Located], pl.DataFrame]:
    """An event for each label: at its `onset_s`, or else the clearest in the file. Each file stands alone."""
    located, kept = [], []
    for (name,), own in labels.with_row_index().group_by("source", maintain_order=True):
        days = _with_signal(read[name], settings) if name in read else []
        if not days or (own["onset_s"].has_nulls() and days[0][1].length > LONGEST_CLIP):
            continue
        start = min(piece.start for piece in read[name].outline.pieces)
        for index, onset_s in own.select("index", "onset_s").iter_rows():
            onset = start + round((onset_s or 0) * RATE)
            day, stretch = next((one for one in days if onset in one[0].own), days[0])
            if onset_s is None:
                found = detectors.by_energy(stretch, settings).picks
                loudest = Pick(templates.loudest_onset(stretch)[1], 1.001, len(stretch.tracks))
                pick = max(found, key=lambda one: one.score, default=loudest)
            elif onset in day.own:
                pick = Pick(onset - day.start, 1.001, len(stretch.tracks))
            else:
                raise InputError(f"{name}: it has no data at onset_s {onset_s:g}. Give seconds from the file's start.")
            located.append(Located(day.stretch, pick))
            kept.append(index)
    return located, labels[kept].select("label", "group")


def _chosen_templates(read: dict[str, Recording], days: Sequence[Day], settings: Detection) -> list[templates.Template]:
    chosen = []
    for name, recording in read.items():
        if not (usable := _with_signal(recording, settings)):
            raise InputError(f"{name}: a template needs a waveform that is not flat. Remove this one.")
        chosen.append(templates.from_file(PurePosixPath(name).stem, usable[0][1]))
    for moment in settings.template_onsets:
        onset, name = round(moment.timestamp() * RATE), f"{moment:%Y-%m-%d %H:%M:%S}"
        chosen += [search.template_at(name, day.stretch, onset - day.start) for day in days if onset in day.own]
    return [template for template in chosen if template.waves]


def _listed_events(listed: pl.DataFrame) -> tuple[pl.DataFrame, Floats, tuple[str, ...]]:
    """A catalogue's rows as events. Larger ones score higher, and all are above the threshold."""
    table = pl.concat([catalogue.SCHEMA.to_frame(), listed], how="diagonal_relaxed").with_columns(
        detector_score=1.001 + (pl.col("magnitude") - pl.col("magnitude").min()).fill_null(0),
        class_from=pl.when(pl.col("class").is_not_null()).then(pl.lit("catalogue")),
        magnitude_type=pl.lit(None, pl.String),
        duration_s=pl.lit(None, pl.Float64),
        frequency_hz=pl.lit(None, pl.Float64),
    )
    gap = pl.col("time").sort().diff().dt.total_seconds().gather(pl.col("time").rank("ordinal") - 1)
    described = table.select(
        pl.col("magnitude").alias("Magnitude"), (gap + 1).log10().alias("Seconds since the last (log)")
    )
    return table, described.cast(pl.Float32).to_numpy(), tuple(described.columns)


def _reason(event: dict[str, object]) -> str:
    size = "" if event["magnitude"] is None else f"magnitude {event['magnitude']:.1f}"
    if event["stations"] is None:
        return ", ".join(filter(None, ["listed in the catalogue", size]))
    match = f"matches {event['template']} ({event['correlation']:.0%} alike)" if event["template"] else ""
    seen = f"seen at {event['stations']} station{'s' * (event['stations'] != 1)}"
    found = f"a weak repeat that {match}" if event["by_template_alone"] else ", ".join(filter(None, [seen, match]))
    return f"{found}; {event['duration_s']:.0f} s long, mainly {event['frequency_hz']:.1f} Hz, {size}"


def _joined(parts: Sequence[pl.DataFrame | None]) -> pl.DataFrame | None:
    present = [part for part in parts if part is not None and part.height]
    return pl.concat(present, how="diagonal_relaxed") if present else None


def _counted(intake: Intake, found: int) -> Intake:
    """Beside waveforms, a catalogue's rows are history. They are used, so they are not counted as ignored."""
    if found or not intake.events:
        return replace(intake, events=found)
    note = f"The {intake.events:,} events listed in {intake.source} count toward the activity level only."
    return replace(intake, events=0, notes=(*intake.notes, note))


def _extract(records: Records, recipe: Recipe, memory: Memory | None, work: Workshop) -> Events:
    settings = recipe.extraction.detection
    everything: dict[str, Recording] = records.payload
    chosen = {name: one for name, one in everything.items() if name.startswith(TEMPLATE_FOLDER)}
    read = {name: one for name, one in everything.items() if name not in chosen}
    sources = [one.outline for one in read.values()]
    has_waveforms = any(source.pieces for source in sources)
    listed = _joined([source.catalogue for source in sources])
    amplitudes = [
        series.with_coverage(source.rsam).with_columns(counted=False) for source in sources if source.rsam is not None
    ]
    if not has_waveforms and listed is None and not amplitudes:
        raise InputError(f"{work.files[0].name}: there are no waveforms, catalogue or RSAM values. Give those too.")

    located, labels = _labelled(read, records.table, settings) if recipe.reading.labelled else ([], records.table)
    days: list[Day] = []
    searched: list[spread.Held[detectors.Detected]] = []
    dead: list[str] = []
    if not located and has_waveforms:
        band, files = (settings.low_hz, settings.high_hz), [(f.name, f.digest) for f in work.files if f.name in read]
        days = work.kept(
            "stretches",
            (files, recipe.reading, band),
            lambda: assemble(list(read.values()), *band, work.begin("Filtering")),
        )
        searched, located = search.detect(days, settings, _chosen_templates(chosen, days, settings), work.begin)
        heard = series.hearings(days)
        amplitudes.append(series.rsam(heard).with_columns(counted=True))
        dead = series.dead_channels(heard)
    work.begin("Describing each event")
    inventories = [source.inventory for source in sources if source.inventory]
    table, plain = catalogue.describe(located, inventories, settings.distance_km)
    names: tuple[str, ...] = features.PLAIN
    if not has_waveforms and listed is not None:
        (table, plain, names), listed = _listed_events(listed), None
    table = table.with_columns(
        seconds=pl.col("time").dt.epoch("s"), subject=pl.lit(None, pl.String), identity=pl.lit("")
    )
    table = (
        table.hstack(labels)
        if located and not days
        else table.with_columns(label=pl.lit(None, pl.String), group=pl.lit(None, pl.String))
    )
    scores = table["detector_score"].to_numpy()

    def explain(rows: Ints) -> list[str]:
        return list(map(_reason, table[rows].drop("time").iter_rows(named=True)))

    def judge(_space: Space, _knn_distance: Floats, _reference: Floats | None) -> Verdict:
        return Verdict(scores, THRESHOLD, explain)

    known = memory.facts.get("classes") if memory else None
    windows = cache(partial(search.for_each, located, catalogue.windows))
    if known and spread.active():  # a model names the classes after the scan, when the cluster is gone
        windows()
    found = dict(table["source"].value_counts().iter_rows())
    return Events(
        table,
        plain,
        names,
        judge=judge,
        notes=(f"No signal at all on: {', '.join(dead[:10])}.",) * bool(dead),
        intakes=[_counted(one, found.get(one.source, 0)) for one in records.intakes],
        examples=partial(make_examples, table, windows, known),
        payload=status.Survey(
            days, searched, located, listed, _joined(amplitudes), _joined([one.levels for one in sources])
        ),
    )


def _labelled_sample(folder: Path) -> None:
    from .simulate import write_labelled_events

    write_labelled_events(folder, 20)


KIND = Kind(
    name="seismic",
    event_noun="event",
    entity_noun="station",
    roles=ROLES,
    presets={
        "default": Recipe(),
        "paper": Recipe().changed(extraction={"method": "paper", "detection": {"detector": "hybrid_template"}}),
        "knn": TEXTBOOK_KNN,
    },
    read=_read,
    extract=_extract,
    remember=lambda _: pl.DataFrame({"nothing": []}, {"nothing": pl.Int8}),
    export_columns=EXPORTED,
    merge_gap_seconds=0,
    methods=(
        "boosting",
        "svm",
        "svm-linear",
        "svm-poly",
        *(f"knn-{count}" for count in (1, 3, 5, 7, 9)),
        *lstm.METHODS,
    ),
    label_help=f"{recordings.LABEL_HELP} Or label events on the Seismograms page.",
    labelled_sample=_labelled_sample,
    only_classifies=True,
    summary=status.summary,
)
