"""The distance prior: what reaching the goal is expected to cost, from where the goal lies and a slope."""

import math

import numpy as np
from numba.extending import register_jitable

from headstart.grid.maze import MOVES


@register_jitable
def expected_cost(down: float, right: float, slope: float) -> float:
    """The cost of going so far down and right, where a move along a diagonal route costs `slope` on average.

    Each move pays 1. The rest grows with the straight-line distance, because a route along a row or a column has
    fewer ways round dear cells than a diagonal one.
    """
    return abs(down) + abs(right) + (slope - 1) * math.sqrt(2) * (down * down + right * right) ** 0.5


def expected_values(down: np.ndarray, right: np.ndarray, blocked: np.ndarray, slope: float) -> np.ndarray:
    """The prior's value of each action, along the last axis, given which moves are blocked."""
    moves = np.array(MOVES).T
    return -slope - expected_cost(down[..., None] - moves[0] * ~blocked, right[..., None] - moves[1] * ~blocked, slope)  # type: ignore[arg-type,return-value]


def typical_slope(costs: np.ndarray) -> float:
    """The harmonic mean of what moves into these cells cost: near the slope of cheapest routes, and needs no source."""
    return float(1 / np.mean(1 / (1 + costs)))
