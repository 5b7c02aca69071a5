import cma
import numpy as np
import pytest

from headstart.learners.cma import strategy
from headstart.learners.cma.strategy import FULL_COVARIANCE, Strategy

QUIET = {"CMA_mirrors": 0, "seed": np.nan, "verbose": -9}


@pytest.mark.parametrize(("size", "population"), [(2, 6), (8, 10), (35, 15), (30, 112)])
@pytest.mark.parametrize("optimum", [3, 1e4])  # on a long slope, the covariance's path is held back
def test_with_the_librarys_rates_it_makes_the_librarys_updates(size, population, optimum, monkeypatch):
    theirs = cma.CMAEvolutionStrategy(np.zeros(size), 1, QUIET | {"popsize": population, "CMA_diagonal_decoding": 0})
    theirs.sm.C, theirs.sm.lazy_update_gap = np.eye(size), 0  # it would start from a slightly uneven diagonal
    theirs.sm.update_now(-1)
    theirs.adapt_sigma.initialize(theirs)
    learning, sigma = theirs.sm.parameters(), theirs.adapt_sigma
    constants = theirs.sp.weights.mueff, theirs.sp.cc, learning["c1"], learning["cmu"], sigma.cs, sigma.damps
    monkeypatch.setattr(strategy, "rates", lambda *_: (np.array(theirs.sp.weights), tuple(map(float, constants))))
    ours, random = Strategy(size), np.random.default_rng(0)
    theirs.opts["randn"] = theirs.sm.randn = lambda *shape: random.standard_normal(shape)
    for _ in range(8):
        asked = theirs.ask()
        steps = (np.array(asked) - ours.mean) / ours.sigma
        points = ours.ask(np.linalg.solve(np.linalg.cholesky(theirs.sm.C), steps.T).T.copy())
        np.testing.assert_allclose(points, asked, atol=1e-5 * ours.sigma)
        costs = (points - optimum) ** 2 @ np.arange(1, size + 1)
        ours.tell(costs.argsort())
        theirs.tell(asked, costs.tolist())
        np.testing.assert_allclose(np.triu(ours.covariance), np.triu(theirs.sm.C), atol=1e-6)
        assert ours.sigma == pytest.approx(theirs.sigma, rel=0.02)  # the two whiten steps up to a rotation
        ours.sigma = theirs.sigma


@pytest.mark.parametrize("size", [1, 10, FULL_COVARIANCE + 1])
def test_it_descends_a_narrow_valley_as_fast_as_the_library(size):
    random, diagonal = np.random.default_rng(0), size > FULL_COVARIANCE
    turn = np.eye(size) if diagonal else np.linalg.qr(random.normal(size=(size, size)))[0]

    def costs(points):
        return ((np.array(points) - 2) @ turn) ** 2 @ np.logspace(0, 4, size)

    options = {"popsize": 16, "CMA_diagonal": diagonal, "randn": lambda *shape: random.standard_normal(shape)}
    ours, theirs = Strategy(size), cma.CMAEvolutionStrategy(np.zeros(size), 1, QUIET | options)
    while costs([theirs.mean]) > 1e-3:
        points = theirs.ask()
        theirs.tell(points, costs(points).tolist())
    while costs([ours.mean]) > 1e-3:
        ours.tell(costs(ours.ask(random.standard_normal((16, size)))).argsort())
        assert ours.generations < 1.3 * theirs.countiter + 5


@pytest.mark.parametrize("size", [3, FULL_COVARIANCE + 1])
def test_ranks_that_are_pure_noise_leave_the_points_finite(size):
    random, search = np.random.default_rng(0), Strategy(size)
    for _ in range(2000):
        points = search.ask(random.standard_normal((28, size)))
        search.tell(random.permutation(28))
    assert np.isfinite(points).all()
