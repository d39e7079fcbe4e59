import re
from urllib.parse import quote

import numpy as np
import plotly.graph_objects as go
import pytest

from core import scan
from core.charts import clusters, scores
from core.charts.density import PICTURE_HEIGHT, PICTURE_WIDTH, Canvas, Dots
from core.charts.style import FLAGGED
from core.kinds.logs import views


def figures_of(analysis, who):
    rows = views.rows_of(analysis, who)
    axes = clusters.map_axes(analysis)
    plain = [clusters.elbow_plot, clusters.silhouette_plot, clusters.gap_plot, clusters.centroid_profile]
    plain += [clusters.cluster_sizes, scores.score_histogram, scores.knn_histogram]
    return [
        *(draw(analysis) for draw in plain),
        *(clusters.cluster_map(analysis, axes[0], up) for up in axes[1:4]),
        *(draw(analysis, rows) for draw in (views.login_timeline, views.week_heat_map, views.country_map)),
        *views.cluster_scatters(analysis),
    ]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_every_figure_is_valid_plotly(company_csv, company, preset):
    for figure in figures_of(scan("logs", company_csv, preset).analysis, company["user"][0]):
        assert go.Figure(figure.to_dict()).data


def test_identical_rows_can_be_drawn_and_names_stay_text(tmp_path):
    name = "<a href=x>%{y}</a>"
    (tmp_path / "log.csv").write_text("time,user,country\n" + f"2026-01-05 09:00,{name},FR\n" * 30)
    analysis = scan("logs", tmp_path / "log.csv").tuned(flag={"rule": "top"}).analysis
    texts = [
        text
        for figure in figures_of(analysis, name)
        for trace in figure.to_dict()["data"]
        for text in trace.get("text", ())
    ]
    assert "&lt;a href=x&gt;%&#123;y}&lt;/a&gt;" in texts
    assert not [text for text in texts if "<" in text]


def test_many_dots_become_a_picture_that_puts_each_where_it_belongs():
    rng = np.random.default_rng(0)
    x, y, groups = rng.normal(size=50_000), rng.exponential(size=50_000), rng.integers(3, size=50_000)
    dots = Dots.of(x, y, groups, 500)
    assert len(dots.x) <= 500
    assert np.bincount(dots.groups, dots.counts).tolist() == np.bincount(groups).tolist()
    assert np.average(dots.y, weights=dots.counts) == pytest.approx(y.mean())
    canvas = Canvas.around(x, y)
    _, (image,) = canvas.picture([dots.layer(lambda _: "red", canvas)])
    across, down = np.array(re.findall(r"M(\d+),(\d+)z", image["source"]), float).T
    np.testing.assert_allclose(
        np.sort(image["x"] + across / PICTURE_WIDTH * image["sizex"]), np.sort(dots.x), atol=0.02
    )
    np.testing.assert_allclose(np.sort(image["y"] - down / PICTURE_HEIGHT * image["sizey"]), np.sort(dots.y), atol=0.02)


def test_flagged_dots_past_the_limit_lie_in_the_maps_one_picture_clear_of_its_edge(company_csv):
    analysis = scan("logs", company_csv).tuned(flag={"rule": "top", "top": 300}).analysis
    (image,) = clusters.cluster_map(analysis, *clusters.default_axes(analysis)).layout.images
    assert quote(FLAGGED) in image.source
    down = np.array(re.findall(r"M\d+,(\d+)z", image.source), int)
    assert 20 < down.min() < down.max() < PICTURE_HEIGHT - 20


def test_histograms_count_every_event(company_csv):
    analysis = scan("logs", company_csv).analysis
    for figure in (scores.score_histogram(analysis), scores.knn_histogram(analysis)):
        flagged, others = (int(sum(trace.y)) for trace in figure.data)
        assert (flagged, flagged + others) == (len(analysis.flags.rows), analysis.events.table.height)
