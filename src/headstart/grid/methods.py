"""Transfer methods: what each tells a learner about a map that it has not seen yet.

A method is given the agent's offset from the goal and the patches that the agent has seen, and never the map.
"""

import functools
from typing import NamedTuple

import numpy as np

from headstart.grid import patches, prior
from headstart.grid.dictionary import Dictionary
from headstart.grid.lasso import Coder
from headstart.grid.maze import MOVES

RADIUS = 10.0  # the paper's total of the activations
BEYOND = 100.0  # the paper's cost for a cell beyond the edge; walls get it too
P = dict(plan=1.1, blind=2.0, blindplan=1.1, steep=2.5, gain=1.0, back=0.0)


class Mix(NamedTuple):
    """The atoms that a patch was written with."""

    atoms: np.ndarray
    turns: np.ndarray  # for each, the symmetry that lays it over the patch
    weights: np.ndarray


class Scratch:
    """No source. Q-learning starts from zeros; planning takes the prior's slope from the cells that it has seen."""

    def __init__(self, dictionary: Dictionary | None) -> None:
        pass

    def first_values(self, patch: np.ndarray, down: int, right: int) -> np.ndarray:
        """For Q-learning: the action values of a cell with this patch, and with the goal so far down and right."""
        return np.zeros(len(MOVES))

    def slope(self, seen: np.ndarray, typical: float) -> float:
        """For planning: the prior's slope, from a sample of the patches seen and the typical slope of all their cells."""
        return 1 + P["plan"] * (typical - 1) + 0.0

    def mix(self, patch: np.ndarray, down: int, right: int) -> Mix | None:
        """Where those values come from, if from atoms."""
        return None


class Blind(Scratch):
    """The sources' slope times the distance to the goal, steepened. It ignores patches."""

    def __init__(self, dictionary: Dictionary) -> None:
        self._slope = dictionary.slope

    def first_values(self, patch: np.ndarray, down: int, right: int) -> np.ndarray:
        distances = [1 + abs(down - move[0]) + abs(right - move[1]) for move in MOVES]
        return -P["blind"] * self._slope * np.array(distances)

    def slope(self, seen: np.ndarray, typical: float) -> float:
        return P["blindplan"] * self._slope


class Auto(Scratch):
    """The distance prior, plus advantages for the goal's bearing coded over near atoms, turned every way."""

    near = patches.NEAR

    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary, self._slope = dictionary, dictionary.slope
        self._facing = functools.cache(self._atoms_facing)

    def first_values(self, patch: np.ndarray, down: int, right: int) -> np.ndarray:
        blocked = np.isinf(patch[patches.NEIGHBOURS])
        values = prior.expected_values(np.array(down), np.array(right), blocked, P["steep"] * self._slope)
        turn, facing = _CANONICAL[patches.bearing(down, right)]
        near, _, advantages = self._facing(facing)
        used, weights = near.code(patches.features(patch[patches.TURNED_CELLS[turn]], self._slope))
        values[patches.TURNED_ACTIONS[turn]] += P["gain"] * self._slope * (weights @ advantages[used])
        return values

    def _atoms_facing(self, bearing: int) -> tuple[patches.Near, np.ndarray, np.ndarray]:
        """Every atom in every turn that has advantages for a goal on that bearing."""
        known = self._dictionary
        atoms, turns = np.nonzero(known.support[:, patches.TURNED_BEARINGS[:, bearing]])
        features = patches.features(known.patches, known.of_sources("slope")[:, None])
        turned = features[atoms[:, None], patches.TURNED_CELLS[turns]]
        advantages = known.advantages[atoms, patches.TURNED_BEARINGS[turns, bearing]]
        advantages = np.take_along_axis(advantages, patches.TURNED_ACTIONS[turns], axis=1)
        return patches.Near(turned, self.near), np.c_[atoms, turns], advantages


class Nearest(Auto):
    """As `Auto`, with the one closest patch in place of a code."""

    near = 1


class Sparse(Scratch):
    """Saito and Kobayashi's method: a Lasso code over the sources' inner patches mixes their action values."""

    def __init__(self, dictionary: Dictionary) -> None:
        self._dictionary = dictionary
        self._atoms = np.flatnonzero(np.isfinite(dictionary.patches).all(axis=1))
        atoms = dictionary.patches[self._atoms].astype(float)
        self._coder = Coder(atoms / np.maximum(np.linalg.norm(atoms, axis=1, keepdims=True), 1e-300))

    def first_values(self, patch: np.ndarray, down: int, right: int) -> np.ndarray:
        mix = self.mix(patch, down, right)
        return mix.weights @ self._dictionary.values[mix.atoms]

    def mix(self, patch: np.ndarray, down: int, right: int) -> Mix:
        weights, used, _ = self._coder.codes(np.where(np.isinf(patch), BEYOND, patch)[None], RADIUS, 0.0, True)
        return Mix(self._atoms[used], np.zeros_like(used), weights)


# For each bearing, a turn that brings it to down or to down and right, and which of the two.
_CANONICAL = {
    int(bearings[facing]): (turn, facing)
    for turn, bearings in reversed(list(enumerate(patches.TURNED_BEARINGS)))
    for facing in (patches.DOWN, patches.DOWN_RIGHT)
}

METHODS = {"auto": Auto, "scratch": Scratch, "sparse": Sparse, "blind": Blind, "nearest": Nearest}
