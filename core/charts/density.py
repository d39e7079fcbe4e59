"""Any number of points as a few thousand dots, each sized by how many it stands for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import numpy as np

from ..arrays import Floats, Ints
from .style import FLAGGED, Trace

MAX_DOTS = 2000
MAX_FLAGGED_DOTS = 60
FEW_DOTS = 120
"""Up to here each dot is a marker that can be pointed at. More would make the browser lag behind a slider."""
PICTURE_WIDTH, PICTURE_HEIGHT, PICTURE_MARGIN = 990, 600, 0.05


def _cells(x: Floats, y: Floats, groups: Ints, side: int) -> Ints:
    cells = groups.astype(np.int32)
    for values in (x, y):
        low = values.min()
        cells *= side
        cells += ((values - low) * (0.999 * side / (values.max() - low or 1))).astype(np.int32)
    return cells.astype(np.intp)


@dataclass(frozen=True)
class Canvas:
    """One vector image behind a chart, which follows zooming. Of two in the same place, Plotly would draw only one."""

    ends_x: tuple[float, float]
    ends_y: tuple[float, float]

    @classmethod
    def around(cls, x: Floats, y: Floats) -> "Canvas":
        return cls((float(x.min()), float(x.max())), (float(y.min()), float(y.max())))

    @property
    def frame(self) -> tuple[float, float, float, float]:
        """Left, top, width and height, with room for the dots at the edge."""
        (left, right), (bottom, top) = self.ends_x, self.ends_y
        beside, above = (PICTURE_MARGIN * span or 1.0 for span in (right - left, top - bottom))
        return left - beside, top + above, right - left + 2 * beside, top - bottom + 2 * above

    def picture(
        self, layers: Sequence[str], place: Callable[[Any], Any] = np.ndarray.tolist
    ) -> tuple[list[Trace], list[dict[str, Any]]]:
        """An unseen trace that makes the axes hold the image, and the image; neither if there are no layers."""
        if not layers:
            return [], []
        svg = (
            f"<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {PICTURE_WIDTH} {PICTURE_HEIGHT}' "
            f"preserveAspectRatio='none' stroke-linecap='round'>{''.join(layers)}</svg>"
        )
        left, top, width, height = self.frame
        image = {"source": "data:image/svg+xml," + quote(svg, safe=" ,'=/:"), "sizing": "stretch", "layer": "below"}
        image |= {"xref": "x", "yref": "y"}
        ends = {"x": place(np.array(self.ends_x)), "y": self.ends_y, "showlegend": False}
        unseen = {"type": "scatter", "mode": "markers", "marker": {"size": 16, "opacity": 0}, "hoverinfo": "skip"}
        return [{**unseen, **ends}], [{**image, "x": place(np.array(left)), "y": top, "sizex": width, "sizey": height}]


@dataclass(frozen=True)
class Dots:
    x: Floats
    y: Floats
    counts: Ints
    groups: Ints

    @classmethod
    def of(cls, x: Floats, y: Floats, groups: Ints, limit: int = MAX_DOTS) -> "Dots":
        """Each dot lies at the mean of one group's points in one cell of a grid, which coarsens until they are few."""
        counts = None
        for side in (96, 48, 32, 24, 16, 12, 6):
            cells = _cells(x, y, groups, side)
            totals = np.bincount(cells, counts)
            used = np.flatnonzero(totals)
            x, y = (np.bincount(cells, v if counts is None else v * counts)[used] / totals[used] for v in (x, y))
            counts, groups = totals[used].astype(np.int64), used // side**2
            if len(used) <= limit:
                break
        return cls(x, y, totals[used].astype(np.int64), groups)

    def _sizes(self) -> Ints:
        sizes = (4 if len(self.x) > 300 else 7) + 12 * np.sqrt(self.counts / max(self.counts.max(), 20))
        whole: Ints = sizes.round().astype(np.uint8)
        return whole

    def trace(self, group: int, name: str, colour: str) -> Trace:
        own = self.groups == group
        return {
            "type": "scatter",
            "mode": "markers",
            "name": name,
            "x": self.x[own].astype(np.float32),
            "y": self.y[own].astype(np.float32),
            "customdata": self.counts[own].astype(np.uint32),
            "marker": {"color": colour, "size": self._sizes()[own], "opacity": 0.7, "line": {"width": 0}},
            "hovertemplate": f"{name}: %{{customdata:,}} here<extra></extra>",
        }

    def layer(self, colour_of: Callable[[int], str], canvas: Canvas, opacity: float = 0.7) -> str:
        left, top, width, height = canvas.frame
        across = ((self.x - left) / width * PICTURE_WIDTH).round().astype(int)
        down = ((top - self.y) / height * PICTURE_HEIGHT).round().astype(int)
        looks: dict[tuple[int, int], list[str]] = {}
        for group, size, x, y in np.column_stack([self.groups, self._sizes(), across, down]).tolist():
            looks.setdefault((group, size), []).append(f"M{x},{y}z")
        # A stroke of no length is a round dot, and keeps its size however the picture is stretched.
        paths = "".join(
            f"<path stroke='{colour_of(group)}' stroke-width='{size}' vector-effect='non-scaling-stroke' "
            f"d='{''.join(steps)}'/>"
            for (group, size), steps in looks.items()
        )
        return f"<g stroke-opacity='{opacity}'>{paths}</g>"


def flagged_layer(x: Floats, y: Floats, limit: int, canvas: Canvas) -> str:
    """Flagged points too many to draw singly. Opaque, so that clusters' colours do not tint them."""
    return Dots.of(x, y, np.zeros(len(x), np.int8), limit).layer(lambda _: FLAGGED, canvas, opacity=1)


def top_rows(rows: Ints, scores: Floats, limit: int = MAX_FLAGGED_DOTS) -> Ints:
    """The highest-scoring of the rows, which are drawn singly."""
    return rows if len(rows) <= limit else rows[np.argpartition(-scores[rows], limit)[:limit]]
