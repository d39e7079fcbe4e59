"""Plain words for why a point or a cluster stands out, from its features alone."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..arrays import Floats, Ints, sample_rows
from .scale import Scaler, Space

Phrases = Mapping[str, Callable[[float], str]]
"""For some features, what a group with a given mean is like: "around 16:00"."""

STANDS_OUT = 2.0
CLUSTER_STANDS_OUT = 0.4


def plain_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 0.001 else "0"


def explain_points(space: Space, rows: Ints, phrases: Phrases | None = None) -> list[str]:
    """For each row, the features that lie farthest from the usual."""
    features, points, names = space.features, space.standard, space.names
    sample = np.nan_to_num(features[sample_rows(len(features), 4096)])
    ranges = np.quantile(sample, [0.05, 0.95], axis=0).T
    usual = [" to ".join(dict.fromkeys(map(plain_number, ends))) for ends in ranges]
    strength = np.abs(points[rows])
    reasons, worded = [], phrases or {}

    def extreme_value(index: int, value: float) -> str:
        if names[index] in worded:
            return worded[names[index]](value)
        return f"{names[index]} is {plain_number(value)}, usually {usual[index]}"

    def plain_value(index: int, value: float) -> str:
        return worded[names[index]](value) if names[index] in worded else f"{names[index]} {plain_number(value)}"

    for values, sizes, strongest in zip(features[rows], strength, np.argsort(-strength)[:, :3], strict=True):
        extreme = [index for index in strongest if sizes[index] >= STANDS_OUT]
        if extreme:
            opening = "far from the usual: " * (names[extreme[0]] in worded)
            reasons.append(opening + "; ".join(extreme_value(index, values[index]) for index in extreme))
        else:
            mix = " with ".join(plain_value(index, values[index]) for index in strongest[:2])
            reasons.append(f"no single value is extreme, but few others have {mix}")
    return reasons


def describe_cluster(centroid: Floats, scaler: Scaler, names: Sequence[str], phrases: Phrases) -> str:
    values, strongest = scaler.undo(centroid), np.argsort(-np.abs(centroid))[:3]

    def trait(index: int) -> str:
        if names[index] in phrases:
            return phrases[names[index]](values[index])
        side = "high" if centroid[index] > 0 else "low"
        return f"{names[index]}: {side}"

    traits = [trait(index) for index in strongest if abs(centroid[index]) >= CLUSTER_STANDS_OUT]
    if traits:
        return "; ".join(traits)
    nearest = phrases.get(names[strongest[0]])
    return "close to the average" + (f", {nearest(values[strongest[0]])}" if nearest else " in every feature")
