"""Deciding, as cells come into sight, whether the target is one of the sources.

Patches vote for the poses that have them. Each pose that is followed gathers evidence from every new cell, and a place
is tried once that nearly outweighs how unlikely the pose was. It is given up where it stops fitting.
"""

import numpy as np

from headstart.grid.cells import SIDE, SIGHT
from headstart.grid.places import evidence, surprise
from headstart.grid.places.atlas import HEIGHT, Atlas
from headstart.grid.places.evidence import FALL
from headstart.grid.places.framing import Framing
from headstart.grid.places.place import Place
from headstart.grid.places.sightings import SQUARE, Sightings, record

_TRY, _DROP = -1.5, -2.0  # log odds at which a place is tried, and given up
_LIKELY = 1.0  # log odds from which it is said to be recognised
PROVEN = 6.0  # log odds past which a place that stops fitting has changed there, and was no mistake
_ALIKE = 1.0  # poses within these log odds of the best count with it, and none of them displaces another
_DETOURS, _BOLDNESS = (0.05, 0.15), (2.0, 1.0)  # where routes are straight a place is tried sooner: mistakes are cheap
_FOLLOWED = 2048  # poses
_GLANCE, _LOOK_BACK = 250, 4000  # sightings weighed for each of a crowd of new poses, and for each of the best
_LEAST = 30  # about as many are weighed for the worst
_A_MOVE, _A_CELL = 4000, 10  # weighings earned by each move, and by each cell of the sources when the moves double
_PRIOR, _BOLD, _EVIDENCE, _PEAK = range(4)  # the columns of Recogniser._odds


class Recogniser:
    """It is given the target's shape and the patches that the agent sees, and never the map."""

    def __init__(self, atlas: Atlas, shape: tuple[int, int]) -> None:
        self.place: Place | None = None
        self.odds = -np.inf  # of that place, as a logarithm and without boldness
        self._proven: dict[Place, float] = {}  # the highest odds of each place that was beyond doubt
        self._atlas, self._shape, self._framing = atlas, shape, Framing(atlas.views[:, HEIGHT:], shape)
        self._sources = atlas.views, atlas.levels, atlas.surprise
        self._seen = Sightings.blank(shape)
        self._count = self._looks = self._allowance = 0
        self._poses, self._odds = np.empty((0, 3), np.int64), np.empty((0, 4))
        likeliest = self._framing.likeliest()
        self._follow(likeliest, self._framing.log_chance(likeliest), np.zeros(len(likeliest)))

    def see(self, cells: np.ndarray, patches: np.ndarray) -> None:
        """Take in the patches seen from these cells, and decide anew."""
        begin = self._count
        self._count = record(tuple(self._seen), begin, cells, surprise.levels(patches))
        if self._count == begin:
            return
        odds = self._odds
        odds[:, _EVIDENCE] += evidence.of_new_cells(self._poses, self._sources, tuple(self._seen), begin, self._count)
        odds[:, _PEAK] = np.maximum(odds[:, _PEAK], odds[:, _EVIDENCE])
        self._keep(np.flatnonzero(odds[:, _EVIDENCE] > odds[:, _PEAK] - FALL))
        self._vote(cells)
        self._keep(_best(self._totals()))
        self._decide()

    def surest(self) -> Place | None:
        """The place with the best evidence so far, even if the agent has since left the part that it fits."""
        return max(self._proven, key=self._proven.__getitem__, default=self.place if self.odds > _LIKELY else None)

    def _vote(self, cells: np.ndarray) -> None:
        """Follow the poses that have the rarest of the new patches, unless the place is settled or they are too many.

        The allowance keeps the work in proportion to the moves and the sources' area, however regular those are.
        """
        before, self._looks = self._looks, self._looks + len(cells)
        doublings = self._looks.bit_length() - before.bit_length()
        self._allowance += _A_MOVE * len(cells) + _A_CELL * doublings * len(self._atlas.levels)
        if min(self._shape) < SIDE or self._settled():
            return
        centres = np.clip(cells, SIGHT, np.subtract(self._shape, SIGHT + 1))
        spans = self._atlas.spans(self._seen.levels[tuple((centres[:, None] + SQUARE + 1).transpose(2, 0, 1))])
        counts = np.diff(spans).sum(axis=(1, 2))
        rarest = np.where(counts > 0, counts, np.inf).argmin()
        if not 0 < counts[rarest] * _LEAST <= self._allowance:
            return
        poses = self._atlas.poses(spans[rarest], centres[rarest])
        poses = poses[~_among(poses, self._poses)]
        if len(poses) > _FOLLOWED:
            poses = poses[_best(self._prior(poses) + self._weighed(poses, _GLANCE))]
        self._follow(poses, self._prior(poses), self._weighed(poses, _LOOK_BACK))

    def _settled(self) -> bool:
        """Whether the best pose is beyond doubt, and has met no change of late."""
        best = self._odds[:1]
        return self.place in self._proven and bool((best[:, _EVIDENCE] > best[:, _PEAK] - FALL / 3).any())

    def _prior(self, poses: np.ndarray) -> np.ndarray:
        """A place that was proven elsewhere on the target is quickly believed again."""
        proven = np.array([_pose(place) for place in self._proven], np.int64).reshape(-1, 3)
        return np.where(_among(poses, proven), PROVEN / 2, self._framing.log_chance(poses))

    def _weighed(self, poses: np.ndarray, most: int) -> np.ndarray:
        found, work = evidence.of_new_poses(poses, self._sources, tuple(self._seen), self._count, most)
        self._allowance -= work
        return found

    def _follow(self, poses: np.ndarray, prior: np.ndarray, found: np.ndarray) -> None:
        bold = np.interp(self._atlas.detours[poses[:, 0] // 8], _DETOURS, _BOLDNESS)
        self._poses = np.concatenate([self._poses, poses])
        self._odds = np.concatenate([self._odds, np.column_stack([prior, bold, found, found])])

    def _keep(self, which: np.ndarray) -> None:
        self._poses, self._odds = self._poses.take(which, axis=0), self._odds.take(which, axis=0)

    def _totals(self) -> np.ndarray:
        return self._odds[:, _PRIOR] + self._odds[:, _BOLD] * self._odds[:, _EVIDENCE]

    def _decide(self) -> None:
        """The best pose stands for those nearly as good, which in a regular place predict the same."""
        totals = self._totals()
        alike = totals > totals[:1] - _ALIKE
        if np.logaddexp.reduce(totals[alike], initial=-np.inf) < (_DROP if self.place else _TRY):
            self.place = None
            return
        if not (self.place and (self._poses[alike] == _pose(self.place)).all(axis=1).any()):
            view, top, left = self._poses[0].tolist()
            self.place = Place(view // 8, view % 8, top, left)
        self.odds = float(np.logaddexp.reduce(self._odds[alike, _PRIOR] + self._odds[alike, _EVIDENCE]))
        if self.odds > self._proven.get(self.place, PROVEN):
            self._proven[self.place] = self.odds


def _best(totals: np.ndarray) -> np.ndarray:
    return np.argsort(-totals, kind="stable")[:_FOLLOWED]


def _pose(place: Place) -> tuple[int, int, int]:
    return 8 * place.source + place.turn, place.top, place.left


def _among(poses: np.ndarray, others: np.ndarray) -> np.ndarray:
    naming = (1 << 32, 1 << 16, 1)
    return np.isin(poses @ naming, others @ naming, assume_unique=True, kind="sort")
