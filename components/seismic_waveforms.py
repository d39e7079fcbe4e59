"""Looking at waveforms: the record, one event, the families, and the data's coverage."""

import datetime as dt
from collections.abc import Sequence

import numpy as np
import streamlit as st

from core import results
from core.arrays import Ints
from core.kinds.seismic import classes, status, views
from core.kinds.seismic.examples import with_own_labels
from core.kinds.seismic.signals import RATE
from core.pipeline import Analysis
from core.recipe import Label
from core.words import counted

from .state import bound, workspace
from .theme import chart, page_named

NO_WAVEFORMS = "This needs continuous waveforms."
READINGS = {
    "Waveform": "After the band-pass.",
    "Spectrogram": "Brighter is stronger.",
    "Spectrum": "Which frequencies carry the event.",
    "Cepstrum": "A peak here means echoes or harmonics.",
}


def _label(analysis: Analysis, rows: Ints, name: str) -> None:
    onsets: Sequence[dt.datetime] = analysis.events.table["time"][rows].to_list()
    kept = [
        label
        for label in analysis.recipe.training.labels
        if all(abs((label.onset - onset).total_seconds()) > 2 for onset in onsets)
    ]
    workspace("seismic").change(training={"labels": [*kept, *(Label(onset=onset, name=name) for onset in onsets)]})


def _use_templates(onsets: Sequence[dt.datetime]) -> None:
    workspace("seismic").change(extraction={"detection": {"template_onsets": onsets}})
    st.toast(f"Searching again, with {counted(len(onsets), 'template')} of your own.")


def _actions(analysis: Analysis, row: int) -> None:
    settings, labels = analysis.recipe.extraction.detection, analysis.recipe.training.labels
    cluster = analysis.clustering.labels[row]
    members, onset = np.flatnonzero(analysis.clustering.labels == cluster), analysis.events.table["time"][row]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        options = dict.fromkeys(
            [*(analysis.recipe.training.classes or classes.EIGHT), *(label.name for label in labels)]
        )
        name = st.selectbox(
            "Class (or type your own)", options, accept_new_options=True, width=220, key="class to give"
        )
        st.button("Label this event", on_click=_label, args=(analysis, np.array([row]), name))
        st.button(
            f"Label all {len(members):,} in cluster {cluster + 1}", on_click=_label, args=(analysis, members, name)
        )
        st.button(
            "Make it a template",
            on_click=_use_templates,
            args=([*settings.template_onsets, onset],),
            disabled=onset in settings.template_onsets,
            help="Oddsift then seeks repeats of your templates, and not of the families that it found itself.",
        )
        if settings.template_onsets:
            st.button(f"Drop {counted(len(settings.template_onsets), 'template')}", on_click=_use_templates, args=([],))
    if labels and st.button(f"Train on your {counted(len(labels), 'label')}", type="tertiary"):
        st.session_state["train kind"] = "seismic"
        st.switch_page(page_named("train"))


def event_view(analysis: Analysis, _who: str | None, rows: Ints) -> None:
    located, row = status.survey(analysis).located, int(rows[0])
    if not located:
        return
    event = results.classified(analysis).row(row, named=True)
    own = with_own_labels(analysis.events.table, analysis.recipe.training)[row]
    origin = (
        "a suggestion from its frequency, duration and envelope"
        if event["class_from"] == "suggestion"
        else "by the model"
    )
    st.text(
        f"{event['time']:%Y-%m-%d %H:%M:%S} UTC. Class: {event['class']} ({origin})"
        + (f". Your label: {own}" if own else "")
    )
    slots = [*st.columns(2), *st.columns(2)]
    for slot, (title, figure) in zip(slots, views.event_charts(located[row]).items(), strict=True):
        with slot:
            chart(title, figure, READINGS[title], key=f"event {title}")
    _actions(analysis, row)


def record_tab(analysis: Analysis) -> None:
    parts, state = status.survey(analysis).detected, f"zoom {analysis.key('read')}"
    if not parts:
        st.info(NO_WAVEFORMS)
        return
    view = st.session_state.setdefault(state, {"part": 0, "span": None, "row": None, "channel": None})

    def begins(number: int) -> str:
        return f"From {dt.datetime.fromtimestamp(parts[number].stretch.start / RATE, dt.UTC):%Y-%m-%d %H:%M}"

    part = parts[view["part"]]
    stretch, names = part.stretch, [track.channel for track in part.stretch.channels]
    start, stop = view["span"] or (0, stretch.length)
    channel = view["channel"] if view["channel"] in names else (stretch.tracks or stretch.channels)[0].channel

    def zoom(first: float, last: float) -> None:
        first = int(np.clip(first, 0, max(0, stretch.length - 2 * RATE)))
        view["span"] = (first, int(np.clip(last, min(first + RATE, stretch.length), stretch.length)))

    def picked(key: str) -> None:
        selection = st.session_state[key]["selection"]
        if selection["box"]:
            ends = [
                np.datetime64(end.replace(" ", "T"), "ms").astype(int) if isinstance(end, str) else end
                for end in selection["box"][0]["x"]
            ]
            zoom(*(sorted(float(end) * RATE / 1000 - stretch.start for end in ends)))
        elif marks := [point for point in selection["points"] if "customdata" in point]:
            view["row"] = (analysis.key("extract"), int(np.ravel(marks[0]["customdata"])[0]))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(parts) > 1:
            st.selectbox(
                "Stretch",
                range(len(parts)),
                format_func=begins,
                **bound("stretch", view["part"], lambda new: view.update(part=new, span=None)),
            )
        width = stop - start
        st.button("Earlier", on_click=zoom, args=(start - width, max(start, width)), disabled=not start)
        st.button(
            "Later",
            on_click=zoom,
            args=(min(stop, stretch.length - width), stop + width),
            disabled=stop == stretch.length,
        )
        st.button("Zoom out", on_click=zoom, args=(start - width, stop + width), disabled=width == stretch.length)
    version = f"{analysis.key('flag')} {view['part']} {start} {stop}"
    reading = "Drag across to zoom. Where the detector's curve passes the dashed line, it triggers."
    key = f"waveforms {version}"
    chart(
        "",
        views.waveforms(analysis, part, start, stop),
        reading,
        key=key,
        on_select=lambda: picked(key),
        selection_mode=("box", "points"),
    )
    if len(names) > 1:
        picked_channel = bound("helicorder", channel, lambda new: view.update(channel=new))
        st.selectbox("Channel shown below", names, width=300, **picked_channel)
    drum = views.helicorder(analysis, part, stretch.channels[names.index(channel)], start, stop)
    reading = "Read it like a page, up to a day at a time. Click a triangle to see that event."
    chart(
        "Helicorder",
        drum,
        reading,
        key=f"drum {version}",
        on_select=lambda: picked(f"drum {version}"),
        selection_mode="points",
    )
    if view["row"] and view["row"][0] == analysis.key("extract"):
        with st.container(border=True):
            event_view(analysis, None, np.array([view["row"][1]]))


def families_tab(analysis: Analysis) -> None:
    found = views.families(analysis)
    if not found:
        st.info("No events here look alike enough to form a family.")
        return
    st.caption("Events of a family have nearly the same waveform, so they come from the same place.")
    slots, table = st.columns(2), analysis.events.table
    for number, family in enumerate(found):
        weak = table.filter(template=family.name, by_template_alone=True).height
        with slots[number % 2]:
            title = f"Family {number + 1}: {len(family.members)} clear events, {counted(weak, 'weak repeat')}"
            chart(
                title,
                views.family_chart(family),
                "The stack is the mean of the family's events.",
                key=f"family {number}",
            )


def coverage_tab(analysis: Analysis) -> None:
    if parts := status.survey(analysis).detected:
        chart(
            "",
            views.coverage_chart(parts),
            "Blank is a gap. Fills count as gaps, and spikes and steps were taken out before detection.",
        )
    else:
        st.info(NO_WAVEFORMS)
