"""What a map's file holds."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from headstart.grid.cells import Cell


class Reading(NamedTuple):
    """The costs, with whatever else the file says."""

    costs: ArrayLike
    start: Cell | None = None
    goal: Cell | None = None
