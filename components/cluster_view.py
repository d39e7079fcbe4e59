"""The tabs about clusters and distances."""

import streamlit as st

from core.charts import clusters, components, scores
from core.pipeline import Analysis

from .presentation import presenting
from .state import Workspace, bound
from .theme import chart, table, wrapping

MAP_HELP = "Colours are clusters, numbered at their centres. A bigger dot is more events."


def chosen_axes(analysis: Analysis) -> tuple[str, str]:
    axes: tuple[str, str] | None = st.session_state.get(f"{analysis.kind.name} axes")
    return axes if axes and set(axes) <= set(clusters.map_axes(analysis)) else clusters.default_axes(analysis)


def map_options(analysis: Analysis) -> None:
    if presenting():
        return
    across, up = chosen_axes(analysis)

    def choose(*axes: str) -> None:
        st.session_state[f"{analysis.kind.name} axes"] = axes

    with st.popover("Map axes", type="tertiary", key="map axes", on_change="rerun") as panel:
        if panel.open:
            options = clusters.map_axes(analysis)
            st.selectbox("Across", options, **bound("map across", across, lambda name: choose(name, up)))
            st.selectbox("Up", options, **bound("map up", up, lambda name: choose(across, name)))


def clusters_tab(space: Workspace, analysis: Analysis) -> None:
    left, right = st.columns(2)
    with left:
        chart("Cluster map", clusters.cluster_map(analysis, *chosen_axes(analysis)), MAP_HELP)
        map_options(analysis)
    with right:
        if space.recipe.clusters.method == "dbscan":
            chart(
                "K-distance plot",
                components.k_distance_plot(analysis),
                "Events above the line are too far from others to be a cluster's core.",
            )
        else:
            chart("Elbow plot", clusters.elbow_plot(analysis), "Past the bend, another cluster adds little.")
            rating = bound("rate clusters", space.request.rate_clusters, lambda wanted: space.ask(rate_clusters=wanted))
            st.toggle("Silhouette and gap statistic", **rating)
    if space.request.rate_clusters and space.recipe.clusters.method == "kmeans":
        left, right = st.columns(2)
        with left:
            chart("Silhouette", clusters.silhouette_plot(analysis), "Higher means tighter, better separated clusters.")
        with right:
            chart(
                "Gap statistic", clusters.gap_plot(analysis), "How much better the clusters fit than in shapeless data."
            )
    described = clusters.cluster_table(analysis)
    table(described, **wrapping(described, "What sets it apart", 520, 5))
    left, right = st.columns([3, 2])
    with left:
        chart("Centroid profile", clusters.centroid_profile(analysis), "One line a cluster. Zero is the average event.")
    with right:
        chart("Cluster sizes", clusters.cluster_sizes(analysis), "A very small cluster deserves a look.")
    st.markdown("**Centroids**: each cluster's average, in the feature's own unit")
    table(clusters.centroid_table(analysis))


def distances_tab(analysis: Analysis) -> None:
    left, right = st.columns(2)
    with left:
        reading = (
            "An event far from its neighbours has few look-alikes. Rank by this distance to put the threshold on it."
        )
        chart("KNN distances", scores.knn_histogram(analysis), reading)
    with right:
        chart("Scores", scores.score_histogram(analysis), "A gap in the bars is a natural place for the threshold.")
    if analysis.samples_neighbours:
        st.caption(
            f"Distances are to a sample of {analysis.recipe.neighbors.sample:,} events. "
            "**More** in the sidebar makes them exact."
        )
    st.markdown("**Score bands**, highest first")
    table(scores.band_table(analysis), height=250)
    st.caption("**Flag by: Sparsest band** flags the ticked band.")


def components_tab(analysis: Analysis) -> None:
    width, (first, second, *_) = len(analysis.space.names), clusters.map_axes(analysis)
    left, right = st.columns(2)
    if width > 1:
        with left:
            chart("Two components", clusters.cluster_map(analysis, first, second, 420), MAP_HELP)
    if width > 2:
        with right:
            chart(
                "Three components",
                components.components_3d(analysis),
                "A sample, with the flagged events. Drag to turn it.",
            )
    st.markdown("**Principal components**: blends of the features, each holding as much as it can of what is left")
    table(components.variance_table(analysis))
