"""The columns of the small regressions by which the learner looks at its buffer."""

import math

import numpy as np

from headstart.core.streams import stream
from headstart.learners.actor_critic.kernel.update import REWARD


def standard(columns: np.ndarray) -> np.ndarray:
    centred = columns - columns.mean(axis=0, dtype=float)
    return centred / np.maximum(centred.std(axis=0), 1e-12)


def curves(present: np.ndarray, count: int) -> np.ndarray:
    """Random functions of standard columns."""
    weights = stream(0, "curves").standard_normal((1 + present.shape[1], count))
    return np.tanh(weights[0] + present @ weights[1:] / math.sqrt(present.shape[1]))


def outcomes(rows: np.ndarray, steps: np.ndarray, inputs: int) -> np.ndarray:
    """Each step's reward and changes, without the rarest values, which a few columns can fit by luck."""
    columns = np.column_stack([rows[steps, REWARD], rows[steps + 1, 1 : 1 + inputs] - rows[steps, 1 : 1 + inputs]])
    return standard(np.clip(columns, *np.quantile(columns, [0.02, 0.98], axis=0)))
