"""A dictionary's atoms in all their rotations and reflections, ready for coding."""

import functools

import numpy as np

from headstart.grid.dictionary import patches
from headstart.grid.dictionary.atoms import Dictionary
from headstart.grid.lasso.neighbours import Code, Neighbours

NEAREST = 24  # atoms that a code may use


class Turned:
    """Every atom in every turn in which it has advantages for a goal on one bearing."""

    def __init__(self, dictionary: Dictionary, bearing: int) -> None:
        bearings = patches.TURNED_BEARINGS[:, bearing]
        supported = dictionary.support[:, bearings] > 0
        self.atoms, self.turns = np.nonzero(supported if supported.any() else ~supported)
        where = self.atoms[:, None], bearings[self.turns, None], patches.TURNED_ACTIONS[self.turns]
        self.places = np.ravel_multi_index(where, dictionary.advantages.shape)  # of each one's four advantages
        # The agent sees its own next costs, so an atom gives only what lies beyond them.
        own = patches.next_costs(dictionary.patches) / dictionary.slopes()[:, None]
        self.advantages = (dictionary.advantages + own[:, None])[where]
        self.near = near = Neighbours(dictionary.features()[self.atoms[:, None], patches.TURNED_CELLS[self.turns]])

        @functools.lru_cache(maxsize=50_000)  # open ground and walls repeat a few patches
        def code(patch: bytes, slope: float, count: int) -> Code:
            return near.code(patches.features(np.frombuffer(patch), slope), count)

        self.code = code
