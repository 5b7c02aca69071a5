"""Inference on one number per run. The runs lie along the last axis, so a simulation passes many studies at once."""

import math

import numpy as np
import scipy  # which loads `special` on first use, so that no worker does

ALPHA = 0.05
UNSEEN_SKEW = 1.0  # a few runs usually miss the tail that would show their skewness
SUBSETS = 13  # a sign-flip test tries up to 2 ** SUBSETS patterns of signs
MAX_FLIPPED = 200  # differences; with more, the t interval is as good
ROUNDING = 1e-9  # relative: a difference below it is no difference


def level(comparisons: int, look: int) -> float:
    """The error rate left for one comparison: Bonferroni across methods, and less at each further look."""
    return ALPHA / comparisons / look**2


def interval(method: np.ndarray, scratch: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """A two-sided interval on mean(method) - mean(scratch), from two runs or more of each."""
    return _lower_bound(method, scratch, alpha), -_lower_bound(scratch, method, alpha)


def paired_interval(method: np.ndarray, baseline: np.ndarray, alpha: float) -> tuple[float, float]:
    """The same interval for one study whose runs come in pairs, from the difference within each pair.

    It inverts the sign-flip test, which is exact under no effect however skewed the gains are: its ends are quantiles
    of the means of subsets (Hartigan, 1969). Ties say nothing on the sign, and only dilute the mean. With too few
    differences for that test ever to reject, it is `interval` on the differences.
    """
    rounding = _rounding(method, baseline)
    differences = np.where(abs(method - baseline) > rounding, method - baseline, 0)
    changed = differences[differences != 0]
    patterns = 2 ** min(len(changed), SUBSETS)
    if (rank := int(alpha / 2 * patterns)) < 1 or len(changed) > MAX_FLIPPED:
        low, high = interval(differences, np.zeros(2), alpha)
        return float(low), float(high)
    if len(changed) <= SUBSETS:
        subsets = (np.arange(1, patterns)[:, None] >> np.arange(len(changed))) & 1
    else:
        subsets = np.random.default_rng(0).integers(2, size=(patterns - 1, len(changed)))
    means = np.sort(subsets @ changed / np.maximum(subsets.sum(1), 1)) * len(changed) / len(differences)
    return float(means[rank - 1]), float(means[-rank])


def direction(low: np.ndarray | float, high: np.ndarray | float) -> np.ndarray:
    """1 where an interval lies above zero, -1 where it lies below, and 0 where it holds zero."""
    return np.greater(low, 0).astype(int) - np.less(high, 0)


def seeds_to_settle(method: np.ndarray, scratch: np.ndarray, alpha: float, most: int = 1000) -> int | None:
    """How many runs of each would give a verdict four times in five, if the means and spreads seen are true."""
    runs = np.arange(min(len(method), len(scratch)) + 1, most + 1)
    error = np.sqrt((method.var(ddof=1) + scratch.var(ddof=1)) / runs)
    needed = (scipy.special.stdtrit(runs - 1, 1 - alpha / 2) + scipy.special.ndtri(0.8)) * error
    enough = runs[abs(method.mean() - scratch.mean()) > needed + _rounding(method, scratch)]
    return int(enough[0]) if len(enough) else None


def interquartile_mean(values: np.ndarray) -> float:
    """The mean without the lowest and the highest quarter (Agarwal et al., 2021)."""
    cut = len(values) // 4
    return float(np.sort(values)[cut : len(values) - cut].mean())


def probability_of_improvement(method: np.ndarray, scratch: np.ndarray) -> float:
    """The chance that a run of the method scores above a run from scratch, ties counting half: Mann-Whitney U / nm."""
    ordered = np.sort(scratch)
    below = np.searchsorted(ordered, method, "left") + np.searchsorted(ordered, method, "right")
    return float(below.mean() / (2 * len(scratch)))


def _lower_bound(a: np.ndarray, b: np.ndarray, alpha: float) -> np.ndarray:
    """Welch's bound on mean(a) - mean(b), lowered where skewness could make it too bold."""
    n, m = a.shape[-1], b.shape[-1]
    error = np.sqrt(a.var(-1, ddof=1) / n + b.var(-1, ddof=1) / m)
    unit = np.where(error > 0, error, 1.0)[..., None]
    (share_a, third_a), (share_b, third_b) = _cumulants(a, unit), _cumulants(b, unit)
    freedom = 1 / np.maximum(share_a**2 / (n - 1) + share_b**2 / (m - 1), 1 / (n + m))  # Welch-Satterthwaite

    # Skewness cancels between arms of one shape. What is left moves the quantile of t by its first Cornish-Fisher
    # term, applied here as a factor, and only ever outwards.
    unseen = UNSEEN_SKEW * np.abs(share_a**1.5 / math.sqrt(n) - share_b**1.5 / math.sqrt(m))
    skew = np.maximum(third_b - third_a + unseen, 0)
    z = scipy.special.ndtri(1 - alpha / 2)
    quantile = scipy.special.stdtrit(freedom, 1 - alpha / 2) * np.exp(skew * (2 * z**2 + 1) / (6 * z))
    bound = a.mean(-1) - b.mean(-1) - quantile * error

    # One disastrous run of b inflates the error, and would hide that every run of a beat every run of b.
    if math.comb(n + m, n) > 100 / alpha:
        bound = np.maximum(bound, a.min(-1) - b.max(-1))
    return bound - _rounding(a, b)


def _cumulants(values: np.ndarray, unit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Unbiased second and third cumulants of the mean of `values`, in that unit."""
    n = values.shape[-1]
    centred = (values - values.mean(-1, keepdims=True)) / unit
    return (centred**2).sum(-1) / (n * (n - 1)), (centred**3).sum(-1) / (n * (n - 1) * max(n - 2, 1))


def _rounding(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return ROUNDING * np.maximum(np.abs(a).max(-1), np.abs(b).max(-1))
