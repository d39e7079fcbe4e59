"""Video."""

from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from components.player import player
from components.state import Workspace, bound, workspace
from components.theme import chart, problem
from components.workbench import KindView, workbench
from core.arrays import Floats, Ints
from core.errors import InputError
from core.findings import Findings
from core.kinds.video import clips, views
from core.kinds.video.vgg import enhance
from core.pipeline import Analysis
from core.recipe import Recipe, Zone

WELCOME = """
**Drop in CCTV footage to get the few moments worth watching.**

- **Bring** MP4, MOV, MKV, AVI or WebM files, several at once if you like. Each file counts as one camera.
- **Oddsift ranks** every two seconds by how violent they look and, apart from that, by how unusual they are for that
  camera. It helps a person to look; it is not an alarm.
- **On first use** it downloads a video network (750 MB) from huggingface.co. Without it, it goes by motion alone.
  Your footage stays on this computer.
"""
GALLERY = 6


def _settings(recipe: Recipe, _columns: list[str]) -> dict[str, dict[str, Any]]:
    wanted = st.checkbox(
        "Use the video network", recipe.extraction.network, help="Without it, scores go by motion alone."
    )
    return {"extraction": {"network": wanted}}


def _player(analysis: Analysis, _camera: str | None, rows: Ints) -> None:
    try:
        player(views.playable(analysis, rows), 640, st.session_state.get("clips asked for", 0))
    except InputError as error:
        problem("This clip cannot be played.", error)
        return
    with st.container(horizontal=True):
        for label, name, drawn in (
            ("Export clip", "clip", False),
            ("Export with the verdict", "clip_with_verdict", True),
        ):
            st.download_button(
                label,
                partial(views.exported, analysis, rows, with_verdict=drawn),
                f"{name}.mp4",
                "video/mp4",
                on_click="ignore",
            )


def _frame(analysis: Analysis, row: int, remark: str = "") -> None:
    try:
        st.image(clips.jpeg(views.picture(analysis, row)), width="stretch")
    except InputError as error:
        st.text(str(error))
    place = views.place_of(analysis, row)
    st.text((place if len(views.cameras(analysis)) > 1 else place.split()[0]) + remark)


def _camera(analysis: Analysis, suggested: str) -> str:
    names, chosen = views.cameras(analysis), st.session_state.get("camera")
    camera = chosen if chosen in names else suggested
    if len(names) > 1:
        st.selectbox("Camera", names, **bound("camera picker", camera, lambda new: st.session_state.update(camera=new)))
    return str(camera)


def _watch(analysis: Analysis, name: str, moments: list[Ints], values: Floats, title: str, *, cut: bool) -> None:
    """A player, and the best moments and a timeline to pick from."""
    state = f"watching {name} {analysis.key('extract')}"
    peaks = [int(rows[values[rows].argmax()]) for rows in moments]

    def watch(row: int) -> None:
        st.session_state.update({state: row, "camera": analysis.events.table["source"][row]})
        st.session_state["clips asked for"] = st.session_state.get("clips asked for", 0) + 1

    def clicked() -> None:
        for point in st.session_state[f"timeline {state}"]["selection"]["points"][:1]:
            watch(int(np.ravel(point["customdata"])[0]))

    sources = analysis.events.table["source"]
    row = st.session_state.get(state, peaks[0] if peaks else int(values.argmax()))
    camera = st.session_state.get("camera") if state in st.session_state else None
    if camera in views.cameras(analysis) and camera != sources[row]:
        own = views.rows_of(analysis, str(camera))
        row = int(own[values[own].argmax()])
    playing = next((rows for rows in moments if row in rows), np.array([row]))
    camera = sources[row]
    screen, gallery = st.columns([1, 1])
    with screen:
        why = analysis.verdict.explain(np.array([row]))[0] if cut else views.why_unusual(analysis, row)
        _player(analysis, camera, playing)
        st.text(f"{views.place_of(analysis, row)}, score {values[row]:.2f}: {why}")
    with gallery:
        if not moments:
            st.success("Nothing stands out at this threshold. The player shows the closest call.")
        slots = [slot for _ in range(0, len(moments), 3) for slot in st.columns(3)]
        for rank, (slot, peak) in enumerate(zip(slots, peaks, strict=False), 1):
            with slot:
                _frame(analysis, peak, f", score {values[peak]:.2f}")
                st.button(
                    f"Watch {rank}",
                    on_click=watch,
                    args=(peak,),
                    type="primary" if peak in playing else "secondary",
                    width="stretch",
                )
    if len(names := views.cameras(analysis)) > 1:
        picked = bound(f"camera {name}", camera, lambda new: st.session_state.update({"camera": new, state: row}))
        st.selectbox("Camera", names, **picked)
    threshold = views.threshold_for(analysis, camera) if cut else None
    timeline = views.score_timeline(analysis, camera, values, title, threshold)
    reading = "The whole recording. Click a point to watch from there."
    chart("", timeline, reading, key=f"timeline {state}", on_select=clicked, selection_mode="points")


def _violent(analysis: Analysis) -> None:
    moments = [analysis.findings.rows(rank) for rank in range(min(GALLERY, len(analysis.findings)))]
    title = "Looks violent" if analysis.recipe.score.method == "recommended" and not analysis.learned else "Score"
    _watch(analysis, "violent", moments, analysis.verdict.scores, title, cut=True)


def _unusual(analysis: Analysis) -> None:
    st.caption("Footage least like the rest from the same camera: a crowd, a vehicle, a light. Unusual is not violent.")
    distances = analysis.knn_distance
    rows = np.sort(np.argsort(-distances)[: min(3 * GALLERY, max(1, len(distances) // 8))])
    merged = Findings.merge(analysis.events.table, rows, distances, analysis.kind.merge_gap_seconds)
    _watch(
        analysis,
        "unusual",
        [merged.rows(rank) for rank in range(min(GALLERY, len(merged)))],
        distances,
        "Unusual here",
        cut=False,
    )


def _zones(space: Workspace, analysis: Analysis, camera: str) -> None:
    zones, key = space.recipe.extraction.ignore, f"zones {camera} {analysis.key('extract')}"
    reading = "Drag a box over a road, a screen or a tree."
    chart(
        "Areas to ignore",
        views.zone_picker(analysis, camera),
        reading,
        key=key,
        on_select="rerun",
        selection_mode="box",
    )
    boxes = st.session_state[key]["selection"]["box"]
    with st.container(horizontal=True):
        if st.button("Ignore this area", disabled=not boxes or bool(space.request.model)):
            (left, right), (top, bottom) = (np.sort(boxes[0][side]).clip(0, 1).round(3).tolist() for side in "xy")
            space.change(extraction={"ignore": [*zones, Zone(camera=camera, box=(left, top, right, bottom))]})
            st.rerun()
        others = [zone for zone in zones if zone.camera not in (None, camera)]
        if st.button("Watch everything again", disabled=len(others) == len(zones) or bool(space.request.model)):
            space.change(extraction={"ignore": others})
            st.rerun()


def _gamma(space: Workspace, analysis: Analysis, camera: str) -> None:
    gamma = st.slider(
        "Gamma", 0.3, 3.0, space.recipe.extraction.gamma, 0.1, "%.1f", help="1 leaves the brightness as it is."
    )
    before = views.picture(analysis, int(views.rows_of(analysis, camera)[0]))
    left, right = st.columns(2)
    left.image(clips.jpeg(before), "Before", width="stretch")
    right.image(clips.jpeg(enhance(before, gamma)), "After CLAHE and gamma", width="stretch")
    unchanged = gamma == space.recipe.extraction.gamma or bool(space.request.model)
    st.button(
        "Score again with this gamma", on_click=lambda: space.change(extraction={"gamma": gamma}), disabled=unchanged
    )
    st.caption("With labelled clips, the Train page compares this method with and without gamma.")


def _cameras(analysis: Analysis) -> None:
    space, camera = workspace("video"), _camera(analysis, views.cameras(analysis)[0])
    left, right = st.columns(2)
    with left:
        _zones(space, analysis, camera)
    with right:
        own = space.recipe.flag.by_entity

        def set_threshold(value: float | None) -> None:
            others = {name: level for name, level in own.items() if name != camera}
            space.change(
                flag={"rule": "threshold", "by_entity": others if value is None else {**others, camera: value}}
            )

        level = bound("camera threshold", own.get(camera), set_threshold)
        st.number_input("This camera's own threshold", 0.0, step=0.05, placeholder="As in the sidebar", **level)
        st.caption("A busy street scores higher all day than a quiet corridor does.")
        if space.recipe.extraction.method == "paper":
            _gamma(space, analysis, camera)


def render() -> None:
    first = {"Looks violent": _violent, "Unusual here": _unusual}
    workbench(KindView("video", "Video", WELCOME, _settings, _player, {"Cameras": _cameras}, first, preview=_frame))
