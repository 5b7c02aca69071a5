"""Whole runs of NEAR, and its generations driven by made-up returns."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces
from reservoir.toys import Drift, Still, hearing, random_network

import headstart as hs
from headstart.learners.base import WarmStart
from headstart.learners.near.evolution import Evolution
from headstart.reservoir.network import Network, Scaler
from headstart.rollout.batch import RolloutResult
from headstart.tasks.resolve import resolve
from headstart.tasks.transitions import Transitions

TASK, SCALER = resolve(Drift), Scaler([0, 0], [1, 1])
SMALL = {"population": 12, "episodes": 2, "champion_episodes": 3}

UNIT_REWARDS = Transitions(np.zeros((1, 0)), np.zeros((1, 1)), np.ones(1), np.zeros(1))


def search(units=None, start=None, **settings):
    start = start or WarmStart("scratch", Network.blank(3, SCALER))
    setting = SimpleNamespace(task=TASK, transitions=UNIT_REWARDS, seed=0, units=units, budgeted=False)
    return Evolution(hs.Near(**SMALL | settings), setting, start)


def answer(evolution, returns, learn=lambda weights: weights):
    batch = evolution.ask()
    returns = np.broadcast_to(np.reshape(returns, (-1, 1)), batch.keys.shape).astype(float)
    evolution.tell(RolloutResult(returns.size, returns, np.ones(returns.shape, int), learn(batch.weights.copy())))
    return batch


def unpadded(batch, i):
    return batch.weights[i, : 3 + batch.units[i], : 3 + batch.units[i]]


def holds(batch, weights):
    return any(np.array_equal(unpadded(batch, i), weights) for i in range(len(batch.units)))


@pytest.mark.parametrize(("population", "threshold"), [(1, 1), (2, 1), (2, 0), (7, 0), (30, 0.2), (30, 1)])
@pytest.mark.parametrize("spread", [0, 50])
def test_exactly_the_population_plays_even_when_all_stagnate(population, threshold, spread):
    evolution = search(population=population, threshold=threshold, patience=1, generations=12, add_unit=0.5)
    random = np.random.default_rng(0)
    for _ in range(12):
        batch = answer(evolution, -100 - spread * random.random(population))
        assert batch.keys.shape == (population, 2) and np.isfinite(batch.weights).all()
        assert len(np.unique(batch.keys)) == batch.keys.size
        assert answer(evolution, 0).keys.shape == (1, 3)
    assert evolution.ask() is None


def test_the_papers_settings_reach_the_batches():
    evolution = search(**vars(hs.Near()))
    generation, test = answer(evolution, 0), answer(evolution, 0)
    assert (generation.keys.shape, generation.sarsa) == ((100, 100), (1e-5, 1, 0.01, 0))
    assert (generation.units == 1).all() and evolution.finished == 1 / 50
    assert (test.keys.shape, test.sarsa) == ((1, 1000), (0, 1, 0, 0))


def shifted(weights):
    weights[:, :3, 0] += 40
    return weights


@pytest.mark.parametrize("lamarckian", [True, False])
def test_the_fittest_is_tested_and_survives_with_what_it_learned_only_if_lamarckian(lamarckian):
    evolution = search(lamarckian=lamarckian)
    first = answer(evolution, np.arange(12) == 5, shifted)
    learned = shifted(first.weights.copy())[5]
    np.testing.assert_array_equal(answer(evolution, 0).weights[0], learned)
    second = evolution.ask()
    assert holds(second, learned if lamarckian else first.weights[5])
    assert lamarckian or np.abs(second.weights[:, :3]).max() <= 1


def test_only_the_top_three_tenths_breed():
    def marked(weights):
        weights[:, 0, 0] = np.where(np.arange(100) < 30, 1e4, -1e4)
        return weights

    evolution = search(population=100, threshold=100)
    answer(evolution, -np.arange(100), marked)
    answer(evolution, 0)
    marks = evolution.ask().weights[:, 0, 0]
    assert marks.min() > -5000  # a replaced weight is at most the readout's root mean square
    assert 0.5 < np.mean(marks > 9000) < 0.8  # a third is not mutated, and half of the rest keeps the weight


def test_the_policy_is_the_champion_with_the_best_test():
    evolution, champions = search(), []
    for score in 1, 7, 3:
        answer(evolution, np.arange(12) == score)
        champions.append(answer(evolution, score).weights[0])
    np.testing.assert_array_equal(evolution.best.weights, champions[1])
    assert evolution.report()[1]["generations"] == [1, 7, 3]


@pytest.mark.parametrize("weight", [np.nan, np.inf, 1e20])
def test_a_diverging_readout_ranks_last(weight):
    def diverged(weights):
        weights[0, 0, 0] = weight
        return weights

    evolution = search()
    first = answer(evolution, -np.arange(12), diverged)
    np.testing.assert_array_equal(answer(evolution, 0).weights[0], first.weights[1])
    assert np.abs(evolution.ask().weights).max() < 100
    assert "diverged in 1 of" in evolution.report()[0][0]


def test_a_run_that_diverges_everywhere_still_saves_finite_weights(tmp_path):
    learner = hs.Near(**SMALL | {"episodes": 30}, generations=3, rate=1)
    hs.train(Drift, env={"pay": 1e6}, learner=learner, workers=1, output=tmp_path / "policy.npz")
    assert np.isfinite(hs.load(tmp_path / "policy.npz").network.weights).all()


@pytest.mark.parametrize("units", [0, 5])
def test_a_fixed_size_never_grows(units):
    evolution = search(units=units, add_unit=1, generations=5)
    while evolution.finished < 1:
        assert (answer(evolution, 0).units == units).all()


@pytest.mark.parametrize("whole", [True, False])
def test_founders_copy_a_whole_start_or_only_its_reservoir(whole):
    network = random_network(TASK.interface, 4, scaler=SCALER)
    batch = search(start=WarmStart("any", network, whole)).ask()
    for weights in batch.weights:
        np.testing.assert_allclose(replace(network, weights=weights).w, network.w, rtol=1e-5)
        assert np.allclose(weights, network.weights, rtol=1e-5) == whole
    assert len(np.unique(batch.weights[:, 0, 0])) == (1 if whole else 12)


def test_descendants_hear_their_actions_if_the_start_does():
    evolution = search(start=WarmStart("any", hearing(random_network(TASK.interface, 5, scaler=SCALER)), True))
    for _ in range(4):
        batch = answer(evolution, 0)
        assert batch.hears_actions.all() and batch.squashed.all() and not batch.weights[:, 3:6].any()


@pytest.mark.parametrize("learner", [hs.Near(**SMALL, generations=3), "cma"])
def test_a_run_without_signal_says_so(learner):
    run = hs.train(Still, env={"actions": 2}, learner=learner, steps=3000, workers=1)
    assert any("signal" in note for note in run.notes)


def test_near_learns_and_its_champion_holds_on_fresh_episodes():
    run = hs.train("MountainCar3D", learner=hs.Near(population=50, episodes=20, generations=25), workers=1)
    fresh = hs.evaluate(run.policy, "MountainCar3D", episodes=2000, seed=1)
    assert fresh.mean() > -300 > run.curve.score[0]
    for reported in run.score, max(run.details["generations"]):
        assert reported == pytest.approx(fresh.mean(), abs=5 * fresh.std() / np.sqrt(1000))


def test_near_takes_continuous_actions():
    run = hs.train(lambda: Drift(spaces.Box(-2, 2, (1,))), learner=hs.Near(**SMALL, generations=3), workers=1)
    assert len(run.details["generations"]) == 3


@pytest.mark.parametrize("setting", [{"population": 0}, {"epsilon": 2}, {"generations": 1.5}, {"power": "big"}])
def test_a_bad_setting_is_refused_by_name(setting):
    with pytest.raises(hs.HeadstartError, match=next(iter(setting))):
        hs.Near(**setting)


def test_large_rewards_do_not_let_sarsa_overwrite_the_evolved_readouts():
    near = hs.Near(population=48, generations=8, episodes=20, champion_episodes=100, power=0.25)
    assert hs.train("JobScheduling4", learner=near).score > -7000  # a random scheduler scores -11,140
