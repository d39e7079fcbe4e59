"""The sidebar: the sliders and choices that every kind shares."""

import math
from typing import Any

import streamlit as st

from core.detect.cluster import ELBOW_CLUSTERS
from core.pipeline import Analysis
from core.words import counted

from .state import SLIDER_NEIGHBORS, Workspace, bound

PRESETS = {"default": "Recommended", "paper": "Published method", "knn": "Textbook KNN"}
SCORES = {
    "recommended": "Recommended score",
    "knn_kth": "Distance to the k-th neighbour",
    "knn_mean": "Mean distance to the neighbours",
    "centroid": "Distance to the cluster's centre",
}
RULES = {
    "threshold": "Threshold",
    "top": "Top N",
    "share": "Share of all events",
    "band": "Sparsest band",
    "budget": "Review budget",
}
CLUSTERINGS = {"kmeans": "K-Means", "dbscan": "DBSCAN"}
# A threshold means nothing once the scores are on another scale.
SUGGESTED_THRESHOLD = {"threshold": None}
MIN_STEPS = 50


def _choose_preset(space: Workspace, name: str) -> None:
    """How the files are read, and the calendar, are facts about the data and stay."""
    kept = {"reading": space.recipe.reading, "calendar": space.recipe.calendar}
    space.preset = name
    space.ask(recipe=space.kind.presets[name].model_copy(update=kept), model=None)


def method_choice(space: Workspace) -> None:
    st.sidebar.selectbox(
        "Method",
        list(space.kind.presets),
        format_func=PRESETS.__getitem__,
        placeholder="A saved model" if space.request.model else "A saved recipe",
        **bound(f"{space.kind.name} preset", space.preset, lambda name: _choose_preset(space, name or "default")),
    )
    if space.request.model:
        st.sidebar.button("Stop using the model", on_click=_choose_preset, args=(space, "default"), type="tertiary")


def _threshold(space: Workspace, analysis: Analysis) -> None:
    verdict, current = analysis.verdict, analysis.flags.threshold
    highest = analysis.derived("highest score", analysis.key("score"), lambda: float(verdict.scores.max()))
    # One wild score must not squeeze the useful range into the slider's first pixels.
    reach = max(min(highest, 5 * verdict.threshold or highest), 1.5 * verdict.threshold, 0.01)
    digits = max(0, -math.floor(math.log10(reach / MIN_STEPS)))
    step = 10.0**-digits
    low, high = min(0.0, round(current, digits)), round(max(reach + step, current), digits)
    st.slider(
        "Threshold",
        low,
        high,
        step=step,
        format=f"%.{digits}f",
        **bound(
            f"{space.kind.name} threshold {low} {high}",
            round(current, digits),
            lambda value: space.change(flag={"rule": "threshold", "threshold": value}),
        ),
    )
    flagged = counted(len(analysis.flags.rows), space.kind.event_noun)
    hint = "Lower it to see more" if len(analysis.flags.rows) < len(verdict.scores) else "Raise it to see fewer"
    st.caption(f"**{flagged}** flagged. {hint}. Suggested: {verdict.threshold:.3g}.")


def sliders(space: Workspace, analysis: Analysis) -> None:
    recipe, fixed = space.recipe, space.request.model is not None

    def setting(section: str, name: str, value: object, **also: dict[str, Any]) -> dict[str, Any]:
        return bound(
            f"{space.kind.name} {name} {section}", value, lambda new: space.change(**{section: {name: new}}, **also)
        )

    with st.sidebar:
        _threshold(space, analysis)
        if recipe.clusters.method == "dbscan":
            widest = round(max(3 * analysis.reach.knee, analysis.radius, 0.01), 3)
            radius = setting("clusters", "radius", round(analysis.radius, 3))
            st.slider("Radius", 0.001, widest, step=0.001, format="%.3f", **radius)
            st.caption(f"How close events must be to cluster. Suggested: {analysis.reach.knee:.3g}.")
        else:
            n_clusters = recipe.clusters.n_clusters or len(analysis.clustering.centroids)
            count = setting("clusters", "n_clusters", n_clusters)
            st.slider("Clusters", 1, max(ELBOW_CLUSTERS, n_clusters), disabled=fixed, **count)
            st.caption(f"Groups of similar {space.kind.event_noun}s on the map. Suggested: {analysis.elbow.knee}.")
        n_neighbors = recipe.neighbors.n_neighbors
        st.slider(
            "Neighbours", 1, max(SLIDER_NEIGHBORS, n_neighbors), **setting("neighbors", "n_neighbors", n_neighbors)
        )
        st.caption("How many look-alikes make an event ordinary. Raise it to expose small groups.")

        method = setting("score", "method", recipe.score.method, flag=SUGGESTED_THRESHOLD)
        st.selectbox("Rank by", list(SCORES), format_func=SCORES.__getitem__, disabled=fixed, **method)
        st.selectbox("Flag by", list(RULES), format_func=RULES.__getitem__, **setting("flag", "rule", recipe.flag.rule))
        if recipe.flag.rule == "top":
            st.number_input("How many", 1, step=10, **setting("flag", "top", recipe.flag.top))
        elif recipe.flag.rule == "budget":
            timed = not analysis.events.table["seconds"].has_nulls()
            budget = setting("flag", "per_day", recipe.flag.per_day)
            st.number_input("Reviews a day, on average" if timed else "Reviews", 1, step=5, **budget)
        elif recipe.flag.rule == "share":
            share = bound(
                "share", round(100 * recipe.flag.share, 6), lambda new: space.change(flag={"share": new / 100})
            )
            st.number_input("Percent of events", 0.0001, 100.0, step=0.1, format="%g", **share)
        elif recipe.flag.rule == "band":
            width = setting("flag", "band_width", recipe.flag.band_width)
            st.number_input("Band width", 0.001, step=0.05, format="%g", **width)

        names = analysis.events.feature_names
        chosen = bound(f"features {names}", list(recipe.features.use), lambda new: space.change(features={"use": new}))
        st.multiselect("Features", names, placeholder=f"All {len(names)}", disabled=fixed, **chosen)
        with st.expander("More"):
            clustering = setting("clusters", "method", recipe.clusters.method)
            st.selectbox(
                "Cluster by", list(CLUSTERINGS), format_func=CLUSTERINGS.__getitem__, disabled=fixed, **clustering
            )
            components = setting("features", "components", recipe.features.components)
            st.number_input(
                "Principal components", 1, placeholder="None: use the features", disabled=fixed, **components
            )
            if sample := recipe.neighbors.sample or space.kind.presets["default"].neighbors.sample:
                exact = bound(
                    "exact",
                    not recipe.neighbors.sample,
                    lambda on: space.change(neighbors={"sample": None if on else sample}),
                )
                st.toggle("Exact neighbours (slower)", disabled=fixed, **exact)
