"""Which squares of the floor have something on them, and what lies on those that had nothing."""

from __future__ import annotations

import numpy as np

from roomscribe.frames import Array
from roomscribe.perception.blobs import Blob, View, distances
from roomscribe.perception.grid import grown, solid, surfaces
from roomscribe.scene import Layout

LOW_M = 0.07, 0.6  # from above the floor's noise, to above a lying body's raised knees
_TALL_M = 1.2  # what is higher may hang over someone
_SQUARE_M, _SIDE = 0.2, 128  # the camera is over the middle of this many squares each way
_FILLED_M2 = 0.008  # of surface over a square; stray points along outlines are less
_JOINED_M = 0.35  # holes and folds cut a body into pieces this far apart
_SAME_ROOM = 0.75  # of the squares with something tall on them
_MOVED_SQUARES = 4  # fewer hide nobody


class Clutter:
    """All that is raised above the floor in one view."""

    def __init__(self, view: View) -> None:
        self._view = view
        raised = (view.depth > 0) & (view.floor.heights(view.grid, view.depth) > LOW_M[0])
        all_ = view.blob(np.concatenate([np.empty(0, np.intp), *surfaces(solid(raised, 2), view.depth)]))
        heights, areas = all_.points[:, 1], view.depth.flat[all_.cells] ** 2 * view.grid.cell_m2
        # Finer squares, so that someone beside a wall or a chair is not taken for a part of it.
        fine, is_tall = _squares(all_.points, 2), (heights > LOW_M[1]) & (heights < _TALL_M)
        under_tall = _around(np.bincount(fine, areas * is_tall, 4 * _SIDE**2) > _FILLED_M2, 2)[fine]
        is_low, squares = (heights <= LOW_M[1]) & ~under_tall, _squares(all_.points)
        self._low_cells, self._low_squares = all_.cells[is_low], squares[is_low]
        self.layout = Layout(low=_filled(squares, areas * is_low), tall=_filled(squares, areas * is_tall))

    def masses(self, known: Layout | None = None) -> list[Blob]:
        """What is low and hangs together, but for what stands where the `known` layout had something low."""
        view, cells = self._view, self._low_cells
        if known:
            cells = cells[~_mask(known.low)[self._low_squares]]
        pieces, masses = [*map(view.blob, surfaces(view.mask(cells), view.depth))], []
        pieces = [
            piece for piece in pieces if piece.down and piece.top_m < LOW_M[1] - 0.04
        ]  # nor a foot of more
        while pieces:
            mass = [pieces.pop()]
            for piece in mass:  # grows as it goes
                near = [p for p in pieces if distances(p.samples, piece.samples).min() < _JOINED_M]
                mass += near
                pieces = [p for p in pieces if p not in near]
            masses.append(view.blob(np.concatenate([piece.cells for piece in mass])))
        return masses


def is_same_room(before: Layout, now: Layout) -> bool:
    """False if the camera has been turned or moved, or the room rearranged."""
    return len(_strays(before.tall, now.tall)) <= (1 - _SAME_ROOM) * len(before.tall)


def has_changed(before: Layout, now: Layout) -> bool:
    walls = before.tall & now.tall  # with noise, the foot of a wall is a low thing now and then
    pairs = (before.low - walls, now.low - walls), (before.tall, now.tall)
    return any(len(_strays(a, b)) + len(_strays(b, a)) >= _MOVED_SQUARES for a, b in pairs)


def is_new(blob: Blob, known: Layout) -> bool:
    return bool(_mask(known.low | known.tall)[_squares(blob.samples)].mean() < 0.5)


def _strays(squares: frozenset[int], others: frozenset[int]) -> Array:
    """Those that are not among or beside the others."""
    return np.flatnonzero(_mask(squares) & ~_around(_mask(others)))


def _squares(points: Array, split: int = 1) -> Array:
    side = _SIDE * split
    x, z = (np.floor(points[:, ::2] * (split / _SQUARE_M)).astype(int) + side // 2).clip(0, side - 1).T
    return x * side + z


def _filled(squares: Array, areas_m2: Array) -> frozenset[int]:
    return frozenset(np.flatnonzero(np.bincount(squares, areas_m2) > _FILLED_M2).tolist())


def _mask(squares: frozenset[int]) -> Array:
    return np.isin(np.arange(_SIDE**2), list(squares))


def _around(mask: Array, split: int = 1) -> Array:
    return grown(mask.reshape(_SIDE * split, -1)).ravel()
