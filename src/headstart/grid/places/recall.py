"""What a planner should expect of unseen cells, once it knows where it is."""

import numpy as np

from headstart.grid.cells import SIDE
from headstart.grid.places.atlas import Atlas
from headstart.grid.places.place import Place
from headstart.grid.places.recognition import Recogniser

_WALL = 1000.0  # moves' worth of detour from which it pays to look whether a wall still stands
_CLEARANCE = 0.05  # breaks ties away from walls, beside which a new obstacle is harder to get round


class Recall:
    """The recognised source's costs, laid over the target."""

    def __init__(self, atlas: Atlas, shape: tuple[int, int]) -> None:
        self.recogniser, self._layouts, self._shape = Recogniser(atlas, shape), atlas.layouts, shape
        self._place: Place | None = None
        self._expected: np.ndarray | None = None

    def expected(self, cells: np.ndarray, patches: np.ndarray) -> np.ndarray | None:
        """The costs to plan on after seeing these patches from these cells; NaN where the source has none."""
        self.recogniser.see(cells, patches)
        if (place := self.recogniser.place) != self._place:
            self._place = place
            self._expected = place and _hedged(place.over(self._layouts[place.source], self._shape))
        return self._expected


def _hedged(costs: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    walls, free = np.isinf(costs), costs[np.isfinite(costs)]
    move = 1 + free.sum() / max(1, len(free))
    return np.where(walls, _WALL * move, costs + _CLEARANCE * ndimage.uniform_filter(walls.astype(np.float32), SIDE))
