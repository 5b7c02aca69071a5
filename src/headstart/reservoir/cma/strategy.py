"""The `cma` library, set up to be quiet, seeded and quick to import."""

import functools
import sys
import warnings
from typing import Any

import numpy as np

FULL_COVARIANCE = 100  # with more weights than this, the covariance is diagonal


def strategy(size: int, population: int, random: np.random.Generator) -> Any:
    """CMA-ES from the origin with a step size of 1. It minimises."""
    cma = _library()
    options = {
        "popsize": population,
        "CMA_diagonal": size > FULL_COVARIANCE,
        "CMA_mirrors": 0,
        "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,  # the alternative trusts two noisy scores
        "randn": lambda *shape: random.standard_normal(shape),
        "seed": np.nan,  # leaves NumPy's global generator alone
        "verbose": -9,
    }
    return cma.CMAEvolutionStrategy(np.zeros(size), 1, options)


@functools.cache
def _library() -> Any:
    """`cma` imports pyplot and scipy.stats if it can, for its plots and surrogates, which takes most of a second."""
    hidden: dict[str, Any] = dict.fromkeys({"matplotlib.pyplot", "scipy.stats"} - sys.modules.keys())
    sys.modules.update(hidden)
    try:
        with warnings.catch_warnings(action="ignore"):
            import cma
    finally:
        for name in hidden:
            del sys.modules[name]
    return cma
