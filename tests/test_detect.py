import naive
import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from core.cache import Cache
from core.detect import cluster, neighbours, thresholds
from core.detect.projection import Projection
from core.detect.scale import Scaler
from core.recipe import Flag
from core.timeline import NONE, Timeline, totals_by


def blobs(n_blobs, size=400):
    rng = np.random.default_rng(1)
    return np.concatenate([rng.normal(8 * corner, 1, (size, 5)) for corner in np.eye(5)[:n_blobs]]).astype(np.float32)


@pytest.mark.parametrize("width", [1, 4, 30])
@pytest.mark.parametrize("repeats", [False, True])
def test_neighbours_equal_the_naive_ones(width, repeats):
    points = np.random.default_rng(width).normal(size=(700, width)).astype(np.float32)
    if repeats:
        points = points[np.random.default_rng(0).integers(150, size=700)]
    found, expected = neighbours.nearest(points, 9), naive.neighbour_distances(points, 9)
    np.testing.assert_allclose(found.kth(5), expected[:, 4], atol=1e-5)
    np.testing.assert_allclose(found.mean(9), expected.mean(axis=1), atol=1e-5)
    among = neighbours.nearest(points[:50], 3, points[50:]).kth(3)
    np.testing.assert_allclose(among, np.sort(naive.distances(points[:50], points[50:]))[:, 2], atol=1e-5)


@pytest.mark.parametrize("depth", [5, 20])
def test_a_cluster_smaller_than_n_neighbors_borrows_from_outside(depth):
    points = np.array([[0], [1], [2], [3], [4], [5], [6], [50], [51], [90]], np.float32)
    labels = np.array([0] * 7 + [1, 1, 2])
    fifth = neighbours.nearest_within(points, labels, depth).kth(5)
    assert fifth.tolist() == [5, 4, 3, 3, 3, 4, 5, 46, 47, 86]


def test_the_elbow_finds_the_blobs_and_fits_as_well_as_scikit_learn():
    points = blobs(4)
    elbow = cluster.fit_elbow(points)
    assert elbow.knee == 4
    assert (np.diff(elbow.errors) < 0).all()
    theirs = [KMeans(count, n_init=3, random_state=0).fit(points).inertia_ for count in range(1, 11)]
    assert (elbow.errors < 1.02 * np.array(theirs)).all()
    quality = cluster.measure_quality(points, elbow)
    assert np.nanargmax(quality.silhouette) + 1 == quality.gap_choice == 4


def test_there_are_never_more_clusters_than_distinct_points():
    points = np.repeat(np.array([[0, 0], [1, 1]], np.float32), 30, axis=0)
    assert len(cluster.fit_elbow(points).fits) == len(cluster.fit_centroids(points, 7)) == 2


def test_components_equal_scikit_learns():
    points = blobs(3) * np.arange(1, 6, dtype=np.float32)
    ours, theirs = Projection.fit(points), PCA().fit(points.astype(float))
    np.testing.assert_allclose(ours.eigenvalues, theirs.explained_variance_, rtol=1e-4)
    np.testing.assert_allclose(np.abs(ours.apply(points, 2)), np.abs(theirs.transform(points)[:, :2]), atol=1e-3)


def test_missing_values_take_the_mean_and_a_constant_is_zero():
    features = np.array([[1, 0.1], [np.nan, 0.1], [3, 0.1]], np.float32)
    np.testing.assert_allclose(Scaler.fit(features).apply(features), [[-1, 0], [0, 0], [1, 0]], atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        (Flag(), [5, 6]),
        (Flag(threshold=0.25), [4, 5, 6]),
        (Flag(rule="top", top=4), [2, 4, 5, 6]),
        (Flag(rule="top", top=99), list(range(7))),
        (Flag(rule="share", share=0.3), [5, 6]),
        (Flag(rule="band"), [4, 5, 6]),
    ],
)
def test_flag_rules(settings, rows):
    scores = np.array([0.01, 0.02, 0.25, 0.25, 0.55, 0.91, 0.92])
    assert thresholds.flag(scores, settings, suggested=0.9).rows.tolist() == rows


def test_the_suggested_threshold_is_no_fixed_share():
    ordinary = np.random.default_rng(0).gamma(3, size=50_000)
    assert (ordinary > thresholds.suggest_threshold(ordinary)).sum() <= 3
    mixed = np.append(ordinary, np.full(40, 30.0))
    assert 40 <= (mixed > thresholds.suggest_threshold(mixed)).sum() <= 43


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_timeline_in_any_order_and_by_several_keys_equals_one_in_time_order(shuffled):
    rng = np.random.default_rng(4)
    seconds, keys, values = np.sort(rng.integers(500, size=300)), rng.integers(3, size=(3, 300)), rng.normal(size=300)
    rows = rng.permutation(300) if shuffled else np.arange(300)
    plain = Timeline(seconds, keys.T @ [9, 3, 1])
    other = Timeline(seconds[rows], *keys[:, rows] << 28, in_time=np.argsort(rows))
    assert (other.before(values[rows]) == plain.before(values)[rows]).all()
    assert (other.total(values[rows]) == totals_by(keys.T @ [9, 3, 1], values)[rows]).all()
    assert (other.changes() == (plain.previous() == NONE)[rows]).all()


def test_timeline_counts_equal_loops():
    rng = np.random.default_rng(3)
    seconds, key, values = np.sort(rng.integers(500, size=300)), rng.integers(6, size=300), rng.integers(9, size=300)
    timeline, marked = Timeline(seconds, key), values > 5
    for row in range(300):
        same = np.flatnonzero(key == key[row])
        earlier, later = same[same < row], same[same > row]
        assert timeline.before(values)[row] == values[earlier].sum()
        assert timeline.total(values)[row] == values[same].sum()
        assert timeline.highest_before(values)[row] == values[earlier].max(initial=0)
        assert timeline.previous(marked)[row] == [NONE, *earlier[marked[earlier]]][-1]
        assert timeline.following(marked)[row] == [*later[marked[later]], NONE][0]
        assert (
            timeline.window(40, values)[0][row]
            == values[earlier[seconds[earlier] >= seconds[row] - 40]].sum() + values[row]
        )
        assert (
            timeline.window(40, values, seconds_ahead=40)[0][row]
            == values[same[abs(seconds[same] - seconds[row]) <= 40]].sum()
        )


def test_the_cache_keeps_to_its_budget_and_drops_the_least_used():
    cache = Cache(budget=2500)
    for key in "abc":
        cache.put(key, np.zeros(1000, np.uint8))
        cache.get("a")
    assert [key for key in "abc" if cache.get(key) is not None] == ["a", "c"]
    assert cache.bytes_held == 2000
