"""What a map's file holds."""

from pathlib import Path
from typing import NamedTuple

from numpy.typing import ArrayLike

from headstart.grid.cells import Cell
from headstart.grid.frame import Frame


class Reading(NamedTuple):
    """The costs, with whatever else the file says."""

    costs: ArrayLike
    start: Cell | None = None
    goal: Cell | None = None
    frame: Frame | None = None
    files: tuple[Path, ...] = ()  # read beside it
    notes: tuple[str, ...] = ()
