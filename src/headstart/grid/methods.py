"""Transfer methods: what each tells a learner about a map that it has not seen yet.

A method is given patches that the agent has seen and the goal's offset, and never the map.
"""

import functools
from typing import NamedTuple

import numpy as np

from headstart.grid.cells import MOVES
from headstart.grid.dictionary import Dictionary, patches
from headstart.grid.dictionary.turned import NEAREST, Turned
from headstart.grid.lasso import Coder
from headstart.grid.lasso.neighbours import Code
from headstart.grid.learners import prior

RADIUS = 10.0  # the paper's total of the activations
BEYOND = 100.0  # the paper's cost for a cell beyond the edge; walls get it too
_FAMILIAR = (0.25, 0.35)  # median misfits: patches of a source's own kind lie below the first, others above the second
_HOPEFUL = 0.95  # of a source's slope, which also bears the fixed costs near its goals
_MAPS_DIFFER, _CELLS_DIFFER = 0.06, 0.6  # relative spreads of the typical slope: among maps of a kind, and among cells
_DEAR_DIFFER = 3.0  # times as much for the mean cost


class Mix(NamedTuple):
    """The atoms that a patch is written with."""

    atoms: np.ndarray
    turns: np.ndarray  # for each, the symmetry that lays it over the patch
    weights: np.ndarray


class Scratch:
    """No source. Q-learning starts from zeros, and planning takes the prior's slope from the cells it has seen."""

    takes = "Nothing is taken from the source."

    def first_values(self, patch: np.ndarray, down: int, right: int) -> np.ndarray:
        """For Q-learning: the action values of a cell with this patch, and the goal so far down and right."""
        return np.zeros(len(MOVES))

    def slope(self, sample: np.ndarray, seen: np.ndarray) -> float:
        """For planning: the prior's slope, from a sample of the patches seen and the costs of all cells seen."""
        return prior.typical_slope(seen)

    def mix(self, patch: np.ndarray, down: int, right: int) -> Mix | None:
        """The atoms behind what it says of that cell, if it uses any."""
        return None


class _Sourced(Scratch):
    """A method with a dictionary. The patch at the start tells which sources have costs on this map's scale."""

    def __init__(self, dictionary: Dictionary, first_patch: np.ndarray) -> None:
        typical = prior.typical_slope(first_patch[np.isfinite(first_patch)])
        alike = [source.slope for source in dictionary.sources if 1 / 4 <= source.typical / typical <= 4]
        self._dictionary, self._slope = dictionary, float(np.median(alike or typical))


class Blind(_Sourced):
    """The sources' slope times the distance to the goal. It ignores patches."""

    takes = "Only the sources' slope is taken: the cost of a route for each cell of distance to the goal."
    steepness = 2.0  # under Q-learning; planning does best with the slope as it is

    def first_values(self, patch: np.ndarray, down: int, right: int) -> np.ndarray:
        distances = [1 + abs(down - move[0]) + abs(right - move[1]) for move in MOVES]
        return -self.steepness * self._slope * np.array(distances)

    def slope(self, sample: np.ndarray, seen: np.ndarray) -> float:
        return self._slope


class Auto(_Sourced):
    """The distance prior, with what the sources add to it where their patches are like those seen."""

    takes = (
        "Each patch is written as a mix of the nearest atoms, turned every way. Under q the mix gives a cell's "
        "advantages over the distance prior; under planning it gives the prior's slope, where the terrain is familiar."
    )
    steepness = 3.0  # Q-learning is slow to leave a loop, so noise must seldom outweigh a move toward the goal
    near = NEAREST

    def first_values(self, patch: np.ndarray, down: int, right: int) -> np.ndarray:
        turn, turned, (used, weights, _) = self._code(patch, patches.bearing(down, right))
        blocked = (patch[patches.NEIGHBOURS] == np.inf).tolist()
        steep = self.steepness * self._slope
        values = np.array([prior.expected_value(down, right, *way, steep) for way in zip(MOVES, blocked, strict=True)])
        values[patches.TURNED_ACTIONS[turn]] += self._slope * (weights @ turned.advantages[used])
        return values

    def slope(self, sample: np.ndarray, seen: np.ndarray) -> float:
        """The slope of the sources that the patches point to, as far as those explain what was seen."""
        typical, mean = prior.typical_slope(seen), 1 + seen[np.isfinite(seen)].mean()
        slopes, typicals = np.array([(source.slope, source.typical) for source in self._dictionary.sources]).T
        spread = np.hypot(_MAPS_DIFFER, _CELLS_DIFFER / np.sqrt(len(seen)))
        # The typical slope heeds the cheap cells, and the mean the dear ones, which vary more.
        cheap, dear = np.log(typicals / typical), np.log(self._dictionary.mean_costs / mean)
        errors = np.maximum(np.abs(cheap), np.abs(dear) / _DEAR_DIFFER) / spread
        pulls = np.clip(3 - errors, 0, 1) * (_HOPEFUL * slopes - typical)
        pull, misfits = 0.0, []
        for patch in sample:
            _, turned, (used, weights, misfit) = self._code(patch, patches.DOWN_RIGHT)
            pull += weights @ pulls[self._dictionary.origins[turned.atoms[used], 0]] / len(sample)
            misfits.append(misfit)
        return typical + pull * float(np.interp(np.median(misfits), _FAMILIAR, (1, 0)))

    def mix(self, patch: np.ndarray, down: int, right: int) -> Mix:
        turn, turned, (used, weights, _) = self._code(patch, patches.bearing(down, right))
        return Mix(turned.atoms[used], patches.UNDONE[turned.turns[used], turn], weights)

    def _code(self, patch: np.ndarray, bearing: int) -> tuple[int, Turned, Code]:
        turn, facing = patches.FACING[bearing]
        turned = _turned(self._dictionary, facing)
        return turn, turned, turned.code(patch[patches.TURNED_CELLS[turn]].tobytes(), self._slope, self.near)


class Nearest(Auto):
    """As `Auto`, with the one closest patch in place of a code."""

    takes = "As auto, but each patch takes from the one closest atom."
    near = 1


class Sparse(_Sourced):
    """Saito and Kobayashi's method: a Lasso code over the sources' inner patches mixes their action values."""

    takes = (
        "Each patch gets a Lasso code over the sources' inner patches. Under q the code mixes their action values, "
        "as in the paper; under planning it mixes their slopes."
    )

    def __init__(self, dictionary: Dictionary, first_patch: np.ndarray) -> None:
        super().__init__(dictionary, first_patch)
        self.atoms = np.flatnonzero(dictionary.inner)
        atoms = _as_in_paper(dictionary.patches[self.atoms])
        self._coder = Coder(atoms / np.maximum(np.linalg.norm(atoms, axis=1, keepdims=True), 1e-300))

    def first_values(self, patch: np.ndarray, down: int, right: int) -> np.ndarray:
        mix = self.mix(patch, down, right)
        return mix.weights @ self._dictionary.values[mix.atoms]

    def slope(self, sample: np.ndarray, seen: np.ndarray) -> float:
        atoms, _, weights = map(np.concatenate, zip(*(self.mix(patch, 0, 0) for patch in sample), strict=True))
        slopes = self._dictionary.slopes()[atoms]
        return float(np.average(slopes, weights=weights)) if len(atoms) else super().slope(sample, seen)

    def mix(self, patch: np.ndarray, down: int, right: int, radius: float = RADIUS) -> Mix:
        weights, used, _ = self._coder.codes(_as_in_paper(patch)[None], radius, 0.0, True)
        return Mix(self.atoms[used], np.zeros_like(used), weights)


SOURCED: dict[str, type[_Sourced]] = {"auto": Auto, "sparse": Sparse, "blind": Blind, "nearest": Nearest}
METHODS = (*SOURCED, "scratch", "optimal")


def advise(method: str, dictionary: Dictionary | None, first_patch: np.ndarray) -> Scratch:
    """The method of that name, for an agent that starts with this patch in sight."""
    return SOURCED[method](dictionary, first_patch) if dictionary and method in SOURCED else Scratch()


def _as_in_paper(costs: np.ndarray) -> np.ndarray:
    return np.where(np.isinf(costs), BEYOND, costs.astype(float))


_turned = functools.lru_cache(maxsize=2)(Turned)  # runs with one dictionary share its two bearings
