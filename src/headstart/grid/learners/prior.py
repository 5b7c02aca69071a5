"""The distance prior: what reaching the goal is expected to cost, from where the goal lies and a slope."""

import math

import numpy as np
from numba.extending import register_jitable

from headstart.grid.moves import Numbers


@register_jitable
def expected_cost(down: Numbers, right: Numbers, slope: float) -> Numbers:
    """The cost of going so far down and right, where a move along a diagonal route costs `slope` on average.

    Each move pays 1. The rest grows with the straight-line distance, because a route along a row or a column has
    fewer ways round dear cells than a diagonal one.
    """
    return abs(down) + abs(right) + (slope - 1) * math.sqrt(2) * (down * down + right * right) ** 0.5


def expected_value(down: Numbers, right: Numbers, move: tuple[int, int], blocked: Numbers, slope: float) -> Numbers:
    """The prior's value of a move, which goes nowhere if it is blocked."""
    return -slope - expected_cost(down - move[0] * (1 - blocked), right - move[1] * (1 - blocked), slope)


def typical_slope(costs: np.ndarray) -> float:
    """The harmonic mean of what entering these cells costs. It is near the cheapest routes' slope, with no source."""
    return float(1 / np.mean(1 / (1 + costs)))
