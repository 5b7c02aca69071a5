from dataclasses import replace

import numpy as np
import pytest

import headstart as hs
from headstart.methods.race import Contest
from headstart.reservoir.network import Network, Scaler
from headstart.rollout.batch import RolloutResult


@pytest.fixture(scope="module")
def balancer():
    return hs.train("CartPole-v1", steps=300_000, seed=3).policy


def contest(means, noise, steps):
    """Network i returns means[i] plus noise, in episodes of 10 steps."""
    random = np.random.default_rng(0)
    entrants = Contest([Network([[mean, 0]], Scaler([0], [1])) for mean in means], random, steps, least=1)
    while not entrants.over:
        batch = entrants.ask()
        returns = batch.weights[:, :, 0] + noise * random.normal(size=batch.keys.shape)
        entrants.tell(RolloutResult(10 * returns.size, returns, np.full(returns.shape, 10), batch.weights, np.zeros(0)))
    return entrants


def test_a_clear_winner_ends_a_contest_after_four_episodes():
    entrants = contest([1, 5, 3], noise=0, steps=1000)
    assert (entrants.ranking, entrants.spent) == ([1], 120)


def test_a_close_contest_keeps_to_its_steps_and_ties_go_to_the_earlier():
    entrants = contest([2, 2], noise=0, steps=200)
    assert (entrants.ranking, entrants.spent) == ([0, 1], 200)


def test_auto_finds_the_axes_of_the_3d_car_without_being_told():
    source = hs.train("MountainCar2D", steps=3_000_000).policy
    copies = hs.plan(source, "MountainCar3D")["mapping"]["copies"]
    assert sorted(sorted(link["target"] for link in copy["inputs"]) for copy in copies) == [["vx", "x"], ["vy", "y"]]
    auto, scratch = (
        hs.transfer(source, "MountainCar3D", method=method, steps=150_000) for method in ("auto", "scratch")
    )
    assert auto.score > -200
    assert auto.curve.score.mean() > scratch.curve.score.mean() + 500
    assert "auto chose 'composed" in " ".join(auto.notes)
    assert auto.steps <= 150_000


def test_a_good_source_is_the_policy_from_step_0_and_is_not_lost(balancer):
    run = hs.transfer(balancer, "CartPole-v1", steps=50_000)
    assert run.curve.score.min() >= 475


def test_a_misleading_source_loses_to_scratch_and_costs_little(balancer):
    network = replace(balancer.network, weights=balancer.network.weights.copy())
    network.w_out[:] *= -1
    auto, scratch = (
        hs.transfer(replace(balancer, network=network), "CartPole-v1", method=method, steps=60_000)
        for method in ("auto", "scratch")
    )
    assert "auto chose 'scratch'" in " ".join(auto.notes)
    # Scratch runs as it would alone, only later, so auto's policies are among scratch's.
    assert np.interp(50_000, auto.curve.steps, auto.curve.score) in scratch.curve.score


def test_a_budget_that_ends_in_the_race_says_so(balancer):
    run = hs.transfer(balancer, "CartPole-v1", steps=400)
    assert run.steps <= 400
    assert "ran out during auto's race" in " ".join(run.notes)
