from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import headstart as hs
from headstart.learners.cma.incumbent import Incumbent
from headstart.learners.cma.memory_units import with_memory_units
from headstart.learners.cma.space import LINEAR, NARROW, WIDE, Space, grown
from headstart.learners.cma.stage import Stage
from headstart.reservoir.network import ACTION, CHANGE, FREE, HOLD, MEMORY, Network, Scaler
from headstart.reservoir.policy import ReservoirPolicy
from headstart.rollout.batch import RolloutResult
from headstart.tasks.transitions import Transitions, contrasts


def blank(inputs, outputs):
    return Network.blank(outputs, Scaler(np.zeros(inputs), np.ones(inputs)))


def random_play(step, inputs, actions, episodes=20, length=50):
    """`step(state, action, random)` changes the state and returns the reward. The inputs are the state's start."""
    random, rows = np.random.default_rng(0), []
    for _ in range(episodes):
        state = random.uniform(-1, 1, 8)
        for clock in range(length):
            seen, action = state[:inputs].copy(), random.integers(actions)
            rows.append((seen, [action], step(state, action, random), clock))
    return Transitions(*map(np.array, zip(*rows, strict=True)))


def slide(state, action, random):
    state[1] += 0.1 * (action - 1) - 0.02 * state[0]
    state[0] += 0.1 * state[1]
    return -(state[0] ** 2)


def result_of(batch, returns):
    return RolloutResult(returns.size, returns, np.ones(returns.shape, int), batch.weights)


def values(network, transitions):
    return network.features(transitions.inputs, transitions.clock) @ network.w_out.T


class Bandit(gym.Env):
    observation_space, action_space = spaces.Box(-1, 1, (4,)), spaces.Discrete(3)

    def __init__(self, pay):
        self.pay = pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.np_random.uniform(-1, 1, 4).astype(np.float32)
        return self.seen, {}

    def step(self, action):
        return self.seen, self.pay(self.seen, action), True, False, {}


def test_contrasts_are_orthonormal_and_ignore_a_common_shift():
    basis = contrasts((3, 2))
    np.testing.assert_allclose(basis.T @ basis, np.eye(3), atol=1e-12)
    np.testing.assert_allclose(np.array([[1, 1, 1, 0, 0], [0, 0, 0, 1, 1]]) @ basis, 0, atol=1e-12)


def test_a_position_gets_a_change_unit_only_if_its_speed_is_hidden():
    assert with_memory_units(blank(1, 3), random_play(slide, 1, 3), (3,), 32).roles.tolist() == [HOLD, CHANGE]
    assert with_memory_units(blank(2, 3), random_play(slide, 2, 3), (3,), 32).units == 0
    assert with_memory_units(blank(1, 3), random_play(slide, 1, 3), (3,), room=1).units == 0


def test_a_change_unit_measures_the_change():
    transitions = random_play(slide, 1, 3)
    t, seen = transitions.after(1), blank(1, 3).with_change(0, 4).features(transitions.inputs, transitions.clock)
    np.testing.assert_allclose(seen[t, -1], np.tanh(4 * (seen[t, 1] - seen[t - 1, 1])), atol=0.02)


def test_growth_keeps_behaviour_and_a_search_leaves_fixed_units_alone():
    transitions, random = random_play(slide, 2, 3), np.random.default_rng(1)
    network = blank(2, 3).with_change(0, 3)
    network.w_out[:] = random.normal(size=network.w_out.shape)
    larger = grown(network, 6, random)
    np.testing.assert_allclose(values(larger, transitions), values(network, transitions), atol=1e-6)

    # Three rows read the bias, 2 inputs, the change and perhaps 4 free units; these hear the first 4, or all 8.
    for reach, size in (LINEAR, 3 * 4), (WIDE, 3 * 8 + 4 * 4), (NARROW, 3 * 8 + 4 * 8):
        space = Space(larger, reach)
        moved = space.network(random.normal(size=space.size)).weights != larger.weights
        assert space.size == moved.sum() == size
        assert not moved[3:][larger.roles != FREE].any()


def test_a_stage_plays_an_actor_critics_network_as_it_is():
    random, roles = np.random.default_rng(0), [ACTION] * 2 + [MEMORY] * 8 + [FREE] * 64
    origin = replace(blank(3, 2), weights=random.normal(size=(76, 78)), roles=roles, squashed=True)
    stage = Stage(Space(origin, NARROW), None, random, careful=True)
    batch = stage.ask(0)
    assert batch.network(1).squashed and batch.network(1).hears_actions and stage.proposal().squashed
    assert (batch.weights[0] == origin.weights).all() and (batch.weights[:, 2:12] == origin.weights[2:12]).all()


def test_a_careful_stage_shrinks_its_steps_until_they_do_no_harm():
    origin = blank(20, 2)
    stage = Stage(Space(origin, NARROW), None, np.random.default_rng(0), careful=True)
    for _ in range(12):
        batch = stage.ask(0)
        stage.tell(result_of(batch, -np.floor(100 * np.abs(batch.weights).max(axis=(1, 2)))[:, None]))
    assert stage.best == 0 and np.abs(stage.proposal().weights).max() < 0.01


@pytest.mark.parametrize(("inputs", "shrinking", "generations"), [(99, 0.5, 40), (99, 1, 280), (9, 0.5, 100)])
def test_a_linear_stage_that_settles_ends_if_another_start_fits(inputs, shrinking, generations):
    stage, played = Stage(Space(blank(inputs, 2), LINEAR), 4, np.random.default_rng(0), careful=False), 0
    while not stage.over:
        stage.tell(result_of(stage.ask(0), np.arange(4.0)[:, None] * shrinking**played))
        played += 1
    assert played == generations


def test_further_starts_escape_poor_priorities_in_scheduling():
    runs = [hs.train("JobScheduling4", steps=3_000_000, seed=seed, test_episodes=1) for seed in (1, 2, 3)]
    assert np.median([hs.evaluate(run, "JobScheduling4", episodes=500).mean() for run in runs]) > -5300


def test_generations_grow_with_the_episodes_played_and_share_them():
    stage = Stage(Space(blank(2, 3), WIDE), 10, np.random.default_rng(0), careful=False)
    early, late = stage.ask(100).keys, stage.ask(200 * 1024).keys
    assert (early.shape, late.shape) == ((10, 1), (57, 16))
    assert (late == late[0]).all() and len(set(late[0])) == 16


@pytest.mark.parametrize(("again", "replaced"), [([3, -2] * 5, False), ([3, 2] * 5, True)])
def test_a_transferred_network_gives_way_only_to_a_clear_gain(again, replaced):
    given, random = blank(2, 3), np.random.default_rng(0)
    incumbent = Incumbent(given, True, random)
    incumbent.hear_from(Stage(Space(given, WIDE), None, random, careful=False))
    for gains in [1, 1], again:
        batch = incumbent.review(100, 10)
        assert batch.keys.shape == (2, len(gains)) and incumbent.network is given
        incumbent.tell(result_of(batch, np.array([np.zeros(len(gains)), gains])), 100)
    assert (incumbent.network is not given) == replaced


@pytest.mark.parametrize(("task", "steps", "level"), [("CartPole-v1", 60_000, 475), ("MountainCar3D", 3_000_000, -110)])
def test_it_learns_within_its_budget(task, steps, level):
    runs = [hs.train(task, steps=steps, seed=seed) for seed in range(3)]
    assert np.median([run.score for run in runs]) >= level
    assert all(steps - 16 <= run.steps <= steps for run in runs)


def test_it_learns_continuous_actions():
    assert np.median([hs.train("Pendulum-v1", steps=3_000_000, seed=seed).score for seed in range(3)]) > -300


@pytest.mark.parametrize("units", [0, 3, 12])
def test_units_fixes_the_size(units):
    run = hs.train("CartPole-v1", steps=300_000, units=units)
    poor = hs.train("CartPole-v1", steps=10, units=units).policy
    larger = hs.transfer(poor, "CartPole-v1", method="mapping", steps=20_000, units=units + 2)
    assert (run.policy.network.units, larger.policy.network.units) == (units, units + 2)


def test_a_fresh_start_overtakes_a_harmful_network_and_a_good_one_is_kept():
    good = hs.train("CartPole-v1", steps=300_000).policy
    harmful = ReservoirPolicy(
        good.interface, replace(good.network, weights=-good.network.weights), good.transitions, ()
    )
    kept, dropped = (hs.transfer(policy, "CartPole-v1", method="mapping", steps=60_000) for policy in (good, harmful))
    assert kept.curve.score.min() == 500 and any("nothing better" in note for note in kept.notes)
    assert dropped.score > 475 and any("overtook" in note for note in dropped.notes)


def test_it_learns_a_choice_and_a_number_together():
    def mixed():
        env = Bandit(lambda seen, action: float(seen[action["gear"]] - abs(action["throttle"][0] - seen[3])))
        env.action_space = spaces.Dict(gear=spaces.Discrete(3), throttle=spaces.Box(-1, 1, (1,)))
        return env

    assert hs.train(mixed, learner="cma", steps=6000).score > 0.1  # the best is 0.5, and random play gets -0.67


class LateSensor(gym.Env):
    """The second input is 0 for longer than a warm-up's episodes last. Then its sign says which action pays."""

    observation_space, action_space = spaces.Box(-np.inf, np.inf, (2,), np.float64), spaces.Discrete(2)

    def __init__(self, size):
        self.size = size

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.clock, self.noise = 0, self.np_random.uniform(-1, 1, (261, 2))
        self.noise[:210, 1] = 0
        return self.noise[0], {}

    def step(self, action):
        reward, self.clock = np.sign(self.noise[self.clock, 1]) * (2 * action - 1), self.clock + 1
        return self.noise[self.clock] * [1, self.size], reward, self.clock == 260, False, {}


@pytest.mark.parametrize("size", [1e-4, 1e4])
def test_an_input_that_is_constant_in_the_warm_up_is_used_later(size):
    run = hs.train(lambda: LateSensor(size), learner="cma", steps=40_000, test_episodes=2)
    assert run.score > 35 and run.steps <= 40_000  # of 50


def test_a_run_without_signal_goes_on_and_says_so():
    run = hs.train(lambda: Bandit(lambda seen, action: -1.0), learner="cma", steps=3000)
    assert run.steps > 2980
    assert any("no signal" in note for note in run.notes)


def test_the_size_of_rewards_changes_nothing():
    small, large = (
        hs.train(
            lambda scale=scale: Bandit(lambda seen, action: scale * float(seen[action])), learner="cma", steps=4000
        )
        for scale in (1, 512)
    )
    np.testing.assert_allclose(small.policy.network.weights, large.policy.network.weights, rtol=1e-4, atol=1e-5)
    assert small.score > 0.25  # the best of three uniform numbers has mean 0.5


def test_thousands_of_actions_train_and_too_large_a_readout_is_refused():
    def wide(inputs):
        env = Bandit(lambda seen, action: float(action % 7))
        env.action_space = spaces.Discrete(4096)
        space = spaces.Box(-1, 1, (inputs,))
        return gym.wrappers.TransformObservation(env, lambda seen: np.resize(seen, inputs), space)

    assert hs.train(lambda: wide(4), learner="cma", steps=300).policy.act(np.zeros(4)) in range(4096)
    with pytest.raises(hs.HeadstartError, match="inputs times actions"):
        hs.train(lambda: wide(65))
