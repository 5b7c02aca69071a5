"""CMA-ES on the `cma` library's samplers and constants.

The library's own `ask` and `tell` take the same steps, but file every point in archives, which costs several times as
much as playing a compiled task.
"""

import functools
import math
import sys
import warnings
from typing import Any, NamedTuple

import numpy as np

FULL_COVARIANCE = 100  # with more weights than this, the covariance is diagonal
MOST_CONDITION = 1e12  # of the covariance
LAZINESS = 4  # it is decomposed this many times less often than the library would, which costs no generations


class Strategy:
    """CMA-ES from the origin with a step size of 1. It minimises."""

    def __init__(self, size: int, population: int, random: np.random.Generator) -> None:
        cma, self._random = _library(), random
        self._rates, self._diagonal = _rates(size, population), size > FULL_COVARIANCE
        if self._diagonal:
            warnings.filterwarnings("ignore", "elements of z2", module="cma")  # it only means a long, steady slope
            self._shape = cma.transformations.DiagonalDecoding(np.ones(size))
        else:
            self._shape = cma.sampler.GaussFullSampler(size, self._rates.lag, condition_limit=MOST_CONDITION)
        self.mean, self.sigma, self._generations = np.zeros(size), 1.0, 0
        self._path, self._sigma_path = np.zeros(size), np.zeros(size)

    def ask(self, mirrored: bool = False) -> np.ndarray:
        """A generation's points, one in each row. If `mirrored`, half of them step opposite to the others."""
        shape, normal = self._shape, self._random.standard_normal((len(self._rates.weights), len(self.mean)))
        if mirrored:
            normal[-(len(normal) // 2) :] = -normal[: len(normal) // 2]
        if self._diagonal:
            self._steps = shape.transform(normal)
        else:
            shape.update_now()
            self._steps = (normal * shape.D) @ shape.B.T
        return self.mean + self.sigma * self._steps

    def tell(self, costs: np.ndarray) -> None:
        """Take the cost of each point of the last `ask`."""
        rates, shape, size = self._rates, self._shape, len(self.mean)
        self._generations += 1
        steps = self._steps[costs.argsort()]
        shift = np.maximum(rates.weights, 0) @ steps
        self.mean = self.mean + self.sigma * shift

        white = shape.transform_inverse(shift)
        self._sigma_path = _cumulated(self._sigma_path, rates.cs, rates.mueff, white)
        squared = self._sigma_path @ self._sigma_path
        self.sigma *= math.exp(min(rates.cs / rates.damping * (math.sqrt(squared) / rates.length - 1), 1))

        steady = squared / (1 - (1 - rates.cs) ** (2 * self._generations)) / size < 2 + 4 / (size + 1)
        self._path = _cumulated(self._path, rates.cc, rates.mueff, steady * (white if self._diagonal else shift))
        c1 = rates.c1 * (1 if steady else 1 - rates.cc * (2 - rates.cc))
        weights = np.append(c1, rates.cmu * rates.weights)
        if self._diagonal:
            shape.update(np.vstack([self._path, shape.transform_inverse(steps)]), math.log(2) * weights)
        else:
            shape.update(np.vstack([math.sqrt(rates.c1 / c1) * self._path, steps]), weights)


def _cumulated(path: np.ndarray, rate: float, mueff: float, shift: np.ndarray) -> np.ndarray:
    return (1 - rate) * path + math.sqrt(rate * (2 - rate) * mueff) * shift


class _Rates(NamedTuple):
    weights: np.ndarray  # by rank; negative for the worse half
    mueff: float
    cc: float
    c1: float
    cmu: float
    cs: float
    damping: float
    length: float  # expected, of a standard normal vector
    lag: float  # generations between decompositions of the covariance


@functools.cache
def _rates(size: int, population: int) -> _Rates:
    """The library's choices for that size and population."""
    cma, diagonal = _library(), size > FULL_COVARIANCE
    options = {"popsize": population, "CMA_diagonal": diagonal, "CMA_mirrors": 0, "verbose": -9}
    model = cma.CMAEvolutionStrategy(np.zeros(size), 1, options | {"seed": np.nan})  # NaN leaves NumPy's seed alone
    chosen, sigma = model.sp, cma.sigma_adaptation.CMAAdaptSigmaCSA()
    sigma.initialize(model)
    if diagonal:
        cc, c1, cmu, lag = chosen.cc_sep, chosen.c1_sep, chosen.cmu_sep, 0
    else:
        full = model.sm.parameters()
        cc, c1, cmu, lag = chosen.cc, full["c1"], full["cmu"], LAZINESS * model.sm.lazy_update_gap
    length = cma.utilities.math.Mh.chiN(size)
    return _Rates(np.array(chosen.weights), chosen.weights.mueff, cc, c1, cmu, sigma.cs, sigma.damps, length, lag)


@functools.cache
def _library() -> Any:
    """`cma` imports matplotlib and scipy.stats if it can, for features not used here. That takes most of a second."""
    hidden: dict[str, Any] = dict.fromkeys({"matplotlib", "matplotlib.pyplot", "scipy.stats"} - sys.modules.keys())
    sys.modules.update(hidden)
    try:
        with warnings.catch_warnings(action="ignore"):
            import cma
    finally:
        for name in hidden:
            del sys.modules[name]
    return cma
