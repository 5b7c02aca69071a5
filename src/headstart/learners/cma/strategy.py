"""CMA-ES with active updates (Hansen, "The CMA Evolution Strategy: A Tutorial", 2016).

The covariance is factored by Cholesky's method, not by its eigenvectors (Krause, Arbones and Igel, 2016), which is
cheap enough to do in every generation. The learning rates are those of Akimoto and Hansen (2020), whose formulas
also cover a diagonal covariance.
"""

import functools
import math

import numpy as np

from headstart.core.jit import compiled, inlined

FULL_COVARIANCE = 100  # with more weights than this, the covariance is diagonal
RIDGE = 1e-12  # as a share of the covariance's trace; it keeps rounding from making a pivot negative


class Strategy:
    """It starts at the origin with a step size of 1. Generations may differ in size."""

    def __init__(self, size: int) -> None:
        self.sigma, self.generations = 1.0, 0
        shape = np.ones((1, size)) if size > FULL_COVARIANCE else np.eye(size)
        self._vectors = np.zeros((3, size))  # the mean, the covariance's path and the step size's
        self._matrices = np.array([shape, shape])  # the upper triangles, or the diagonals, of C and of U in C = U'U
        self.mean, self.covariance, self._factor = self._vectors[0], *self._matrices

    def ask(self, normal: np.ndarray) -> np.ndarray:
        """A generation's points, one for each row of standard normal numbers."""
        self._normal, self._steps, points = normal, np.empty_like(normal), np.empty_like(normal)
        _sample(self.mean, self.sigma, self._factor, normal, self._steps, points)
        return points

    def tell(self, order: np.ndarray) -> None:
        """Take the indices of the last points, from the best to the worst."""
        self.generations += 1
        state = self._vectors, self._matrices, self.sigma, self.generations
        self.sigma = _update(*state, self._normal, self._steps, order, *rates(len(self.mean), len(order)))


@functools.cache
def rates(size: int, population: int) -> tuple[np.ndarray, tuple[float, ...]]:
    """Each rank's weight, negative for the worse half; and the tutorial's mu_eff, c_c, c_1, c_mu, c_sigma, d_sigma."""
    weights = math.log((population + 1) / 2) - np.log(np.arange(1, population + 1))
    better, worse = weights[weights > 0], weights[weights < 0]
    mueff, mueff_worse = better.sum() ** 2 / (better @ better), worse.sum() ** 2 / (worse @ worse)
    freedom = 1 if size > FULL_COVARIANCE else (size + 1) / 2  # of the covariance, for each weight
    c1 = 1 / (2 * (freedom + 1) * (size + 1) ** 0.75 + mueff / 2)
    cmu = min((mueff + 1 / mueff - 2 + population / (2 * population + 10)) * c1, 1 - c1)
    cs = (mueff + 2) / (size + mueff + 5)
    damping = 1 + cs + 2 * max(0, math.sqrt((mueff - 1) / (size + 1)) - 1)
    active = min(1 + c1 / cmu, 1 + 2 * mueff_worse / (mueff + 2), (1 - c1 - cmu) / (size * cmu))
    weights = np.where(weights > 0, weights / better.sum(), -active * weights / worse.sum())
    return weights, tuple(map(float, (mueff, math.sqrt(mueff * c1) / 2, c1, cmu, cs, damping)))


@inlined
def _add(total: np.ndarray, scale: float, vector: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] += scale * vector[i]


@inlined
def _squared(vector: np.ndarray) -> float:
    total = 0.0
    for x in vector:
        total += x * x
    return total


@compiled
def _sample(
    mean: np.ndarray, sigma: float, factor: np.ndarray, normal: np.ndarray, steps: np.ndarray, points: np.ndarray
) -> None:
    """Fill in the steps y = U'z and the points m + sigma y."""
    for p in range(len(normal)):
        for i in range(len(mean)):
            steps[p, i] = factor[0, i] * normal[p, i if len(factor) == 1 else 0]
        for k in range(1, len(factor)):
            _add(steps[p, k:], normal[p, k], factor[k, k:])
        for i in range(len(mean)):
            points[p, i] = mean[i] + sigma * steps[p, i]


@inlined
def _add_outer(covariance: np.ndarray, scale: float, vector: np.ndarray) -> None:
    if len(covariance) == 1:
        for i in range(len(vector)):
            covariance[0, i] += scale * vector[i] * vector[i]
    else:
        for i in range(len(vector)):
            _add(covariance[i, i:], scale * vector[i], vector[i:])


@inlined
def _cholesky(covariance: np.ndarray, factor: np.ndarray) -> None:
    size, ridge = covariance.shape[1], 0.0
    for i in range(len(covariance)):
        ridge += RIDGE * covariance[i, i]
    for i in range(len(covariance)):
        covariance[i, i] += ridge
        for j in range(i, size):
            factor[i, j] = covariance[i, j]
        for k in range(i):
            _add(factor[i, i:], -factor[k, i], factor[k, i:])
        scale = 1 / math.sqrt(factor[i, i])
        for j in range(i, size):
            factor[i, j] = math.sqrt(factor[i, j]) if len(factor) == 1 else scale * factor[i, j]


@compiled
def _update(
    vectors: np.ndarray,
    matrices: np.ndarray,
    sigma: float,
    generation: int,
    normal: np.ndarray,
    steps: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray,
    constants: tuple[float, ...],
) -> float:
    """The tutorial's equations 41 to 47, in place. Return the new step size."""
    mueff, cc, c1, cmu, cs, damping = constants
    mean, path, sigma_path, covariance = vectors[0], vectors[1], vectors[2], matrices[0]
    size, parents = len(mean), len(order) // 2

    _add(sigma_path, -cs, sigma_path)
    for rank in range(parents):
        _add(mean, sigma * weights[rank], steps[order[rank]])
        _add(sigma_path, math.sqrt(cs * (2 - cs) * mueff) * weights[rank], normal[order[rank]])
    squared = _squared(sigma_path)

    steady = squared / (1 - math.pow(1 - cs, 2.0 * generation)) < size * (2 + 4 / (size + 1))
    _add(path, -cc, path)
    for rank in range(parents * steady):
        _add(path, math.sqrt(cc * (2 - cc) * mueff) * weights[rank], steps[order[rank]])

    decay = c1 * (1 if steady else 1 - cc * (2 - cc))
    for rank in range(len(order)):
        decay += cmu * weights[rank]
    for i in range(len(covariance)):
        _add(covariance[i], -decay, covariance[i])
    _add_outer(covariance, c1, path)
    for rank in range(len(order)):
        shortening = 1.0 if rank < parents else size / _squared(normal[order[rank]])
        _add_outer(covariance, cmu * weights[rank] * shortening, steps[order[rank]])
    _cholesky(covariance, matrices[1])

    expected = math.sqrt(size) * (1 - 1 / (4 * size) + 1 / (21 * size * size))  # length of a standard normal vector
    return sigma * math.exp(min(cs / damping * (math.sqrt(squared) / expected - 1), 1.0))
