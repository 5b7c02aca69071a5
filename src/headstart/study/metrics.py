"""The transfer metrics of Taylor & Stone (JMLR 10, 2009), each as one number for one run."""

import sys
from collections.abc import Sequence

import numpy as np

from headstart.core.errors import between, one_of
from headstart.core.run import Curve

METRICS = {
    "auc": "area under the curve",
    "final": "final score",
    "jumpstart": "jumpstart",
    "steps_to_threshold": "steps to threshold",
}

Span = tuple[float, float]


def checked(metric: object) -> str:
    """The user's choice of metric."""
    return one_of("metric", metric, METRICS)


def checked_threshold(threshold: object) -> float | None:
    """The user's threshold, if any."""
    return None if threshold is None else between("threshold", threshold, -sys.float_info.max, sys.float_info.max)


def clipped(curve: Curve, span: Span) -> Curve:
    """The curve over exactly that span of its axis. A run that ended sooner keeps its last score."""
    start, end = span
    if curve.axis == "episodes":
        return Curve(curve.steps[: int(end)], curve.score[: int(end)], curve.axis)
    steps = np.unique([start, *curve.steps[(curve.steps > start) & (curve.steps < end)], end])
    return Curve(steps, np.interp(steps, curve.steps, curve.score))


def area(curve: Curve) -> float:
    """The mean score along the axis."""
    if curve.axis == "episodes" or len(curve.score) == 1:
        return float(curve.score.mean())
    return float(np.trapezoid(curve.score, curve.steps) / (curve.steps[-1] - curve.steps[0]))


def final(curve: Curve) -> float:
    """The last score or, where a score is a single episode's, the mean of the last tenth."""
    points = max(len(curve.score) // 10, 1) if curve.axis == "episodes" else 1
    return float(curve.score[-points:].mean())


def first(curve: Curve, warm_up: float) -> float:
    """The score when the warm-up is over. A later point would hold some learning, so none is interpolated."""
    return float(curve.score[max(int(np.searchsorted(curve.steps, warm_up, "right")) - 1, 0)])


def steps_to(curve: Curve, threshold: float) -> float:
    """The steps spent at the first point that scores the threshold; infinite if none does."""
    reached = np.flatnonzero(curve.score >= threshold)
    return float(curve.steps[reached[0]]) if len(reached) else np.inf


def default_threshold(scratch: Sequence[Curve]) -> float:
    """Just short of scratch's median final score: by 5% of that score or of what scratch gained, whichever is less."""
    first = np.median([curve.score[0] for curve in scratch])
    last = np.median([final(curve) for curve in scratch])
    return float(last - 0.05 * min(abs(last), abs(last - first)))


def transfer_ratio(method: float, scratch: float) -> float | None:
    """The gain in area as a share of scratch's area, whose sign is dropped since returns are often negative."""
    return (method - scratch) / abs(scratch) if scratch else None
