"""The room without its people: the farthest steady depth of each cell."""

from __future__ import annotations

import numpy as np

from roomscribe.frames import Array
from roomscribe.perception.grid import solid, tolerance

ABSORB_S = 2.0  # a nearer surface that nobody claims joins the background after this long at rest
_FORGET_S = 10.0  # without depth; what stood there has gone, and what was behind it is out of range
_AVERAGING = 0.05  # of each look, to wear down the first image's noise
_MAX_LIFTED = 32
_STIRRED_SHARE = 0.06  # of a shape, uncovered: it is no fixture
_LEFT_SHARE = 0.5  # of a lifted region, changed: the body has left, and what remains is its seat


class Background:
    """Whoever is there in the first image starts as part of it, until `lift` takes them out."""

    def __init__(self, depth: Array, shapes: list[Array]) -> None:
        """`shapes` are the cells of free-standing things of a person's size. Each is lifted if it stirs."""
        self.depth = depth.copy()  # 0: nothing in range, so that whatever appears there is in front
        self._first = depth
        self._shapes = shapes
        self._lifted: list[Array] = []
        self._resting_s = np.zeros_like(depth)

    def lift(self, cells: Array, depth: Array) -> None:
        """Counts these cells as foreground until the body in them has moved away."""
        self._first = self._first.copy()
        self._first.flat[cells] = depth.flat[cells]
        self._lifted = [*_apart_from(self._lifted, cells), cells][-_MAX_LIFTED:]
        self._shapes = _apart_from(self._shapes, cells)

    def without_bodies(self) -> Array:
        """(h, w) its depth, but none where a body was lifted out."""
        depth = self.depth.copy()
        for cells in self._lifted:
            depth.flat[cells] = 0
        return depth

    def compare(self, depth: Array) -> tuple[Array, Array]:
        """Masks of what is in front of the background, and of what is seen behind it."""
        margin, known = tolerance(self.depth), self.depth > 0
        nearer = (depth > 0) & ((depth < self.depth - margin) | ~known)
        behind = known & (depth > self.depth + margin)
        if self._shapes or self._lifted:
            gap = np.where(depth > 0, depth - self._first, 0) / tolerance(self._first)
            uncovered, changed = solid(gap > 1, 2).ravel(), np.abs(gap).ravel() > 1
            stirred = [uncovered[cells].mean() > _STIRRED_SHARE for cells in self._shapes]
            self._lifted += [cells for cells, stirs in zip(self._shapes, stirred, strict=True) if stirs]
            self._shapes = [cells for cells, stirs in zip(self._shapes, stirred, strict=True) if not stirs]
            self._lifted = [cells for cells in self._lifted if changed[cells].mean() < _LEFT_SHARE]
            for cells in self._lifted:
                nearer.flat[cells[~changed[cells] & (depth.flat[cells] > 0)]] = True
        return nearer, behind

    def learn(self, depth: Array, before: Array, claimed: Array, elapsed_s: float) -> None:
        """`before` is the last image. No `claimed` cell is ever absorbed, however long it rests."""
        margin, seen = tolerance(depth), depth > 0
        steady = np.abs(depth - before) < margin
        gap = depth - self.depth
        same = np.abs(gap) < margin
        self._resting_s = (self._resting_s + elapsed_s) * (steady & ~same & ~claimed)
        uncovered = steady & (gap > margin) & (self.depth > 0)
        at_rest = self._resting_s > np.where(seen, np.float32(ABSORB_S), np.float32(_FORGET_S))
        self.depth += gap * (same & seen & ~claimed) * np.float32(_AVERAGING)
        np.copyto(self.depth, depth, where=uncovered | at_rest)

    def absorb(self, cells: Array, depth: Array) -> None:
        """Takes in what has proved to be furniture."""
        self.depth.flat[cells] = depth.flat[cells]
        self._lifted = _apart_from(self._lifted, cells)


def _apart_from(regions: list[Array], cells: Array) -> list[Array]:
    return [region for region in regions if np.isin(region, cells).mean() < 0.2]
