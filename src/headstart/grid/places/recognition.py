"""Deciding, as cells come into sight, whether the target is one of the sources.

Patches vote for the poses that have them. Each pose that is followed gathers evidence from every new cell, and a place
is recognised once the odds are high against two rivals: an unrelated place, and another of the same style.
"""

import numpy as np

from headstart.grid.cells import SIDE, SIGHT
from headstart.grid.places import evidence, surprise
from headstart.grid.places.atlas import HEIGHT, Atlas
from headstart.grid.places.evidence import DETAIL, FIT, LOST, PARTLY, PEAK, Sightings
from headstart.grid.places.framing import Framing
from headstart.grid.places.place import Place
from headstart.grid.places.surprise import UNSEEN

SURE, DOUBT = 0.0, -1.0  # log odds at which a place is recognised, and given up
# Both rivals predict worse than a real look-alike does, so evidence is discounted. The weights are fitted so that about
# one trip in twenty through another place of the same style takes it for the source, if only for a few moves.
_WEIGHTS = np.zeros(4)
_WEIGHTS[[FIT, DETAIL, PARTLY]] = 0.12, 0.35, -6.0
_DETOURS, _BOLDNESS = (0.05, 0.15), (2.0, 1.0)  # where routes are nearly straight a mistake costs little
_FOLLOWED = 2048  # poses
_HOPELESS = -25.0  # log odds
_SWITCH = 1.0  # log odds by which another pose must lead the present one
_PROVEN = 6.0  # log odds past which a place that stops fitting has changed there, and was no mistake
_VOTES = 100  # that a move may cost, on average
_SQUARE = np.indices((SIDE, SIDE)).reshape(2, -1).T - SIGHT
_OUTWARD = np.argsort(np.abs(_SQUARE).sum(axis=1), kind="stable")


class Recogniser:
    """It is given the target's shape and the patches that the agent sees, and never the map."""

    def __init__(self, atlas: Atlas, shape: tuple[int, int]) -> None:
        self.place: Place | None = None
        self._proven: dict[Place, float] = {}  # the highest odds of each place that was beyond doubt
        self._atlas, self._shape, self._framing = atlas, shape, Framing(atlas.views[:, HEIGHT:], shape)
        self._sources = atlas.views, atlas.levels, atlas.surprise
        area, around = shape[0] * shape[1], (shape[0] + 2, shape[1] + 2)
        self._seen = Sightings(
            np.zeros((area, 2), np.int32), np.zeros(area), np.zeros(around, np.uint8), np.zeros(around, np.int32)
        )
        self._count, self._hits, self._met = 0, np.zeros((12, 2)), np.zeros(256)
        self._met[[UNSEEN, 1, surprise.WALL]] = 2, 1, 1
        self._looks, self._votes = 0, 0
        self._poses = self._framing.likeliest()
        self._prior, self._evidence = self._framing.log_chance(self._poses), np.zeros((len(self._poses), 4))

    def see(self, cells: np.ndarray, patches: np.ndarray) -> None:
        """Take in the patches seen from these cells, and decide anew."""
        begin, found = self._count, surprise.levels(patches)
        self._record(cells, found)
        if self._count == begin:
            return
        evidence.add(self._evidence, self._poses, self._sources, tuple(self._seen), begin, self._count)
        self._keep(self._evidence[:, FIT] > self._evidence[:, PEAK] - LOST)
        self._vote(cells)
        odds = self._prior + self._evidence[:, FIT]
        self._keep(np.argsort(-odds, kind="stable")[: min(_FOLLOWED, (odds > _HOPELESS).sum())])
        self._decide()

    def surest(self) -> Place | None:
        """The place with the best evidence so far, even if the agent has since left the part that it fits."""
        return max(self._proven, key=self._proven.__getitem__, default=self.place)

    def _record(self, cells: np.ndarray, found: np.ndarray) -> None:
        seen, begin = self._seen, self._count
        near, found = (cells[:, None] + _SQUARE[_OUTWARD]).reshape(-1, 2), found[:, _OUTWARD].ravel()
        new = np.flatnonzero(((near >= 0) & (near < self._shape)).all(axis=1))
        new = new[seen.levels[tuple(near[new].T + 1)] == UNSEEN]
        new = new[np.sort(np.unique(near[new] @ (self._shape[1], 1), return_index=True)[1])]
        self._count = end = begin + len(new)
        seen.cells[begin:end], seen.order[tuple(near[new].T + 1)] = near[new], np.arange(begin, end)
        seen.surprise[begin:end] = surprise.on_sight(seen.levels, near[new], found[new], self._hits, self._met)

    def _vote(self, cells: np.ndarray) -> None:
        """Follow the poses that have the rarest of the new patches, if they can be afforded.

        Each move earns some votes, and each doubling of the moves enough for a patch that is all over the sources.
        """
        before, self._looks = self._looks, self._looks + len(cells)
        doublings = self._looks.bit_length() - before.bit_length()
        self._votes += _VOTES * len(cells) + doublings * len(self._atlas.levels) // 4
        if min(self._shape) < SIDE or (self.place and self._evidence[:, DETAIL].max(initial=0) > 40):
            return
        centres = np.clip(cells, SIGHT, np.subtract(self._shape, SIGHT + 1))
        spans = self._atlas.spans(self._seen.levels[tuple((centres[:, None] + _SQUARE + 1).transpose(2, 0, 1))])
        counts = np.diff(spans).sum(axis=(1, 2))
        rarest = np.where(counts > 0, counts, np.inf).argmin()
        if not 0 < counts[rarest] <= self._votes:
            return
        self._votes -= counts[rarest]
        poses = self._atlas.poses(spans[rarest], centres[rarest])
        poses = poses[~np.isin(_names(poses), _names(self._poses))]
        prior = self._framing.log_chance(poses)
        prior[np.isin(_names(poses), _names(np.array([_pose(place) for place in self._proven]).reshape(-1, 3)))] = 0
        found = evidence.so_far(poses, self._sources, tuple(self._seen), self._count)
        self._poses, self._prior = np.concatenate([self._poses, poses]), np.concatenate([self._prior, prior])
        self._evidence = np.concatenate([self._evidence, found])

    def _keep(self, which: np.ndarray) -> None:
        self._poses, self._prior, self._evidence = self._poses[which], self._prior[which], self._evidence[which]

    def _decide(self) -> None:
        """The best pose stands for all that are nearly as good, which in a regular place predict the same."""
        rank = self._prior + self._evidence[:, FIT]
        boldness = np.interp(self._atlas.detours[self._poses[:, 0] // 8], _DETOURS, _BOLDNESS)
        behind, odds = rank[:1] - rank, self._prior + boldness * (self._evidence @ _WEIGHTS)
        together = np.logaddexp.reduce(odds[behind < 3], initial=-np.inf)
        if together < (DOUBT if self.place else SURE):
            self.place = None
            return
        if not (self.place and (self._poses[behind < _SWITCH] == _pose(self.place)).all(axis=1).any()):
            view, top, left = self._poses[0].tolist()
            self.place = Place(*divmod(view, 8), top, left)
        if together > self._proven.get(self.place, _PROVEN):
            self._proven[self.place] = together


def _pose(place: Place) -> tuple[int, int, int]:
    return 8 * place.source + place.turn, place.top, place.left


def _names(poses: np.ndarray) -> np.ndarray:
    """One number for each pose."""
    return poses @ (1 << 32, 1 << 16, 1)
