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
_STEEPNESS = 3.0  # Q-learning is slow to leave a loop, so noise must seldom outweigh a move toward the goal


class Mix(NamedTuple):
    """The atoms that a patch is written with."""

    atoms: np.ndarray
    turns: np.ndarray  # for each, the symmetry that lays it over the patch
    weights: np.ndarray


class Scratch:
    """No source: the distance prior, at the slope that the cells in sight suggest."""

    takes = "Nothing is taken from the source."
    recalls = False  # whether, under planning, it looks for the target among its sources

    def __init__(self, first_patch: np.ndarray) -> None:
        self._typical = prior.typical_slope(first_patch[np.isfinite(first_patch)])

    def first_values(self, patch: np.ndarray, down: int, right: int) -> np.ndarray:
        """For Q-learning: the action values of a cell with this patch, and the goal so far down and right."""
        ways = zip(MOVES, (patch[patches.NEIGHBOURS] == np.inf).tolist(), strict=True)
        values = [prior.expected_value(down, right, *way, _STEEPNESS * self._typical) for way in ways]
        return values - patches.next_costs(patch)

    def slope(self, sample: np.ndarray, seen: np.ndarray) -> float:
        """For planning: the prior's slope, from a sample of the patches seen and the costs of all cells seen."""
        return prior.typical_slope(seen)

    def mix(self, patch: np.ndarray, down: int, right: int) -> Mix | None:
        """The atoms behind what it says of that cell, if it uses any."""
        return None


class _Sourced(Scratch):
    """A method with a dictionary. The patch at the start tells which sources have costs on this map's scale."""

    def __init__(self, dictionary: Dictionary, first_patch: np.ndarray) -> None:
        super().__init__(first_patch)
        typical = self._typical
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
    """As `Scratch`, with what the sources add where they are like what is seen."""

    takes = (
        "Under planning, the agent looks for the target among its sources, and plans on the one that it recognises. "
        "Under q, each patch is written as a mix of the nearest atoms, which gives the advantages of a cell's moves."
    )
    recalls, near = True, NEAREST

    def first_values(self, patch: np.ndarray, down: int, right: int) -> np.ndarray:
        turn, turned, (used, weights) = self._code(patch, patches.bearing(down, right))
        values = super().first_values(patch, down, right)
        values[patches.TURNED_ACTIONS[turn]] += self._slope * (weights @ turned.advantages[used])
        return values

    def mix(self, patch: np.ndarray, down: int, right: int) -> Mix:
        turn, turned, (used, weights) = self._code(patch, patches.bearing(down, right))
        return Mix(turned.atoms[used], patches.UNDONE[turned.turns[used], turn], weights)

    def _code(self, patch: np.ndarray, bearing: int) -> tuple[int, Turned, Code]:
        turn, facing = patches.FACING[bearing]
        turned = _turned(self._dictionary, facing)
        return turn, turned, turned.code(patch[patches.TURNED_CELLS[turn]].tobytes(), self._slope, self.near)


class Nearest(Auto):
    """As `Auto`, with the one closest patch in place of a code."""

    takes = "As auto, but under q each patch takes from the one closest atom."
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
SOURCELESS = {
    "scratch": Scratch.takes,
    "zeros": "Nothing is taken from the source, and the agent is the paper's plain Q-learning.",
    "optimal": "The agent starts with the target's exact values.",
}
METHODS = (*SOURCED, *SOURCELESS)


def advise(method: str, dictionary: Dictionary | None, first_patch: np.ndarray) -> Scratch:
    """The method of that name, for an agent that starts with this patch in sight."""
    return SOURCED[method](dictionary, first_patch) if dictionary and method in SOURCED else Scratch(first_patch)


def _as_in_paper(costs: np.ndarray) -> np.ndarray:
    return np.where(np.isinf(costs), BEYOND, costs.astype(float))


_turned = functools.lru_cache(maxsize=2)(Turned)  # runs with one dictionary share its two bearings
