"""What the cells seen say for a pose, as the logarithm of its odds.

A pose has two rivals: a place that has no source, and another place of its source's style. Each cell's likelihood is
set against both. Neither rival predicts as well as a real look-alike, so the ratios are discounted.
"""

import math

import numpy as np

from headstart.grid.moves import compiled, helper
from headstart.grid.places.atlas import DOWN, FIRST, HEIGHT, RIGHT, WIDTH
from headstart.grid.places.surprise import UNSEEN, WALL

FALL = 9.0  # a pose whose evidence has fallen this far below its peak holds no longer
_NO_SOURCE, _SAME_STYLE = 0.12, 0.35  # the weights of the two rivals
_CHANGE = 0.005  # the chance that a change begins at a cell
_GOES_ON, _STAYS = -1.0, -0.01  # log chances that a change beside a cell covers it too, and that the cell is as it was
_OPENS = -4.5  # walls come far more often than they go
_FROM_HERE = -6.0  # log odds that a source fits only from some cell on


@compiled
def of_new_cells(poses: np.ndarray, sources: tuple, seen: tuple, begin: int, end: int) -> np.ndarray:
    """What those sightings say for each pose."""
    evidence = np.zeros(len(poses))
    for pose in range(len(poses)):
        for at in range(begin, end):
            evidence[pose] += _weigh(sources, seen, poses[pose, 0], poses[pose, 1], poses[pose, 2], at)
    return evidence


@compiled
def of_new_poses(poses: np.ndarray, sources: tuple, seen: tuple, end: int, most: int) -> tuple[np.ndarray, int]:
    """What all the sightings say for each pose, or the latest if only those fit; and how many were weighed."""
    evidence, weighed = np.full(len(poses), -np.inf), 0
    for pose in range(len(poses)):
        total = 0.0
        for at in range(end - 1, max(0, end - most) - 1, -1):
            total += _weigh(sources, seen, poses[pose, 0], poses[pose, 1], poses[pose, 2], at)
            evidence[pose] = max(evidence[pose], total + _FROM_HERE * (at > 0))
            weighed += 1
            if total + _FROM_HERE < evidence[pose] - FALL * 0.7:
                break
    return evidence, weighed


@helper
def _weigh(sources: tuple, seen: tuple, view: int, top: int, left: int, at: int) -> float:
    """One sighting. A change is rare, but covers several cells."""
    (views, levels, within_style), (cells, surprise, found, order, _, _) = sources, seen
    y, x = cells[at, 0], cells[at, 1]
    cell, level = _cell(views, view, top + y, left + x), found[y + 1, x + 1]
    if cell < 0 or levels[cell] == UNSEEN:
        return 0.0
    if levels[cell] == level:
        return _NO_SOURCE * (surprise[at] + _STAYS) + _SAME_STYLE * within_style[cell]
    for down, right in ((-1, 0), (1, 0), (0, -1), (0, 1)):
        if found[y + 1 + down, x + 1 + right] == level and order[y + 1 + down, x + 1 + right] < at:
            beside = _cell(views, view, top + y + down, left + x + right)
            if beside >= 0 and levels[beside] != level:
                return _NO_SOURCE * min(0.0, surprise[at] + _GOES_ON) + _SAME_STYLE * 0.6 * _GOES_ON
    by_style = 1 - math.exp(-within_style[cell])  # the chance that another place of this style differs here
    against_style = _OPENS * (level != WALL) - math.log1p(by_style / _CHANGE)
    return _NO_SOURCE * min(_GOES_ON, surprise[at] + math.log(_CHANGE)) + _SAME_STYLE * against_style


@helper
def _cell(views: np.ndarray, view: int, row: int, column: int) -> int:
    if 0 <= row < views[view, HEIGHT] and 0 <= column < views[view, WIDTH]:
        return views[view, FIRST] + row * views[view, DOWN] + column * views[view, RIGHT]
    return -1
