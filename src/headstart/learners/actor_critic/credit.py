"""Pay that comes at the end of an episode, moved to the steps that earned it (after Arjona-Medina et al., 2019).

Values reach back only so far, and cannot follow a total that the observations hide.
"""

import copy
from collections.abc import Iterator

import numpy as np

from headstart.learners.actor_critic.kernel.update import REWARD, STATUS
from headstart.learners.actor_critic.replay import MOST_NUMBERS, Replay
from headstart.reservoir.practice import ACTED, TERMINAL

LATE = 0.5  # the least spread of the last rewards, as a share of that of the returns
UNEXPLAINED = 0.2  # the most of their variance that a fit may leave in episodes that it has not seen
FEW = 10  # episodes beyond a fit's size, below which it must be much closer
MOST_TERMS = 200


def redistributed(replay: Replay) -> Replay:
    """A copy in which each episode has the same return, but is paid as it goes. Or the buffer itself.

    That takes episodes of one length, whose last reward is about a sum over their steps.
    """
    rows = replay.rows
    ends = np.flatnonzero(rows[:, STATUS] != ACTED)
    lengths = np.diff(ends, prepend=-1) - 1
    whole = (rows[ends, STATUS] == TERMINAL) | (lengths == lengths.max())  # the warm-up cuts some short
    whole[0] &= lengths[0] == lengths.max()  # a full buffer may have forgotten how it began
    if whole.sum() < 3 or np.ptp(lengths[whole]):
        return replay
    steps = ends[whole, None] - np.arange(lengths[whole][0], 0, -1)
    rewards = rows[steps, REWARD].astype(float)
    if rewards[:, -1].std() <= LATE * rewards.sum(axis=1).std() or not np.ptp(rewards[:, -1]):
        return replay
    best, credits = UNEXPLAINED, None
    for terms in _terms(replay):
        weights, error = _fit(terms[steps].sum(axis=1, dtype=float), rewards[:, -1])
        if error < best:
            best, credits = error / 2, terms @ weights  # a larger fit must halve the error
    if credits is None:
        return replay
    credits -= credits[steps].mean()
    rows, other = rows.copy(), copy.copy(replay)
    rows[replay.steps, REWARD] += credits[replay.steps] + rewards[:, -1].mean() / steps.shape[1]
    rows[steps[:, -1], REWARD] -= credits[steps].sum(axis=1) + rewards[:, -1].mean()
    other.load(rows)
    return other


def _terms(replay: Replay) -> Iterator[np.ndarray]:
    """What each step may be paid for, from the simplest guess on."""
    inputs, features, discrete, continuous = replay.shape
    seen, levels = replay.rows[:, 1 : 1 + inputs], replay.rows[:, features : features + discrete + continuous]
    yield levels
    if (1 + inputs) * (2 + levels.shape[1]) <= min(MOST_TERMS, MOST_NUMBERS // len(seen)):
        crossed = (seen[:, :, None] * levels[:, None]).reshape(len(seen), -1)
        yield np.hstack([levels, seen, crossed])
        yield np.hstack([levels, seen, crossed, levels[:, discrete:] ** 2, seen**2])


def _fit(sums: np.ndarray, pay: np.ndarray) -> tuple[np.ndarray, float]:
    """Least squares, and the share of the variance that it leaves when each episode is held out in turn."""
    left, sizes, right = np.linalg.svd(sums - sums.mean(axis=0), full_matrices=False)
    kept, pay = sizes > 1e-5 * np.abs(sums).max(), pay - pay.mean()
    left, sizes, right, spare = left[:, kept], sizes[kept], right[kept], len(pay) - 1 - int(kept.sum())
    if spare < 1:
        return right[0] * 0, np.inf
    leverage = np.square(left).sum(axis=1) + 1 / len(pay)
    errors = (pay - left @ (left.T @ pay)) / np.maximum(1 - leverage, 1e-3)
    return right.T @ (left.T @ pay / sizes), float(np.mean(errors**2) / pay.var() * max(1, FEW / spare) ** 2)
