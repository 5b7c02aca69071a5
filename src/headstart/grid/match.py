"""A recognised source beside the target, as it is reported."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from headstart.grid.dictionary import Dictionary
from headstart.grid.dictionary.atoms import Source
from headstart.grid.maze import Maze
from headstart.grid.places.place import TURNS, Place
from headstart.grid.places.surprise import levels


@dataclass(frozen=True, eq=False)
class Match:
    """The arrays are shaped like the target."""

    source: Source
    place: Place
    laid: np.ndarray  # the source's costs; NaN where it has none
    compared: np.ndarray  # the cells that the agent saw and the source has
    differs: np.ndarray  # the cells to which the source gives another cost, seen or not

    @classmethod
    def of(cls, dictionary: Dictionary, place: Place, maze: Maze, seen: np.ndarray) -> "Match":
        """Lay the source over the maze, and compare their cells."""
        source = dictionary.laid_out[place.source]
        laid = place.over(dictionary.layouts[source.digest], maze.shape)
        known = ~np.isnan(laid)
        return cls(source, place, laid, known & seen, known & (levels(laid) != levels(maze.costs)))

    def sentence(self) -> str:
        """Which source it was, and how it lay."""
        corner = -self.place.top, -self.place.left
        return f"Recognised {self.source.name}, {TURNS[self.place.turn]}, with its top left corner then at {corner}."

    def describe(self) -> dict[str, Any]:
        """As JSON values."""
        lie = {
            "source": self.source.name,
            "turn": TURNS[self.place.turn],
            "corner": [-self.place.top, -self.place.left],
        }
        return lie | {
            "cells_compared": int(self.compared.sum()),
            "cells_differed": int((self.differs & self.compared).sum()),
        }
