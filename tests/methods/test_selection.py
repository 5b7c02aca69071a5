"""What auto spends steps on, and what it then starts from, on a task whose good and bad policies are known."""

from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from reservoir.plain import values_of
from reservoir.toys import random_network

import headstart as hs
from headstart.mappings.mapping import Copy, Link, Mapping
from headstart.methods.pruning import pruned
from headstart.reservoir.network import Network, Scaler
from headstart.reservoir.policy import ReservoirPolicy
from headstart.reservoir.wiring import wire
from headstart.rollout.random_play import warm_up
from headstart.tasks.resolve import resolve

GOOD, HARMFUL = [-3, -3], [3, 3]


class Cart(gymnasium.Env):
    """A cart that should stop at 0. With a `goal`, each step costs 1 until it is that far to the right."""

    observation_space, action_space = spaces.Box(-np.inf, np.inf, (2,), float), spaces.Box(-1, 1, (1,))

    def __init__(self, length=40, goal=None):
        self.length, self.goal = length, goal

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.clock = self.np_random.uniform(-1, 1, 2), 0
        return self.state, {}

    def step(self, action):
        x, v = self.state
        self.state, self.clock = np.array([x + 0.1 * v, 0.9 * v + 0.2 * action[0]]), self.clock + 1
        reward = -1 if self.goal else -abs(self.state[0] + self.state[1])
        return self.state, reward, bool(self.goal and x > self.goal), self.clock == self.length, {}


def source(weights, env=Cart, bias=0):
    task = resolve(env)
    network = Network(np.array([[bias, *weights]]), Scaler(np.zeros(len(weights)), np.ones(len(weights))))
    return ReservoirPolicy(task.interface, network, warm_up(task, 7, 1000), ({"task": task.name, "masked": False},))


def transferred(sources, env=Cart, steps=4000, **options):
    return hs.transfer(sources, env, learner="cma", steps=steps, test_episodes=3, workers=1, **options)


def test_a_useful_source_is_kept_and_a_harmful_one_is_dropped():
    good, harmful = transferred(source(GOOD)), transferred(source(HARMFUL))
    assert (good.details["source"], harmful.details["source"]) == (0, None)
    assert "auto chose 'in order'." in good.notes
    assert any("better than random" in note for note in harmful.notes)


def test_an_unrelated_source_costs_no_step():
    scratch = hs.train(Cart, learner="cma", steps=4000, test_episodes=3, workers=1)
    run = transferred(source([1, 1, 1], "Pendulum-v1"))
    assert run.details["source"] is None
    np.testing.assert_array_equal(run.policy.network.weights, scratch.policy.network.weights)


def test_a_source_that_arrives_after_the_warm_ups_horizon_still_beats_random_play():
    def far():
        return Cart(length=1000, goal=60)

    assert transferred(source([0, 0], far, bias=1), far).details["source"] == 0
    assert transferred(source([0, 0], far, bias=-1), far, steps=6000).details["source"] is None


def test_the_one_useful_source_of_several_is_ranked_first_and_chosen():
    sources = [source(HARMFUL), source([1, 1, 1], "Pendulum-v1"), source([0, 0], bias=1), source(GOOD)]
    plan = hs.plan(sources, Cart, learner="cma")
    assert plan["candidates"][0]["source"] == 3 and 1 not in [each["source"] for each in plan["candidates"]]
    assert "1            no mapping found  no     Pendulum-v1" in plan["text"]
    assert transferred(sources).details["source"] == 3


def test_play_overrules_the_ranking(monkeypatch):
    monkeypatch.setattr("headstart.methods.sources.WEIGHTS", (0, 0, -1e-3))
    assert transferred([source([-0.1, 0]), source(HARMFUL), source(GOOD)]).details["source"] == 2


def test_pruning_keeps_the_values_where_units_repeat_each_other():
    task = resolve(Cart)
    play, network = warm_up(task, 0, 400), random_network(task.interface, 3)
    copy = Mapping.identity(task.interface, task.interface).copies[0]
    doubled = wire(network, task.interface, task.interface, Mapping((copy, copy)), network.scaler)
    small = pruned(doubled, 3, task.interface, play)
    assert (doubled.units, small.units) == (6, 3)
    np.testing.assert_allclose(values_of(small, play.inputs[:40]), values_of(doubled, play.inputs[:40]), atol=0.05)


@pytest.mark.parametrize("method", ["auto", "mapping"])
def test_units_gives_every_method_the_same_size(method):
    policy = source(GOOD)
    policy = replace(policy, network=policy.network.padded(4))
    copy = Copy((Link("obs[0]", "obs[0]"), Link("obs[1]", "obs[1]")), (Link("action", "action"),))
    run = transferred(policy, steps=2000, units=4, method=method, mapping=Mapping((copy, copy)))
    assert run.policy.network.units == 4
