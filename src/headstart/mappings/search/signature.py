"""Statistics of each column and of each pair of columns, which depend on neither units nor the other columns.

That is what lets them be compared between tasks in which sensors were rescaled, added or removed.
"""

from typing import NamedTuple

import numpy as np

from headstart.mappings.search.sample import Sample

# Views of an input around a step, as {steps ahead: weight}. The wide ones see through sensor noise.
CHANGE = {0: -1, 1: 1}
BEND = {-1: 1, 0: -2, 1: 1}
DRIFT = {-2: -1, -1: -1, 0: -1, 1: 1, 2: 1, 3: 1}
VIEWS = CHANGE, BEND, DRIFT
PAST, FUTURE = 12, 8  # the steps from which an input is forecast, and the steps that are forecast

CHANCE = 0.15  # a correlation whose standard error is this large counts half
EXPLAINED = 0.2  # the share of a source's statistics that a partner must explain to be better than none
ACTION_WEIGHT = 2.0  # of an action's effects, which are small but measured well


class Signature(NamedTuple):
    """Of n columns."""

    own: np.ndarray  # (n, statistics)
    pairs: np.ndarray  # (n, n, statistics)


def signature(sample: Sample, signs: tuple[int, ...] = (1,)) -> Signature:
    """The signature of the sample's columns, which are repeated with each of the signs."""
    scores = np.hstack([sign * sample.scores for sign in signs]).astype(np.float32)
    is_input = np.tile(sample.is_input, len(signs))
    inputs = scores * is_input
    level, size = _unit(scores), _unit(np.abs(inputs))
    views = [_view(sample, inputs, taps) for taps in VIEWS] + [_surprise(sample, inputs)]
    weight = np.where(is_input, 1, ACTION_WEIGHT).astype(np.float32)[:, None]

    directed = [weight * _correlations(level, view) for view in views] + [_correlations(size, level * is_input)]
    mutual = [_correlations(view, view) for view in (level, *views[:2])]
    pairs = np.stack([*mutual, *directed, *(part.T for part in directed)], axis=2)

    rewards = _unit(sample.rewards[:, None])
    starts = inputs[sample.clock == sample.clock.min()]
    own = [
        *(_memory(sample, inputs, lag) for lag in (1, 3, 9)),
        np.tanh((inputs**3).mean(0) / 2),
        (np.diff(inputs, axis=0) == 0).mean(0) * is_input,
        np.tanh(starts.mean(0)) / 2,
        np.tanh(starts.std(0)) / 2,
        *(_correlations(rewards, view)[0] for view in (level * is_input, size, views[0])),
    ]
    return Signature(np.hstack([np.stack(own, axis=1), np.einsum("iis->is", pairs) * is_input[:, None] / 2]), pairs)


def agreement(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """For all lists of statistics a and b: how much of a's square b explains, beyond the share that it must."""
    our_squares, their_squares = (np.einsum("...s,...s", part, part) for part in (ours, theirs))
    return 2 * np.tensordot(ours, theirs, (-1, -1)) - np.add.outer(EXPLAINED * our_squares, their_squares)


def _unit(columns: np.ndarray) -> np.ndarray:
    """Centred and of length 1, or 0 if constant."""
    centred = columns - columns.mean(0)
    length = np.linalg.norm(centred, axis=0)
    return centred / np.where(length > 1e-5 * np.linalg.norm(columns, axis=0), length, np.inf)


def _surprise(sample: Sample, inputs: np.ndarray) -> np.ndarray:
    """The part of each input's next steps that its own past does not foretell. It shows faint effects of actions."""
    times, view = sample.times(PAST - 1, FUTURE), np.zeros_like(inputs)
    if len(times) > 10 * PAST:
        past = inputs.T[:, times[:, None] - np.arange(PAST)].astype(float)
        future = inputs.T[:, times[:, None] + 1 + np.arange(FUTURE)].mean(2, keepdims=True)
        gram = past.transpose(0, 2, 1) @ past + 1e-5 * len(times) * np.eye(PAST)
        view[times] = _squashed((future - past @ np.linalg.solve(gram, past.transpose(0, 2, 1) @ future))[..., 0].T)
    return view


def _squashed(raw: np.ndarray) -> np.ndarray:
    """As unit columns in which rare jumps, as at a wall, no longer hide everything else."""
    raw = raw - raw.mean(0)
    typical = np.abs(raw).mean(0)
    return _unit(np.tanh(raw / np.where(typical > 1e-5, 2 * typical, np.inf)))


def _view(sample: Sample, inputs: np.ndarray, taps: dict[int, int]) -> np.ndarray:
    """It is 0 where the taps leave the episode."""
    times, view = sample.times(-min(taps), max(taps)), np.zeros_like(inputs)
    if len(times):
        view[times] = _squashed(np.sum([weight * inputs[times + ahead] for ahead, weight in taps.items()], axis=0))
    return view


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between unit columns. Slow signals correlate by chance, so theirs are shrunk by Bartlett's standard error."""
    slowness = np.outer(*((part[1:] * part[:-1]).sum(0) for part in (first, second))).clip(0, 0.99)
    variance = (1 + slowness) / (1 - slowness) / len(first)
    return first.T @ second / np.sqrt(1 + variance / CHANCE**2)


def _memory(sample: Sample, inputs: np.ndarray, lag: int) -> np.ndarray:
    """The autocorrelation at that lag."""
    times = sample.times(0, lag)
    return (_unit(inputs[times]) * _unit(inputs[times + lag])).sum(0) if len(times) else np.zeros(inputs.shape[1])
