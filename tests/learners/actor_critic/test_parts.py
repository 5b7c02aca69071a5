"""The actor-critic's buffer, memory, rules and ranking, against values worked by hand."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from scipy.signal import lfilter

from headstart.core.streams import stream
from headstart.learners.actor_critic import replay as buffers
from headstart.learners.actor_critic.agent import WEIGHTS, Agent
from headstart.learners.actor_critic.credit import redistributed
from headstart.learners.actor_critic.difference import differs
from headstart.learners.actor_critic.kernel.layers import BATCH
from headstart.learners.actor_critic.kernel.update import RETURN, REWARD
from headstart.learners.actor_critic.memory import GAIN, Memory
from headstart.learners.actor_critic.ranking import Candidate, Ranking
from headstart.learners.actor_critic.replay import Replay
from headstart.learners.actor_critic.rules import ENOUGH_SIGNALS, Traits, effort, rules_for
from headstart.reservoir.network import Network, Scaler
from headstart.rollout.random_play import warm_up
from headstart.tasks.resolve import resolve

SCALER = Scaler(np.zeros(1), np.ones(1))
BLANK = Memory.of(Network.blank(1, SCALER))


class Knob(gymnasium.Env):
    """The level is half the action. Its square costs `cost`, under noise."""

    observation_space, action_space = spaces.Box(-9, 9, (1,)), spaces.Box(-2, 2, (1,))
    cost = 0.0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        return np.zeros(1, np.float32), self.np_random.normal() - self.cost * (action[0] / 2) ** 2, False, False, {}


@pytest.fixture(scope="module")
def task():
    return resolve(lambda: gymnasium.wrappers.TimeLimit(Knob(), 1000))


def filled(task, *episodes, memory=BLANK):
    """Each episode is its inputs, actions and rewards, and whether it terminated."""
    replay, allowed = Replay(task.interface, SCALER, memory), np.ones(1, np.float32)
    for inputs, actions, rewards, terminal in episodes:
        replay.observe(np.array([float(inputs[0])]), allowed)
        for t, (action, reward) in enumerate(zip(actions, rewards, strict=True), 1):
            ended = terminal and t == len(rewards)
            replay.step(np.float32([action]), float(reward), np.array([float(inputs[t])]), allowed, ended)
    return replay


def test_returns_take_three_rewards_and_then_the_value_unless_the_episode_terminated(task):
    replay = filled(task, ([0] * 5, [0] * 4, [1, 2, 4, 8], True), ([0] * 3, [0] * 2, [16, 32], False))
    agent = Agent(replay, 4, 16, stream(0))
    agent.unit[:], agent.temperatures[:] = (100, 1), 0  # fresh critics say 0, so every state is worth 100
    rules = rules_for(task, Traits(0.0, ENOUGH_SIGNALS), 0)._replace(discount=0.5, steps=3, actor_every=0)
    agent.learn(rules, np.resize(replay.steps, (1, BATCH)))
    expected = [1 + 1 + 1 + 12.5, 2 + 2 + 2, 4 + 4, 8, 16 + 16 + 25, 32 + 50]
    np.testing.assert_allclose(100 + agent._batch.sums[RETURN, :6], expected, atol=1e-4)


def test_rescaling_the_features_leaves_the_policy_and_its_critic_as_they_were(task):
    replay, rng = filled(task, ([0, 1, 2], [0, 0], [1, 2], False)), stream(0)
    agent = Agent(replay, 4, 16, rng)
    agent.update(rules_for(task, Traits(0.0), 0), 50, rng)
    network, critic, gain = agent.network(), agent.critic(0.9), agent.scaling[1, 1]
    replay.observe(np.array([8.0]), np.ones(1, np.float32))
    agent.normalise()
    assert agent.scaling[1, 1] < gain / 2
    np.testing.assert_allclose(agent.network().weights, network.weights, atol=1e-5)
    other = Agent(replay, 4, 16, rng)
    other.adopt(network, critic)
    for name in "bias", "inputs", "levels", "hidden", "value":
        np.testing.assert_allclose(other.critic(0.9)[name], critic[name], atol=1e-5)
    assert other.actors[WEIGHTS].readout.any()


def test_a_full_buffer_forgets_its_older_half(task, monkeypatch):
    monkeypatch.setattr(buffers, "MOST_ROWS", 10)
    replay = filled(task, (range(13), [0] * 12, range(12), False))
    assert replay.rows[:, 1].tolist() == list(range(5, 13))
    assert replay.rows[replay.steps, REWARD].tolist() == list(range(5, 12))


@pytest.mark.parametrize(
    ("memory", "gain", "expected"),
    [
        (BLANK.with_delay(2), GAIN, [0, 0, -1, 2, 0, 0]),
        (BLANK.with_sums(), GAIN, [0, -1, 1, 4, 0, 5]),
        (BLANK.with_first(), 1, [0, np.tanh(-1), -1, -1, 0, np.tanh(5)]),
    ],
)
def test_memory_holds_earlier_inputs_of_the_same_episode(task, memory, gain, expected):
    episodes = ([-1, 2, 3, 4], [0] * 3, [0] * 3, False), ([5, 6], [0], [0], False)
    for replay in filled(task, *episodes, memory=memory), filled(task, *episodes).alike(memory):
        np.testing.assert_allclose(replay.rows[:, 2] / gain, expected, atol=1e-3)


def test_a_sources_rows_are_marked_and_fade_from_the_samples(task, monkeypatch):
    monkeypatch.setattr(buffers, "FADED", 2)
    practice = filled(task, ([7, 8, 9], [2, -1], [1, 2], True)).practice()
    replay = filled(task, ([1, 2, 3], [0, 0], [5, 6], False)).alike(BLANK.with_sums(), practice)
    assert replay.rows[:, 1].tolist() == [1, 2, 3] and replay.practice().rewards.tolist() == [5, 6, 0]
    np.testing.assert_allclose(replay.table[:, 2] / GAIN, [0, 7, 15, 0, 1, 3], atol=0.01)
    assert not replay.table[:, 3].any()
    replay.mark()
    assert replay.table[:, 3:5].tolist() == [[1, 1], [1, -0.5], [1, 0], [0, 0], [0, 0], [0, 0]]
    picks = replay.sample(stream(0), (10, BATCH))
    assert set(picks.flat) == {0, 1, 3, 4} and np.mean(picks < 3) == 0.25


def test_the_mark_of_a_sources_rows_is_no_part_of_the_policy(task):
    practice = filled(task, ([7, 8, 9], [2, -1], [1, 2], True)).practice()
    replay = filled(task, ([1, 2, 3], [0, 0], [5, 6], False)).alike(BLANK, practice)
    replay.mark()
    agent = Agent(replay, 4, 16, stream(0))
    agent.update(rules_for(task, Traits(0.0), 0)._replace(actor_follow=1.0), 50, stream(0))
    network = agent.network()
    agent.explore(replay.rows[1], np.zeros(1))
    assert network.units == 4 and not network.w.any()
    assert agent.action == pytest.approx(2 * np.tanh(network.w_out @ network.features(np.c_[2], np.r_[0])[0]), abs=1e-3)


@pytest.mark.parametrize(
    ("change", "expected"), [({}, False), ({"gusts": 0.5}, False), ({"force": 0.7}, True), ({"goal": 0.5}, True)]
)
def test_a_task_differs_if_its_physics_or_rewards_do_but_not_by_noise(task, change, expected):
    def played(seed, force=1, goal=0, gusts=0.05):
        rng = stream(seed)
        actions = rng.uniform(-2, 2, 2000)
        inputs = np.r_[0, lfilter([1], [1, -0.8], force * actions + rng.normal(0, gusts, 2000))]
        return filled(task, (inputs, actions, -abs(inputs[1:] - goal), False))

    assert differs(played(1, **change).alike(BLANK, played(0).practice())) == expected


def late(task, pay):
    """Episodes of four steps that pay only at the end."""
    actions = stream(0).uniform(-2, 2, (30, 4))
    return actions, filled(task, *(([0] * 5, each, [0, 0, 0, pay(each)], True) for each in actions))


def test_late_pay_goes_to_the_actions_that_earned_it(task):
    actions, replay = late(task, lambda actions: 3 * actions.sum() + 8)
    np.testing.assert_allclose(redistributed(replay).rows[replay.steps, REWARD], 3 * actions.ravel() + 2, atol=1e-4)


def test_late_pay_that_is_no_sum_stays_where_it_was(task):
    _, replay = late(task, np.prod)
    assert redistributed(replay) is replay


@pytest.mark.parametrize("cost", [0.0, 2.0])
def test_the_cost_of_effort_is_read_from_random_play(cost, monkeypatch, task):
    monkeypatch.setattr(Knob, "cost", cost)
    assert effort(task, warm_up(task, 0, 1000)) == pytest.approx(cost, rel=0.2)


def test_the_cost_of_effort_is_no_signal_but_a_prize_is(task):
    traits = Traits(effort=4.0)
    traits.note_steps(filled(task, ([0] * 6, [0.2, 1, -2, 0.5, 1], [-0.04, -1, -4, -0.25, 99], False)))
    assert traits.signals == 1


def test_the_horizon_grows_when_episodes_take_a_quick_gain_and_then_stall(task):
    traits, hasty, steady = Traits(0.0), np.r_[np.ones(100), np.zeros(900)], np.ones(1000)
    discounts = []
    for gains in hasty, hasty, steady, hasty, hasty, hasty, steady:
        traits.note_episode(gains, rules_for(task, traits, 0).discount)
        discounts.append(rules_for(task, traits, 0).discount)
    assert discounts == [0.99] * 5 + [0.999] * 2


def ranked(true_scores, noise):
    """Play each new candidate, and the replays that the ranking asks for."""
    ranking, rng = Ranking(), stream(0)
    while (candidate := ranking.doubtful()) or len(ranking.returns) < len(true_scores):
        candidate = candidate or Candidate(len(ranking.returns), None, {})
        ranking.tell(candidate, true_scores[candidate.number] + noise * rng.normal())
    return ranking


def test_the_best_policy_outlives_a_collapse():
    ranking = ranked([0, 20, 50, 100, 10, 0, 0, 10], noise=3)
    assert ranking.best().number == 3
    assert ranking.score() == pytest.approx(100, abs=5)


def test_the_latest_policy_is_trusted_while_scores_rise():
    assert ranked(list(range(10)), noise=5).best() is None
