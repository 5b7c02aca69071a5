"""What the cells seen say for a pose, as logarithms of odds."""

import math
from typing import NamedTuple

import numpy as np

from headstart.core.jit import compiled
from headstart.grid.moves import helper
from headstart.grid.places.atlas import DOWN, FIRST, HEIGHT, RIGHT, WIDTH
from headstart.grid.places.surprise import UNSEEN, WALL

# The columns of a pose's evidence. FIT is against a place that has no source, and DETAIL against another place of the
# source's own style. PEAK is the highest FIT so far, and PARTLY is 1 if earlier cells that did not fit are left out.
FIT, DETAIL, PEAK, PARTLY = range(4)
LOST = 18.0  # a pose whose fit has fallen this far below its peak holds no longer
_CHANGE = 0.005  # the chance that a change begins at a cell
_BEGINS, _GOES_ON, _STAYS = math.log(_CHANGE), -1.0, -0.01  # log chances of a change, beside another too, and of none
_OPENS = -4.5  # walls come far more often than they go
_FROM_HERE = -5.0  # log chance that a source fits only from some cell on
_LOOK_BACK = 4000  # cells


class Sightings(NamedTuple):
    """The target's cells in the order in which they came into sight."""

    cells: np.ndarray
    surprise: np.ndarray  # of each, with no source
    levels: np.ndarray  # the target within a border of 1
    order: np.ndarray  # the same shape: each seen cell's place among `cells`


@compiled
def add(evidence: np.ndarray, poses: np.ndarray, sources: tuple, seen: tuple, begin: int, end: int) -> None:
    """Add what those sightings say to each pose's evidence."""
    for pose in range(len(poses)):
        for at in range(begin, end):
            fit, detail = _weigh(sources, seen, poses[pose, 0], poses[pose, 1], poses[pose, 2], at)
            evidence[pose, FIT] += fit
            evidence[pose, DETAIL] += detail
            evidence[pose, PEAK] = max(evidence[pose, PEAK], evidence[pose, FIT])


@compiled
def so_far(poses: np.ndarray, sources: tuple, seen: tuple, end: int) -> np.ndarray:
    """The evidence for new poses: of all the sightings, or of the latest ones if only those fit."""
    evidence = np.zeros((len(poses), 4))
    for pose in range(len(poses)):
        fit = detail = 0.0
        evidence[pose, FIT] = -np.inf
        for at in range(end - 1, max(0, end - _LOOK_BACK) - 1, -1):
            gains = _weigh(sources, seen, poses[pose, 0], poses[pose, 1], poses[pose, 2], at)
            fit, detail, partly = fit + gains[0], detail + gains[1], _FROM_HERE * (at > 0)
            if fit + partly > evidence[pose, FIT]:
                evidence[pose, FIT] = evidence[pose, PEAK] = fit + partly
                evidence[pose, DETAIL], evidence[pose, PARTLY] = detail, at > 0
            elif fit + _FROM_HERE < evidence[pose, FIT] - LOST / 2:
                break
    return evidence


@helper
def _weigh(sources: tuple, seen: tuple, view: int, top: int, left: int, at: int) -> tuple[float, float]:
    """One sighting's fit and detail. A change is rare, but covers several cells."""
    (views, levels, within_style), (cells, surprise, found, order) = sources, seen
    y, x = cells[at, 0], cells[at, 1]
    cell, level = _cell(views, view, top + y, left + x), found[y + 1, x + 1]
    if cell < 0 or levels[cell] == UNSEEN:
        return 0.0, 0.0
    if levels[cell] == level:
        return surprise[at] + _STAYS, np.float64(within_style[cell])
    for down, right in ((-1, 0), (1, 0), (0, -1), (0, 1)):
        if found[y + 1 + down, x + 1 + right] == level and order[y + 1 + down, x + 1 + right] < at:
            beside = _cell(views, view, top + y + down, left + x + right)
            if beside >= 0 and levels[beside] != level:
                return min(0.0, surprise[at] + _GOES_ON), 0.6 * _GOES_ON
    by_style = 1 - math.exp(-within_style[cell])  # the chance that another place of this style differs here
    return min(_GOES_ON, surprise[at] + _BEGINS), _OPENS * (level != WALL) - math.log1p(by_style / _CHANGE)


@helper
def _cell(views: np.ndarray, view: int, row: int, column: int) -> int:
    if 0 <= row < views[view, HEIGHT] and 0 <= column < views[view, WIDTH]:
        return views[view, FIRST] + row * views[view, DOWN] + column * views[view, RIGHT]
    return -1
