"""Whether the target differs from the source's task in a way that can be learned.

If it does not, or differs only by chance, as under gusts of wind, the source's steps are as good as its own.
"""

import math

import numpy as np

from headstart.learners.actor_critic.regression import curves, outcomes, standard
from headstart.learners.actor_critic.replay import Replay

BLOCK, FOLDS = 200, 4  # neighbouring steps err alike, so they are held out together
LEAST_STEPS, MOST_STEPS, SOURCE_STEPS = 8 * BLOCK, 40 * BLOCK, 4000
CURVES, MOST_COLUMNS = 200, 400
SURE, FEW = 3, 4  # standard errors; with so few blocks, twice as many


def differs(replay: Replay) -> bool:
    """Does knowing a step's task surely help to predict its reward or a change? True if it is too large to tell."""
    (inputs, features, discrete, continuous), rows = replay.shape, replay.table
    if inputs + discrete + continuous > MOST_COLUMNS:
        return True
    old = replay.earlier_steps[:: 1 + len(replay.earlier_steps) // SOURCE_STEPS]
    count = min(len(replay.steps) // BLOCK * BLOCK, MOST_STEPS)
    steps = np.r_[old, len(rows) - len(replay.rows) + replay.steps[-count:]]
    present = standard(
        np.hstack([rows[steps, features : features + discrete + continuous], rows[steps, 1 : 1 + inputs]])
    )
    linear, wanted = np.column_stack([np.ones(len(steps)), present]), outcomes(rows, steps, inputs)
    shared, own = np.hstack([linear, curves(present, CURVES)]), linear * (steps > old[-1])[:, None]
    pooled = _errors(shared, wanted, count)
    for terms in 1 + discrete + continuous, own.shape[1]:  # few terms show a change of the actions' effects sooner
        gains = pooled - _errors(np.hstack([shared, own[:, :terms]]), wanted, count)
        doubts = gains.std(axis=0) / math.sqrt(len(gains))
        if (gains.mean(axis=0) > SURE * (1 + FEW / len(gains)) * doubts + 1e-4).any():
            return True
    return False


def _errors(terms: np.ndarray, wanted: np.ndarray, count: int) -> np.ndarray:
    """(blocks, outcomes): the mean error in each block of the last `count` steps, under a fit without its fold."""
    gram, moments = terms.T @ terms + np.eye(terms.shape[1]), terms.T @ wanted
    terms, wanted = terms[-count:], wanted[-count:]
    errors, folds = np.empty_like(wanted), np.arange(count) // BLOCK % FOLDS
    for fold in range(FOLDS):
        x, y = terms[folds == fold], wanted[folds == fold]
        errors[folds == fold] = x @ np.linalg.solve(gram - x.T @ x, moments - x.T @ y) - y
    return abs(errors).reshape(-1, BLOCK, errors.shape[1]).mean(axis=1)
