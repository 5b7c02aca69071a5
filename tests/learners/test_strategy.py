import numpy as np
import pytest

from headstart.learners.cma.strategy import FULL_COVARIANCE, LAZINESS, Strategy


@pytest.mark.parametrize(("size", "population"), [(1, 4), (8, 10), (35, 14), (30, 112), (FULL_COVARIANCE + 1, 17)])
@pytest.mark.parametrize("optimum", [3, 1e4])  # on a long slope, the covariance's path is held back
def test_it_takes_the_same_steps_as_the_librarys_ask_and_tell(size, population, optimum):
    ours, random = Strategy(size, population, np.random.default_rng(0)), np.random.default_rng(0)
    import cma

    options = {
        "popsize": population,
        "CMA_diagonal": size > FULL_COVARIANCE,
        "CMA_mirrors": 0,
        "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
        "randn": lambda *shape: random.standard_normal(shape),
        "seed": np.nan,
        "verbose": -9,
    }
    theirs = cma.CMAEvolutionStrategy(np.zeros(size), 1, options)
    if size <= FULL_COVARIANCE:
        theirs.sm.lazy_update_gap *= LAZINESS
    for _ in range(25):
        points, expected = ours.ask(), theirs.ask()
        np.testing.assert_allclose(points, expected, rtol=1e-5, atol=1e-5)
        costs = (points - optimum) ** 2 @ np.arange(1, size + 1)
        ours.tell(costs)
        theirs.tell(expected, costs.tolist())


def test_ranks_that_are_pure_noise_leave_the_points_finite():
    random = np.random.default_rng(0)
    strategy = Strategy(3, 28, random)
    for _ in range(2000):
        points = strategy.ask()
        strategy.tell(random.random(28))
    assert np.isfinite(points).all()
