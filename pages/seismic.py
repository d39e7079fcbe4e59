"""Seismograms."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import streamlit as st

from components.presentation import presenting
from components.seismic_activity import activity_tab
from components.seismic_waveforms import coverage_tab, event_view, families_tab, record_tab
from components.state import Workspace, bound, workspace
from components.upload import fresh_key, open_files, spool, take_uploads
from components.workbench import KindView, workbench
from core.files import TEMPLATE_FOLDER, InputFile, as_template
from core.kinds.seismic import classes, status
from core.kinds.seismic.activity import UNKNOWN
from core.kinds.seismic.detectors import level_of
from core.kinds.seismic.quakeml import quakeml
from core.pipeline import Analysis
from core.recipe import Recipe

WELCOME = """
**Drop in hours or weeks of waveforms to get a catalogue of events, their families, and how activity is changing.**

- **Bring** miniSEED, SAC, GSE2, SEISAN or CSV samples, from one station or many, and StationXML if you have it.
- **Or bring a catalogue** (CSV or QuakeML) or an RSAM series, for the activity level alone.
- **Oddsift finds** strong events by their energy and weak repeats by their waveform, and copes with gaps and spikes.
"""
DETECTORS = {
    "combined": "Energy and templates",
    "sta_lta": "STA/LTA",
    "template": "Template matching",
    "autocorrelation": "Autocorrelation at a lag",
    "windows": "Window against window",
    "hybrid_template": "STA/LTA x template",
    "hybrid_autocorrelation": "STA/LTA x autocorrelation",
}
CLASS_SETS = {"Any, my own too": (), "The paper's eight": classes.EIGHT, "The paper's four": classes.FOUR}


def _settings(recipe: Recipe, _columns: list[str]) -> dict[str, dict[str, Any]]:
    rate, distance, wanted = st.columns(3)
    sets = list(CLASS_SETS.values())
    chosen = wanted.selectbox(
        "Classes to learn", CLASS_SETS, sets.index(recipe.training.classes) if recipe.training.classes in sets else 0
    )
    meaning = "With StationXML, this gives local magnitudes."
    kilometres = distance.number_input(
        "Distance to the source (km)", 0.1, 1000.0, recipe.extraction.detection.distance_km, help=meaning
    )
    return {
        "reading": {
            "sample_rate": rate.number_input(
                "Samples a second", 5.0, 5000.0, recipe.reading.sample_rate, placeholder="If the file has no times"
            )
        },
        "extraction": {"detection": {"distance_km": kilometres}},
        "training": {"classes": CLASS_SETS[chosen]},
    }


def _templates(space: Workspace) -> None:
    def add() -> None:
        space.ask(files=(*space.request.files, *map(as_template, spool(space, take_uploads("templates")))))

    def clear() -> None:
        space.change(extraction={"detection": {"template_onsets": ()}})
        space.ask(files=tuple(file for file in space.request.files if not file.name.startswith(TEMPLATE_FOLDER)))

    count = len(space.recipe.extraction.detection.template_onsets) + sum(
        file.name.startswith(TEMPLATE_FOLDER) for file in space.request.files
    )
    st.file_uploader("Template waveforms", accept_multiple_files=True, key=fresh_key("templates"), on_change=add)
    if count:
        st.button(f"Drop your templates ({count})", on_click=clear)


def _detector(space: Workspace) -> None:
    settings = space.recipe.extraction.detection
    with st.sidebar.expander("Detector", key="detector settings", on_change="rerun") as panel:
        if not panel.open:
            return
        choice = bound(
            "detector",
            settings.detector,
            lambda name: space.change(extraction={"detection": {"detector": name, "level": None}}),
        )
        st.selectbox("Find events by", DETECTORS, format_func=DETECTORS.__getitem__, **choice)
        with st.form(f"detection {settings!r}", border=False):
            low, high = st.slider(
                "Band (Hz)",
                0.2,
                45.0,
                (settings.low_hz + 0.0, settings.high_hz + 0.0),
                0.2,
                "%.1f",
                disabled=bool(space.request.model),
            )
            level = level_of(settings)
            changes = {
                "low_hz": min(low, 20),
                "high_hz": max(high, 2, low + 0.6),
                "sta_seconds": st.slider("Short window (s)", 0.2, 10.0, min(10.0, settings.sta_seconds), 0.2, "%.1f"),
                "lta_seconds": st.slider("Long window (s)", 12.0, 300.0, max(12.0, settings.lta_seconds), 2.0, "%.0f"),
                "level": st.slider(
                    "Trigger level",
                    0.05,
                    max(level, 1.0 if level < 1 else 12.0),
                    level,
                    0.05,
                    help="Lower finds more, and more noise.",
                ),
            }
            if "autocorrelation" in settings.detector:
                changes["lag_seconds"] = st.slider("Lag (s)", 0.01, 5.0, settings.lag_seconds + 0.0, 0.01)
            if st.form_submit_button("Apply", type="primary"):
                space.change(extraction={"detection": changes})
                st.rerun()
        _templates(space)


def _real_record() -> list[Path]:
    """Four minutes from four stations of the Bavarian network, which ObsPy ships."""
    obspy = find_spec("obspy")
    assert obspy
    assert obspy.origin
    return sorted(Path(obspy.origin).parent.glob("signal/tests/data/BW.UH?._.?HZ.D.2010.147.cut.slist.gz"))


def _opening_tab(analysis: Analysis) -> str | None:
    """A few hours or days say nothing of the activity level."""
    days = status.daily(analysis)
    return "Waveforms" if status.survey(analysis).days and (days is None or (days["level"] == UNKNOWN).all()) else None


def render() -> None:
    space = workspace("seismic")
    first = {"Activity": activity_tab, "Waveforms": record_tab}
    later = {"Families": families_tab, "Coverage": coverage_tab}
    downloads = {"Download QuakeML": ("seismic_events.xml", quakeml)}
    workbench(
        KindView(
            "seismic",
            "Seismograms",
            WELCOME,
            _settings,
            event_view,
            later,
            first,
            opening_tab=_opening_tab,
            sidebar=_detector,
            downloads=downloads,
        )
    )
    if (not space.request.files or (space.showing_sample and not presenting())) and (paths := _real_record()):
        st.button(
            "Try a short real record",
            on_click=lambda: open_files(space, [InputFile.at(path) for path in paths], sample=False),
            type="tertiary",
        )
