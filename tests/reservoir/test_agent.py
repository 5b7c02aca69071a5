"""The kernel's agent against the paper's equations, in both evaluators."""

import numba
import numpy as np
import pytest
from gymnasium import spaces
from reservoir.plain import PlainAgent, replay, values_of
from reservoir.toys import Drift, Still, hearing, keys, play, policy_of, random_network, recorded

from headstart.reservoir.actions import action_levels
from headstart.reservoir.agent import Agent
from headstart.reservoir.kernel import trig
from headstart.reservoir.network import Network, Scaler
from headstart.rollout.batch import RolloutBatch, Sarsa
from headstart.tasks.resolve import resolve
from headstart.tasks.spaces import interface_of

UNSCALED = Scaler([0], [1])
DISCRETE = {
    "python": resolve(Drift),
    "masked": resolve(lambda: Drift(spaces.Discrete(6), masked=True)),
    "several choices": resolve(lambda: Drift(spaces.MultiDiscrete([2, 3, 4]))),
    "compiled": resolve("MountainCar3D"),
    "compiled and masked": resolve("JobScheduling4"),
}


def played(task, network, episodes, sarsa, horizon=200):
    return recorded(task, RolloutBatch.of([network], keys(episodes), sarsa=sarsa, horizon=horizon))


@pytest.mark.parametrize("units", [0, 1, 3, 9, 64, 65, 150])
def test_the_forward_pass(units):
    interface = DISCRETE["masked"].interface
    policy = policy_of(interface, random_network(interface, units))
    observations = np.random.default_rng(0).normal(size=(50, 2))
    for observation, values in zip(observations, values_of(policy.network, observations), strict=True):
        assert policy.act(observation) == values.argmax()
        np.testing.assert_allclose(policy.values, values, atol=1e-4)


def test_blocks_of_zeros_are_skipped_without_loss():
    interface = DISCRETE["python"].interface
    network = random_network(interface, 200)
    network.w[:64] = network.w[64:128, 5:] = network.w[:, 190:] = network.w_in[64:, 1] = 0
    policy, observations = policy_of(interface, network), np.random.default_rng(0).normal(size=(9, 2))
    for observation, values in zip(observations, values_of(network, observations), strict=True):
        policy.act(observation)
        np.testing.assert_allclose(policy.values, values, atol=1e-4)


def test_units_hear_the_last_of_a_mixed_action():
    interface = interface_of(spaces.Box(-1, 1, (1,)), spaces.Tuple([spaces.Box(0, 4, (1,)), spaces.Discrete(2)]))
    weights = np.zeros((7, 6))
    weights[1, 1], weights[2, 1], weights[6, 2:5] = 1, 0.5, (0.1, 0.2, 1)
    agent, level = Agent(interface, hearing(Network(weights, UNSCALED))), np.tanh(0.5)
    agent.step(np.ones(1), np.ones(3, np.float32), 0.0)
    np.testing.assert_allclose([*agent.action, *agent.units], [1, 2 + 2 * level, 0, 1, level, 0], atol=1e-5)
    agent.step(-np.ones(1), np.ones(3, np.float32), 0.0)
    np.testing.assert_allclose(agent.units, [1, 0, -level, np.tanh(0.2 + level)], atol=1e-5)


@pytest.mark.parametrize("name", ["MountainCar3D", "Pendulum-v1"])
def test_the_kernel_the_agent_and_numpy_agree_on_a_network_that_hears_its_actions(name):
    task = resolve(name)
    network = hearing(random_network(task.interface, 12, scaler=Scaler.declared(task)))
    _, steps = played(task, network, 3, Sarsa(), horizon=40)
    features = network.features(steps.inputs, steps.clock, action_levels(task.interface, steps.actions))
    agent = Agent(task.interface, network)
    for t, values in enumerate(features @ network.w_out.T):
        if not steps.clock[t]:
            agent.reset()
        agent.step(steps.inputs[t].copy(), steps.allowed[t].copy(), 0.0)
        np.testing.assert_allclose(agent.action, steps.actions[t], atol=1e-4)
        np.testing.assert_allclose(agent.values, values, atol=1e-3)


@pytest.mark.parametrize("sarsa", [Sarsa(), Sarsa(1e-4, 0.9, 0.1)])
def test_a_network_plays_alike_alone_and_among_others_in_any_number_of_lanes(sarsa, monkeypatch):
    task = DISCRETE["compiled"]
    networks = [random_network(task.interface, units, units, Scaler.declared(task)) for units in (7, 0, 21, 9)]
    networks[2] = hearing(networks[2])
    networks[3].w[:, 4:] = 0

    def returns(networks):
        return play(task, RolloutBatch.of(networks, keys(25), sarsa=sarsa, horizon=300)).returns

    alone = np.vstack([returns([network]) for network in networks])
    np.testing.assert_array_equal(returns(networks), alone)
    monkeypatch.setattr("headstart.rollout.compiled._width", lambda work: 8)
    np.testing.assert_array_equal(returns(networks), alone)


def test_a_recording_holds_what_each_step_led_to():
    task = DISCRETE["compiled"]
    _, steps = played(task, Network.blank(5, Scaler.declared(task)), 40, Sarsa(epsilon=1), horizon=2500)
    env = task.make().unwrapped
    env.reset(seed=0)
    assert steps.terminated.any() and (steps.terminated | steps.truncated).sum() == 40
    for t in [*range(50), *np.flatnonzero(steps.terminated | steps.truncated)]:
        env.state = steps.inputs[t].tolist()
        np.testing.assert_allclose(steps.next_inputs[t], env.step(steps.actions[t, 0])[0], atol=1e-5)


@pytest.mark.parametrize("name", DISCRETE)
@pytest.mark.parametrize(("units", "epsilon"), [(0, 0.5), (5, 0.0), (6, 0.3)])
def test_sarsa(name, units, epsilon):
    task = DISCRETE[name]
    sarsa = Sarsa(1e-4 if task.compiled else 1e-2, 0.9, epsilon)
    network = random_network(task.interface, units, scaler=Scaler.declared(task))
    result, transitions = played(task, network, 30, sarsa)
    terminated = transitions.terminated
    values, w_out = replay(network, task.interface.groups, sarsa, transitions, terminated)

    assert terminated.any() or not epsilon or name == "compiled"
    assert np.abs(w_out - network.w_out).max() > 0.05
    np.testing.assert_allclose(result.weights[0, : network.outputs], w_out, rtol=1e-3, atol=1e-3)
    np.testing.assert_array_equal(result.weights[0, network.outputs :], network.weights[network.outputs :])
    totals = np.add.reduceat(transitions.rewards.astype(float), np.flatnonzero(transitions.clock == 0))
    np.testing.assert_allclose(result.returns[0], totals, rtol=1e-5)
    assert result.steps == result.lengths.sum() == len(values)
    if name == "compiled and masked":
        values[transitions.inputs == 0] = -np.inf
    if not epsilon and name != "masked":
        for part, group in enumerate(np.split(values, np.cumsum(task.interface.groups)[:-1], axis=1)):
            chosen = group[np.arange(len(group)), transitions.actions[:, part].astype(int)]
            np.testing.assert_allclose(chosen, group.max(1), rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize(("terminal", "length", "value"), [(True, 1, 1), (False, 5, 10)])
def test_only_termination_stops_bootstrapping(terminal, length, value):
    task = resolve(lambda: Still(length=length, terminal=terminal))
    result = play(task, RolloutBatch.of([Network.blank(1, UNSCALED)], keys(200), sarsa=Sarsa(0.2, 0.9)))
    assert result.weights[0, 0, 0] == pytest.approx(value, abs=1e-3)


@pytest.mark.parametrize("epsilon", [0.01, 0.3, 1])
def test_exploration_is_uniform_and_as_frequent_as_epsilon(epsilon):
    network = Network([[0, 0], [0, 0], [1, 0], [0, 0]], UNSCALED)
    _, transitions = played(resolve(lambda: Still(4, 200)), network, 100, Sarsa(epsilon=epsilon))
    expected = 20_000 * (epsilon / 4 + (1 - epsilon) * np.eye(4)[2])
    counts = np.bincount(transitions.actions[:, 0].astype(int))
    assert (np.abs(counts - expected) < 4 * np.sqrt(expected)).all()


def test_the_parts_of_an_action_explore_independently():
    task = DISCRETE["several choices"]
    _, transitions = played(task, random_network(task.interface, 0), 500, Sarsa(epsilon=1))
    _, counts = np.unique(transitions.actions, axis=0, return_counts=True)
    assert len(counts) == 24 and np.abs(counts - counts.mean()).max() < 4 * np.sqrt(counts.mean())


def test_exploration_is_uniform_among_the_allowed_actions():
    task = DISCRETE["masked"]
    _, transitions = played(task, random_network(task.interface, 0), 500, Sarsa(epsilon=1))
    places = np.take_along_axis(transitions.allowed.cumsum(axis=1), transitions.actions.astype(int), axis=1)
    counts = np.bincount(places[:, 0].astype(int))[1:]
    assert len(counts) == 5 and np.abs(counts - counts.mean()).max() < 4 * np.sqrt(counts.mean())


def test_ties_go_to_the_first_allowed_action():
    interface = DISCRETE["python"].interface
    policy = policy_of(interface, Network.blank(3, Scaler([0, 0], [1, 1])))
    assert [policy.act(np.zeros(2), mask) for mask in (None, [0, 1, 1], [0, 0, 1], None, [0, 0, 0])] == [0, 1, 2, 0, 0]


def test_noise_is_uniform_and_inside_the_tanh():
    task = resolve(lambda: Drift(spaces.Box(-1, 1, (2,)), length=100))
    w_out = [[0, 0, 0, 1, 0], [0, 0, 0, 0, 1]]
    network = Network.of(np.array([[1, 0, 0], [0, 0, 0]]), np.zeros((2, 2)), np.array(w_out), Scaler([0, 0], [1, 1]))
    _, transitions = played(task, network, 40, Sarsa(noise=0.5))
    noise = np.arctanh(transitions.actions) - [1, 0]
    np.testing.assert_allclose(
        np.quantile(noise, [0, 0.25, 0.5, 1], axis=0).T, [[-0.25, -0.125, 0, 0.25]] * 2, atol=0.02
    )
    assert abs(np.corrcoef(noise.T)[0, 1]) < 0.07


@pytest.mark.parametrize(
    ("task", "low", "high"),
    [(lambda: Drift(spaces.Box(np.float32([0, -4]), np.float32([1, 8]))), [0, -4], [1, 8]), ("Pendulum-v1", [-2], [2])],
)
def test_a_continuous_action_is_the_readout_stretched_to_its_range(task, low, high):
    task, low, high = resolve(task), np.array(low), np.array(high)
    network = random_network(task.interface, 4, scaler=Scaler.declared(task))
    _, transitions = played(task, network, 1, Sarsa())
    levels = values_of(network, transitions.inputs).clip(-1, 1)
    assert (np.abs(levels) < 1).any()
    np.testing.assert_allclose(transitions.actions, low + (levels + 1) / 2 * (high - low), atol=1e-4)


def test_tanh_is_within_1e_5():
    interface = resolve(Still).interface
    policy = policy_of(interface, Network.of(np.array([[0, 1]]), np.zeros((1, 1)), np.array([[0, 0, 1]]), UNSCALED))
    for x in np.concatenate([np.linspace(-12, 12, 4001), [-1e30, 1e-20, 1e30]]).astype(np.float32):
        policy.act(np.array([x]))
        assert abs(policy.values[0] - PlainAgent(policy.network).values(x)[0]) < 1e-5 and abs(policy.values[0]) <= 1


def test_sin_and_cos_are_within_1e_5():
    waves = numba.njit(lambda angles: [(trig.sin(angle), trig.cos(angle)) for angle in angles])
    angles = np.concatenate([np.linspace(-7, 7, 20_001), np.linspace(-1000, 1000, 20_001)]).astype(np.float32)
    exact = np.column_stack([np.sin(angles.astype(float)), np.cos(angles.astype(float))])
    np.testing.assert_allclose(waves(angles), exact, rtol=0, atol=1e-5)


def test_the_priority_list_scores_as_in_an_independent_simulation():
    task = DISCRETE["compiled and masked"]
    priorities = ["4a", "4b", "3a", "1d", "2c", "1c", "2b", "1b", "2d", "2a", "1a", "3d", "4d", "3b", "3c", "4c"]
    network = Network.blank(16, Scaler.declared(task))
    network.w_out[:, 0] = [-priorities.index(kind + band) for kind in "1234" for band in "abcd"]
    assert play(task, RolloutBatch.of([network], keys(5000))).returns.mean() == pytest.approx(-5184, abs=40)


def test_a_random_scheduler_scores_alike_in_the_kernel_and_in_python():
    task = DISCRETE["compiled and masked"]
    network = Network.blank(16, Scaler.declared(task))
    random_bucket = play(task, RolloutBatch.of([network], keys(2000), sarsa=Sarsa(epsilon=1))).returns
    env, random, returns = task.make(), np.random.default_rng(0), np.zeros(60)
    for episode in range(len(returns)):
        _, info = env.reset(seed=episode)
        for _ in range(200):
            allowed = np.flatnonzero(info["action_mask"])
            _, reward, _, _, info = env.step(allowed[random.integers(len(allowed))])
            returns[episode] += reward
    assert random_bucket.mean() == pytest.approx(returns.mean(), abs=4 * random_bucket.std() / np.sqrt(len(returns)))
