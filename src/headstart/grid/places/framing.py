"""Which poses are likely before any cell is seen. A new scan of a place has its edges near those of the old one."""

import numpy as np

from headstart.grid.moves import Numbers

_WIDER = 0.3  # odds that an edge of the target lies beyond the source's, against as far within it
_SEEDS = -11.0  # a pose of a lower log chance waits until a patch points to it


class Framing:
    """The prior over poses, from the sizes of the views and of the target."""

    def __init__(self, sizes: np.ndarray, shape: tuple[int, int]) -> None:
        self._slack = sizes - shape
        totals = [
            {side: _chance(np.arange(1 - own, side), side - own).sum() for side in set(sides.tolist())}
            for sides, own in zip(sizes.T, shape, strict=True)
        ]
        views = np.array([totals[0][height] * totals[1][width] for height, width in sizes.tolist()])
        sources = views.reshape(-1, 8).sum(axis=1)
        # Only sources of the target's style can be mistaken for it, so the choice among them all counts half.
        self._totals = np.sqrt(sources * sources.sum()).repeat(8)

    def log_chance(self, poses: np.ndarray) -> np.ndarray:
        """Of each pose, given that the target is one of the sources."""
        return np.log(_chance(poses[:, 1:], self._slack[poses[:, 0]]).prod(axis=1) / self._totals[poses[:, 0]])

    def likeliest(self) -> np.ndarray:
        """The poses worth following from the first cell on: those that lay one map within the other, if few do."""
        poses = [np.empty((0, 3), np.int64)]
        centred = np.column_stack([range(len(self._slack)), self._slack // 2])
        for view in np.flatnonzero(self.log_chance(centred) > _SEEDS):
            tops, lefts = (slice(min(0, slack), max(0, slack) + 1) for slack in self._slack[view])
            poses.append(np.mgrid[view : view + 1, tops, lefts].reshape(3, -1).T)
        return np.concatenate(poses)


def _chance(margin: np.ndarray, slack: Numbers) -> np.ndarray:
    """Up to a factor, the chance that so much was cut from one side, and the rest of the slack from the other."""
    return np.prod([np.where(cut < 0, _WIDER, 1) / (abs(cut) + 2) for cut in (margin, slack - margin)], axis=0)
