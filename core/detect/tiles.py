"""Exact nearest neighbours in wide tables, where a kd-tree would visit nearly every point.

Points are sorted into tiles of close ones. Two cheap lower bounds rule out most pairs: the gap along the line between
two tiles, then a dot product. What is left is measured directly, so rounding in the bounds never reaches a result.

Importing this module loads Numba, and its first use on a machine compiles.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np

from ..arrays import Floats, Ints, Tick
from .vectors import GROUP, STRIP, candidates, lowest_bit, project

TILE = 256
BLOCK_TILES = 8
SPLIT_ROWS = 512
SPLIT_ROUNDS = 4

Function = TypeVar("Function", bound=Callable[..., Any])


class Tiles(NamedTuple):
    """Points in tile order, with the nearest found so far. Copies of the last point fill the last tile."""

    n_points: int
    points: Floats
    strips: Floats
    """The points less a common origin, as (strip, feature, point in the strip)."""
    centres: Floats
    halves: Floats
    """Half of each squared length, less all that rounding could add to a dot product."""
    slack: Floats
    """The most that rounding can move a point along a line."""
    limits: Floats
    """Half the squared distance that a new neighbour has to beat."""
    squares: Floats
    rows: Ints


class Scratch(NamedTuple):
    """One task's working arrays, since compiled code here cannot allocate."""

    line: Floats
    along: Floats
    chosen: Ints


def _compiled(function: Function) -> Function:
    # This file is imported both as `core` and as `oddsift.core`, and one's cache cannot be loaded by the other.
    function.__qualname__ = f"{__name__}.{function.__name__}"
    # Without `_nrt=False`, threads fight over the arrays' reference counts at every call.
    options: dict[str, Any] = {"nogil": True, "_nrt": False, "fastmath": {"reassoc", "contract"}}
    try:
        return cast(Function, numba.njit(cache=True, error_model="numpy", **options)(function))
    except RuntimeError:  # No folder can be written to.
        return cast(Function, numba.njit(error_model="numpy", **options)(function))


@_compiled
def _offer(tiles: Tiles, row: int, neighbour: int, square: np.float32) -> None:
    squares, rows = tiles.squares[row], tiles.rows[row]
    place = len(squares) - 1
    if square < squares[place]:
        while place and square < squares[place - 1]:
            squares[place], rows[place] = squares[place - 1], rows[place - 1]
            place -= 1
        squares[place], rows[place] = square, neighbour
        tiles.limits[row] = squares[-1] / 2


@_compiled
def _measure(ours: Tiles, chosen: Ints, n_chosen: int, theirs: Tiles, tile: int, mutual: bool) -> None:
    """Offer the points of their tile to our chosen rows and, if mutual, the other way round too."""
    for place in range(n_chosen, n_chosen + GROUP):
        chosen[place] = 0
    for place in range(0, n_chosen, GROUP):
        for first in range(tile * TILE, min((tile + 1) * TILE, theirs.n_points), STRIP):
            pairs = candidates(
                chosen, place, ours.strips, ours.halves, ours.limits,
                first, theirs.strips, theirs.halves, theirs.limits, mutual,
            )  # fmt: skip
            while pairs:
                bit = lowest_bit(pairs)
                pairs &= pairs - 1
                member, other = place + bit // STRIP, first + bit % STRIP
                if member < n_chosen and other < theirs.n_points:
                    row, square = chosen[member], np.float32(0)
                    point, other_point = ours.points[row], theirs.points[other]
                    for feature in range(len(point)):
                        square += (point[feature] - other_point[feature]) ** 2
                    _offer(ours, row, other, square)
                    if mutual:
                        _offer(theirs, other, row, square)


@_compiled
def _choose(tiles: Tiles, tile: int, along: Floats, sign: float, edge: float, chosen: Ints) -> int:
    """List the rows of a tile whose limit reaches as far as `edge`."""
    count, start = 0, tile * TILE
    for place in range(min(TILE, tiles.n_points - start)):
        gap = max(sign * (edge - along[place]) - tiles.slack[start + place], 0)
        chosen[count] = start + place
        count += not gap * gap > 2 * tiles.limits[start + place]
    return count


@_compiled
def _meet(ours: Tiles, tile: int, theirs: Tiles, other: int, mutual: bool, scratch: Scratch) -> None:
    line, along, chosen = scratch
    length = 0.0
    for feature in range(len(line)):
        line[feature] = theirs.centres[other, feature] - ours.centres[tile, feature]
        length += float(line[feature]) ** 2
    for feature in range(len(line)):
        line[feature] = line[feature] / np.sqrt(length) if length > 1e-30 else 0
    for place in range(0, TILE, STRIP):
        project(ours.strips, tile * TILE + place, line, along[0], place)
        project(theirs.strips, other * TILE + place, line, along[1], place)
    our_edge, their_edge = -np.inf, np.inf
    for place in range(TILE):
        our_edge = max(our_edge, along[0, place] + ours.slack[tile * TILE + place])
        their_edge = min(their_edge, along[1, place] - theirs.slack[other * TILE + place])
    n_ours = _choose(ours, tile, along[0], 1.0, their_edge, chosen[0])
    n_theirs = _choose(theirs, other, along[1], -1.0, our_edge, chosen[1]) if mutual else 0
    # Past this many rows, one pass over all pairs that serves both tiles is less work than a pass for each.
    whole = n_ours + n_theirs > TILE
    if whole:
        n_ours = _choose(ours, tile, along[0], 1.0, -np.inf, chosen[0])
    if n_ours:
        _measure(ours, chosen[0], n_ours, theirs, other, whole)
    if n_theirs and not whole:
        _measure(theirs, chosen[1], n_theirs, ours, tile, whole)


@_compiled
def _meet_all(ours: Tiles, theirs: Tiles, pairs: Ints, same: bool, scratch: Scratch) -> None:
    for index in range(len(pairs)):
        tile, other = pairs[index, 0], pairs[index, 1]
        _meet(ours, tile, theirs, other, same and tile != other, scratch)


def _tile_order(points: Floats) -> Ints:
    """Split again and again by 2-means, always between two tiles."""
    order, spans = np.arange(len(points), dtype=np.int32), [(0, len(points))]
    while spans:
        start, stop = spans.pop()
        n_tiles = -(-(stop - start) // TILE)
        if n_tiles == 1:
            continue
        rows = order[start:stop]
        members = points.take(rows, axis=0)
        sample = members[:: max(1, len(members) // SPLIT_ROWS)].astype(float)
        mean = sample.mean(axis=0)
        sample -= mean
        line = sample[0]
        for _ in range(SPLIT_ROUNDS):
            line = np.sign(sample @ line) @ sample
        line /= np.linalg.norm(line) or 1
        along = members @ line.astype(np.float32)
        fewest = max(1, n_tiles // 8)
        cut = TILE * min(max(round(np.count_nonzero(along < mean @ line) / TILE), fewest), n_tiles - fewest)
        rows[:] = rows[np.argpartition(along, cut)]
        spans += [(start, start + cut), (start + cut, stop)]
    return order


def _tiled(points: Floats, origin: Floats, depth: int) -> tuple[Tiles, Ints]:
    order = _tile_order(points - origin)
    ordered = points.take(np.pad(order, (0, -len(order) % TILE), "edge"), axis=0)
    centred, (n_rows, width) = ordered - origin, ordered.shape
    squared_lengths = np.einsum("ij,ij->i", centred, centred)
    rounding = (width + 8) * np.finfo(np.float32).eps
    tiles = Tiles(
        len(points),
        ordered,
        np.ascontiguousarray(centred.reshape(-1, STRIP, width).transpose(0, 2, 1)),
        centred.reshape(-1, TILE, width).mean(axis=1),
        squared_lengths * (0.5 - rounding),
        np.sqrt(squared_lengths) * rounding,
        np.where(np.arange(n_rows) < len(points), np.float32(np.inf), np.float32(0)),
        np.full((n_rows, depth), np.inf, np.float32),
        np.zeros((n_rows, depth), np.int32),
    )
    return tiles, order


def _rounds_among(n_tiles: int) -> Iterator[Sequence[Ints]]:
    """Every pair of tiles once, close ones first. The tasks of a round share no tile, so they need no locks."""
    tiles = np.arange(n_tiles)
    for first in range(0, 1 << (n_tiles - 1).bit_length(), BLOCK_TILES):
        others = tiles ^ np.arange(first, first + BLOCK_TILES)[:, None]
        pairs = np.stack(np.broadcast_arrays(tiles, others), axis=-1)[(tiles <= others) & (others < n_tiles)]
        blocks = pairs[:, 0] // BLOCK_TILES
        yield np.split(pairs[np.argsort(blocks, kind="stable")], np.cumsum(np.bincount(blocks))[:-1])


def _rounds_between(ours: Tiles, theirs: Tiles, n_tasks: int) -> Iterator[Sequence[Ints]]:
    """A task for each of our tiles, which meets the closest of theirs first."""
    for first in range(0, len(ours.centres), n_tasks):
        tasks = []
        for tile, centre in enumerate(ours.centres[first : first + n_tasks], first):
            others = np.argsort(np.square(theirs.centres - centre).sum(axis=1))
            tasks.append(np.column_stack([np.full_like(others, tile), others]))
        yield tasks


def _run(ours: Tiles, theirs: Tiles, pairs: Ints) -> int:
    scratch = Scratch(
        np.empty(ours.centres.shape[1], np.float32),
        np.empty((2, TILE), np.float32),
        np.empty((2, TILE + GROUP), np.intp),
    )
    _meet_all(ours, theirs, pairs, ours is theirs, scratch)
    return len(pairs)


def search(queries: Floats, reference: Floats, depth: int, tick: Tick) -> tuple[Floats, Ints]:
    """Ascending distances to the `depth` nearest reference points, and their rows. `depth` must not exceed their count.

    Passing one array as both halves the work.
    """
    origin = np.median(reference[:: max(1, len(reference) // SPLIT_ROWS)], axis=0)
    n_threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    ours, our_order = _tiled(queries, origin, depth)
    n_tiles = len(ours.centres)
    if queries is reference:
        theirs, their_order = ours, our_order
        rounds, n_pairs = _rounds_among(n_tiles), n_tiles * (n_tiles + 1) // 2
    else:
        theirs, their_order = _tiled(reference, origin, 0)
        rounds, n_pairs = _rounds_between(ours, theirs, BLOCK_TILES * n_threads), n_tiles * len(theirs.centres)
    done = 0
    with ThreadPoolExecutor(n_threads) as pool:
        for tasks in rounds:
            tick(done / n_pairs)
            done += sum(pool.map(partial(_run, ours, theirs), tasks))
    place = np.argsort(our_order)
    return np.sqrt(ours.squares[place]), their_order[ours.rows[place]]
