import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from scipy import stats

import headstart as hs
from headstart.learners.base import Setting
from headstart.learners.cma import stage
from headstart.learners.cma.cutoff import Cutoff
from headstart.learners.cma.linear_quadratic import with_guess
from headstart.learners.cma.memory_units import with_senses
from headstart.learners.cma.space import NARROW, WIDE, Space, grown
from headstart.reservoir.network import CHANGE, DELAY, FREE, HOLD, Network, Scaler
from headstart.rollout.batch import RolloutResult
from headstart.rollout.transitions import Transitions, contrasts
from headstart.tasks.resolve import resolve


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


def recall(state, action, random):
    reward = float(action == (state[2] > 0))
    state[:3] = random.choice([-1, 1]), state[0], state[1]
    return reward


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
    assert with_senses(blank(1, 3), random_play(slide, 1, 3), (3,), 32).roles.tolist() == [HOLD, CHANGE]
    assert with_senses(blank(2, 3), random_play(slide, 2, 3), (3,), 32).units == 0
    assert with_senses(blank(1, 3), random_play(slide, 1, 3), (3,), room=1).units == 0


def test_a_change_unit_measures_the_change():
    transitions = random_play(slide, 1, 3)
    t, seen = transitions.after(1), transitions.features(blank(1, 3).with_change(0, 4))
    np.testing.assert_allclose(seen[t, -1], np.tanh(4 * (seen[t, 1] - seen[t - 1, 1])), atol=0.02)


def test_a_reward_for_an_earlier_input_gives_a_delay_line_and_a_guess_that_reads_it():
    transitions = random_play(recall, 1, 2)
    network = with_guess(with_senses(blank(1, 2), transitions, (2,), 32), transitions, (2,))
    assert network.roles.tolist() == [HOLD, HOLD, DELAY]
    t = transitions.after(4)
    choices = (transitions.features(network) @ network.w_out.T).argmax(axis=1)
    assert (choices[t] == (transitions.inputs[t - 2, 0] > 0)).all()


def test_the_guess_pushes_against_position_and_speed():
    back, _, forward = with_guess(blank(2, 3), random_play(slide, 2, 3), (3,)).w_out
    assert ((back - forward)[1:] > 0).all()


def test_growth_keeps_behaviour_and_a_search_leaves_fixed_units_alone():
    transitions, random = random_play(slide, 2, 3), np.random.default_rng(1)
    network = blank(2, 3).with_change(0, 3)
    network.w_out[:] = random.normal(size=network.w_out.shape)
    larger = grown(network, 6, transitions, random)
    before, after = (transitions.features(net) @ net.w_out.T for net in (network, larger))
    np.testing.assert_allclose(after, before, atol=1e-6)

    setting = Setting(resolve("MountainCar2D"), transitions, 0, None, True)
    # Two contrasts read the bias, 2 inputs, the change and 4 free units; these hear the first 4, or all 8.
    for reach, size in (WIDE, 2 * 8 + 4 * 4), (NARROW, 2 * 8 + 4 * 8):
        space = Space(larger, setting, reach)
        moved = space.network(random.normal(size=space.size)).weights != larger.weights
        assert space.size == size
        assert moved[3:].any(axis=1).tolist() == (larger.roles == FREE).tolist()


def test_agreement_is_spearmans_correlation():
    first, second = np.random.default_rng(0).integers(5, size=(2, 30))
    assert stage._agreement(first, second) == pytest.approx(stats.spearmanr(first, second).statistic)
    assert stage._agreement(first, np.zeros(30)) == 0


@pytest.mark.parametrize(("noise", "fewest", "most"), [(0, 1, 1), (100, 5, 1000)])
def test_episodes_grow_only_when_noise_decides_the_ranks(noise, fewest, most):
    random, transitions = np.random.default_rng(0), random_play(slide, 2, 3)
    space = Space(blank(2, 3), Setting(resolve("MountainCar2D"), transitions, 0, None, True), WIDE)
    search = stage.Stage(space, 12, 1, Cutoff(costly=False), -np.inf, random)
    for _ in range(60):
        batch = search.ask(least_steps=0)
        assert (batch.keys == batch.keys[0]).all()
        returns = np.cbrt(batch.weights[:, :1, 0]) + noise * random.normal(size=batch.keys.shape)
        search.tell(RolloutResult(returns.size, returns, np.ones(returns.shape, int), batch.weights, np.zeros(0)))
    assert fewest <= search.episodes <= most


def test_the_floor_follows_the_best_networks_and_recovers_from_a_lucky_start():
    cutoff = Cutoff(costly=True)
    cutoff.follow(np.array([[-3.0], [-4], [-50], [-200]]))
    assert cutoff.floor == -5
    outcome = RolloutResult(0, np.array([[-2.0], [-6]]), np.array([[200], [6]]), np.zeros(0), np.zeros(0))
    assert cutoff.uncut(outcome, cutoff.floor).tolist() == [[-2], [-200]]
    cutoff.follow(np.full((4, 1), -200.0))
    assert cutoff.floor == -5 * 3 * 1.25
    cutoff.follow(np.array([[1.0], [-4], [-50], [-200]]))
    assert cutoff.floor == -np.inf


@pytest.mark.parametrize(("task", "steps", "level"), [("CartPole-v1", 60_000, 475), ("MountainCar3D", 3_000_000, -110)])
def test_it_learns_within_its_budget(task, steps, level):
    runs = [hs.train(task, steps=steps, seed=seed) for seed in range(3)]
    assert np.median([run.score for run in runs]) >= level
    assert all(steps - 16 <= run.steps <= steps for run in runs)


def test_it_learns_continuous_actions():
    assert np.median([hs.train("Pendulum-v1", steps=3_000_000, seed=seed).score for seed in range(3)]) > -300


@pytest.mark.parametrize("units", [0, 3, 12])
def test_units_fixes_the_size(units):
    assert hs.train("CartPole-v1", steps=300_000, units=units).policy.network.units == units


def test_a_run_without_signal_goes_on_and_says_so():
    run = hs.train(lambda: Bandit(lambda seen, action: -1.0), steps=3000)
    assert run.steps > 2980
    assert any("no signal" in note for note in run.notes)


def test_the_size_of_rewards_changes_nothing():
    small, large = (
        hs.train(lambda scale=scale: Bandit(lambda seen, action: scale * float(seen[action])), steps=4000)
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

    assert hs.train(lambda: wide(4), steps=300).policy.act(np.zeros(4)) in range(4096)
    with pytest.raises(hs.HeadstartError, match="inputs times actions"):
        hs.train(lambda: wide(65))
