"""Footage as the pipeline sees it: an event is a window of about two seconds."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import starmap
from pathlib import Path

import numpy as np
import polars as pl

from ... import recordings, spread
from ...arrays import Floats, Ints
from ...detect.scale import Space
from ...errors import InputError
from ...events import Events, Kind, Memory, Verdict, Workshop
from ...files import InputFile
from ...learn.examples import Examples
from ...recipe import TEXTBOOK_KNN, Extraction, Reading, Recipe, Training
from ...records import Intake, Records
from ...timeline import codes
from .decode import open_video
from .head import THRESHOLD
from .judges import Method, Options
from .measure import Windows, measuring
from .motion import SCENE_NAMES

SAMPLE_CLIPS = 24


def clock(seconds: float) -> str:
    """A place in a recording, as a player shows it."""
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{second:02}" if minutes >= 60 else f"{minutes}:{second:02}"


def _codec(file: InputFile) -> str:
    with open_video(file) as (_, stream):
        return f"{stream.codec_context.name}, {stream.codec_context.width} x {stream.codec_context.height}"


def _read(files: Sequence[InputFile], settings: Reading, _memory: Memory | None) -> Records:
    clips, labels, notes = recordings.label_files(files, settings)
    codecs, passed_over = recordings.read_each(clips, spread.per_file(_codec, clips))
    table = pl.DataFrame({"source": [file.name for file in codecs]})
    table = table.join(labels.unique("source", keep="first"), "source", "left", maintain_order="left")
    return Records(
        table, [*(recordings.intake_of(file, codec, 0, notes) for file, codec in codecs.items()), *passed_over]
    )


def _measure_all(
    files: Sequence[InputFile], settings: Extraction, work: Workshop, *, thorough: bool
) -> tuple[dict[InputFile, Windows], list[Intake]]:
    def start(number: int, file: InputFile) -> Callable[[], Windows]:
        zones = tuple(zone.box for zone in settings.ignore if zone.camera in (None, file.name))
        method: Method = "paper" if settings.method == "paper" else "default"
        options = Options(method, settings.gamma, zones, settings.network, thorough)
        place = f" (file {number} of {len(files)})" * (len(files) > 1)
        finish = measuring(file, options, lambda task: work.begin(task + place))
        return partial(work.kept, f"windows {file.name}", (file.digest, options), finish)

    return recordings.read_each(files, list(starmap(start, enumerate(files, 1))))


def _extract(records: Records, recipe: Recipe, memory: Memory | None, work: Workshop) -> Events:
    classes = memory.facts["classes"] if memory else recordings.classes_of(records.table["label"])
    names = set(records.table["source"])
    # Learning, and a learned model, need every window's features, so none may be skipped as too still.
    measured, failed = _measure_all(
        [file for file in work.files if file.name in names], recipe.extraction, work, thorough=len(classes) > 1
    )
    parts = list(measured.values())
    table = pl.concat(
        pl.DataFrame({"start_s": part.start_s, "end_s": part.end_s, "what": part.reasons}).with_columns(
            pl.col("start_s", "end_s").cast(pl.Float64).round(3),
            source=pl.lit(file.name),
            record=pl.int_range(1, pl.len() + 1),
            model=pl.lit(part.model),
            identity=pl.lit(file.digest),
        )
        for file, part in measured.items()
    )
    table = table.join(records.table, "source", "left", maintain_order="left").with_columns(
        time=pl.lit(None, pl.Datetime("us", "UTC")),
        seconds=pl.col("start_s").cast(pl.Int64),
        entity="source",
        subject="source",
    )
    violence, cameras = np.concatenate([part.violence for part in parts]), codes(table["source"])
    models = " and by ".join(table["model"].unique(maintain_order=True))
    if memory and len(classes) > 1 and models != memory.facts["model"]:
        raise InputError(
            f"The model was trained on {memory.facts['model']}, but only {models} is available. Provide the weights."
        )

    def explain(rows: Ints) -> list[str]:
        return table[rows].select(pl.format("{} (by {})", "what", "model")).to_series().to_list()

    def judge(_space: Space, _knn_distance: Floats, _reference: Floats | None) -> Verdict:
        return Verdict(violence, THRESHOLD, explain)

    def examples(_settings: Training) -> Examples:
        labels = recordings.class_numbers(table["label"], classes)
        return Examples(
            np.vstack([part.features for part in parts]),
            tuple(parts[0].feature_names),
            labels,
            tuple(classes),
            items=cameras,
            origins=table.select("source", record=1),
            groups=codes(table["group"].fill_null(table["source"])),
            baselines={"Sort by movement": scene[:, 0]} if len(classes) == 2 else {},
            descriptions=table["what"],
        )

    scene = np.vstack([part.scene for part in parts])
    formats = {intake.source: intake for intake in records.intakes}
    intakes = [
        recordings.intake_of(
            file, formats[file.name].format, len(part.start_s), (*formats[file.name].notes, *part.notes)
        )
        for file, part in measured.items()
    ]
    return Events(
        table,
        scene,
        tuple(SCENE_NAMES),
        judge=None if recipe.extraction.method == "plain" else judge,
        neighbour_groups=cameras,
        intakes=[*intakes, *failed, *(intake for intake in records.intakes if intake.source not in names)],
        notes=(
            f"Scored by {models}{', a network that recognises actions' * models.endswith('X-CLIP')}.",
            *recordings.unknown_classes(table["label"], classes),
        ),
        facts={"classes": classes, "model": models},
        examples=examples,
    )


def _labelled_sample(folder: Path) -> None:
    from .simulate import write_labelled_clips

    write_labelled_clips(folder, SAMPLE_CLIPS)


KIND = Kind(
    name="video",
    event_noun="moment",
    entity_noun="camera",
    roles=(),
    presets={
        "default": Recipe(),
        "paper": Recipe().changed(extraction={"method": "paper"}, training={"test_share": 0.2}),
        "knn": TEXTBOOK_KNN,
    },
    read=_read,
    extract=_extract,
    remember=lambda _: pl.DataFrame({"nothing": []}, {"nothing": pl.Int8}),
    export_columns=("start_s", "end_s", "model"),
    merge_gap_seconds=6,
    offset_words=clock,
    methods=("svm", "svm-linear", "dense", "boosting", "knn-5"),
    label_help=recordings.LABEL_HELP,
    labelled_sample=_labelled_sample,
    variants=lambda recipe: (
        {"without gamma": recipe.changed(extraction={"gamma": 1})}
        if recipe.extraction.method == "paper" and recipe.extraction.gamma != 1
        else {}
    ),
)
