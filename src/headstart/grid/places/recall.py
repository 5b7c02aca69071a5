"""What a planner should expect of unseen cells, once it thinks that it knows where it is."""

import math

import numpy as np

from headstart.grid.places.atlas import Atlas
from headstart.grid.places.place import Place
from headstart.grid.places.recognition import PROVEN, Recogniser

_WALL = 40.0  # moves' worth of detour from which it pays to look whether a wall stands, at even odds for the place
_REPLAN = 2.0  # a change in the log odds that is worth a new plan


class Recall:
    """The likeliest source's costs, laid over the target. They are trusted in proportion to its odds."""

    def __init__(self, atlas: Atlas, shape: tuple[int, int]) -> None:
        self.recogniser, self._layouts, self._shape = Recogniser(atlas, shape), atlas.layouts, shape
        self._place: Place | None = None
        self._odds = 0.0
        self._expected: np.ndarray | None = None

    def expected(self, cells: np.ndarray, patches: np.ndarray, slope: float) -> np.ndarray | None:
        """The costs to plan on after seeing these patches from these cells; NaN where the source has none."""
        self.recogniser.see(cells, patches)
        place, odds = self.recogniser.place, min(self.recogniser.odds, PROVEN)
        if place != self._place or (place and abs(odds - self._odds) >= _REPLAN):
            self._place, self._odds = place, odds
            self._expected = place and _hedged(place.over(self._layouts[place.source], self._shape), odds, slope)
        return self._expected


def _hedged(costs: np.ndarray, odds: float, slope: float) -> np.ndarray:
    """Between the source's costs and the prior's, so that a doubtful place causes only short detours."""
    free, doubt = costs[np.isfinite(costs)], 1 / (1 + math.exp(odds))
    move = 1 + free.sum() / max(1, len(free))
    return np.where(np.isinf(costs), _WALL * math.exp(odds) * move, (1 - doubt) * costs) + doubt * (slope - 1)
