"""What the means and spreads of two samples say about the units of their paired columns.

An *estimate* is (2, columns): source score = exp(estimate[0]) * target score + estimate[1].
"""

import numpy as np

from headstart.mappings.search.sample import Sample

PRECISION = 0.01  # no statistic of a sample is known better, and no change is foretold better than to this share
TAILS = 3  # errors follow Student's t with these degrees of freedom, so what is far off stops pulling
FAR = 5  # the limit of an estimate


def padded(estimate: np.ndarray) -> np.ndarray:
    """With two more columns, for the reward and for the constant 1."""
    return np.pad(estimate.clip(-FAR, FAR), ((0, 0), (0, 2)))


class Priors:
    """Each column should have the same mean and spread in both tasks: over all steps, and at the episodes' starts."""

    def __init__(self, source: Sample, target: Sample) -> None:
        (ours, our_errors), (self._theirs, their_errors) = _moments(source), _moments(target)
        self._ours, self._errors = ours, np.hypot(np.hypot(our_errors, their_errors), PRECISION)

    def guess(self) -> np.ndarray:
        """The estimate with equal spreads, and with equal starts where those are near and known better than means."""
        shift = self._ours[1] - self._theirs[1]
        return np.stack([0 * shift, shift * (np.abs(shift) < 1) * (self._errors[1] < self._errors[0])])

    def _misfits(self, estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In standard errors, as (4, columns), and their derivatives by log stretch and by shift."""
        means = self._theirs[:2] * np.exp(estimate[0])
        misfits = np.vstack([means + estimate[1], self._theirs[2:] + estimate[0]]) - self._ours
        ones = np.ones_like(means)
        return misfits / self._errors, np.array([np.vstack([means, ones]), np.vstack([ones, 0 * ones])]) / self._errors

    def costs(self, estimate: np.ndarray) -> np.ndarray:
        """In nats, as (4, columns): the mean over all steps and at the starts, then the spread likewise."""
        return (TAILS + 1) / 2 * np.log1p(self._misfits(estimate)[0] ** 2 / TAILS)

    def equations(self, estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cost's Gauss-Newton Hessian and its gradient, by every log stretch and then every shift."""
        misfits, slopes = self._misfits(estimate)
        weighted = slopes * (TAILS + 1) / (TAILS + misfits**2)
        hessian = np.block([[np.diag((a * b).sum(0)) for b in slopes] for a in weighted])
        return hessian, (weighted * misfits).sum(1).ravel()


def _moments(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The two means and the two log spreads of each column, the reward and 1; and their standard errors."""
    scores = np.column_stack([sample.scores, np.zeros((len(sample.clock), 2))])
    starts, blocks = scores[sample.clock == 0], np.array_split(scores, 10)
    means, squares = np.array([[block.mean(0), (block**2).mean(0)] for block in blocks]).std(0) / 3
    spread, several = starts.std(0), np.append(sample.is_input, [False, False]) & (len(starts) > 2)
    moments = np.array([0 * means, starts.mean(0), 0 * means, np.log(np.maximum(spread, 1e-9))])
    errors = np.array(
        [
            means,
            np.where(several, spread / np.sqrt(len(starts)), np.inf),
            squares / 2,
            np.where(several & (spread > 1e-5), 1 / np.sqrt(2 * len(starts)), np.inf),
        ]
    )
    errors[::2, -2] = 1
    return moments, errors
