"""The actor-critic through `train`, on toys whose best scores are known."""

import gymnasium
import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces

import headstart as hs
from headstart.reservoir.export import to_onnx


class Toy(gymnasium.Env):
    """Shows fresh noise at each step, and pays for the answer to what it showed."""

    observation_space = spaces.Box(-1, 1, (2,))
    action_space = spaces.Discrete(2)
    length = 10

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen, self.total = [], 0.0
        return self.show(), self.info()

    def step(self, action):
        reward, over = float(self.pay(action)), len(self.seen) == self.length
        return self.show(), reward, False, over, self.info()

    def show(self):
        self.seen.append(self.np_random.uniform(-1, 1, self.observation_space.shape).astype(np.float32))
        return self.seen[-1]

    def info(self):
        return {}


class Mixed(Toy):
    """Two choices and a knob, worth 1 each at best. The action that would be worth 5 is forbidden."""

    action_space = spaces.Tuple((spaces.MultiDiscrete([3, 2]), spaces.Box(0, 4, (1,))))

    def info(self):
        return {"action_mask": np.array([1, 1, 0, 1, 1, 1], np.int8)}

    def pay(self, action):
        (x, y), ((first, second), (knob,)) = self.seen[-1], action
        assert first != 2 and 0 <= knob <= 4
        return int(first == (x > 0)) + int(second == (y < 0)) + 1 - abs(knob - 2 - x)


class Echo(Toy):
    """Pays for the sign of the first input of eight steps before."""

    length = 28

    def pay(self, action):
        return len(self.seen) > 8 and action == (self.seen[-9][0] > 0)


class Bill(Toy):
    """Each push costs at once, and earns the first input at the very end."""

    action_space = spaces.Box(0, 1, (1,))
    length = 40

    def pay(self, action):
        self.total += action[0] * self.seen[-1][0]
        return self.total * (len(self.seen) == self.length) - 0.01 * action[0]


class Exit(gymnasium.Env):
    """Staying pays 1, and leaving pays 3 and ends the episode, by one flag or the other."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Discrete(2)

    def __init__(self, terminal):
        self.terminal = terminal

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, np.float32), {}

    def step(self, action):
        flags = bool(action and self.terminal), bool(action and not self.terminal)
        return np.zeros(1, np.float32), 1.0 + 2 * action, *flags, {}


def train(task, steps, **options):
    return hs.train(
        task, learner="actor-critic", steps=steps, workers=1, test_episodes=options.pop("tests", 1), **options
    )


def score(run, task):
    return hs.evaluate(run, task, episodes=20, workers=1).mean()


@pytest.fixture(scope="module")
def echo():
    return train(Echo, 2000)


def test_it_swings_up_a_pendulum():
    task = gymnasium.Wrapper(gymnasium.make("Pendulum-v1"))  # so that no compiled copy stands in
    assert score(train(task, 4000), task) > -300  # random play scores -1,200


def test_curiosity_finds_a_goal_that_random_play_does_not():
    task = gymnasium.Wrapper(gymnasium.make("MountainCar-v0"))
    assert score(train(task, 5000), task) > -175


@pytest.mark.parametrize("units", [None, 0, 5])
def test_mixed_and_masked_actions_with_any_number_of_units(units):
    run = train(Mixed, 1500, units=units)
    assert run.policy.network.units == (64 if units is None else units)
    assert run.details["memory"] == []
    assert score(run, Mixed) > 27  # of 30


@pytest.mark.parametrize(("terminal", "choice"), [(True, 0), (False, 1)])
def test_a_truncated_episode_would_have_gone_on_but_a_terminated_one_would_not(terminal, choice):
    critic = train(lambda: gymnasium.wrappers.TimeLimit(Exit(terminal), 20), 1500).policy.critic
    hidden = critic["bias"]
    for weights in critic["hidden"], critic["advantages"]:
        hidden = np.maximum(hidden / np.sqrt(np.square(hidden).mean(axis=1, keepdims=True)), 0)
        hidden[:, 0] = 1
        hidden = np.einsum("tij,tj->ti", weights, hidden)
    assert hidden.argmax(axis=1).tolist() == [choice, choice]


def test_it_finds_the_memory_that_a_task_needs(echo):
    assert echo.details["memory"] == ["its inputs of 8 steps before"]
    assert score(echo, Echo) > 18  # of 20; without memory, 10


def test_onnx_remembers_as_the_policy_does(echo):
    session, policy, rng = onnxruntime.InferenceSession(to_onnx(echo.policy)), echo.policy, np.random.default_rng(0)
    state, ours, theirs = np.zeros((1, policy.network.units), np.float32), [], []
    policy.reset()
    for observation in rng.uniform(-1, 1, (40, 1, 2)).astype(np.float32):
        action, state = session.run(["action", "next_state"], {"observation": observation, "state": state})
        ours.append(policy.act(observation[0]))
        theirs.append(action.item())
    assert ours == theirs and len(set(ours)) == 2


def test_late_pay_is_traced_to_the_steps_that_earned_it():
    assert score(train(Bill, 2000), Bill) > 6  # of 9.8; from the pay as it comes, 3


@pytest.mark.parametrize("task", [Echo, Bill])
def test_a_resumed_run_ends_alike_and_plays_only_what_was_left(task, tmp_path):
    class Counted(task):
        steps = 0

        def step(self, action):
            Counted.steps += 1
            return super().step(action)

    def interrupt(done, total):
        if done > 1600:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(Counted, 1801, output=tmp_path / "run.npz", progress=interrupt)
    Counted.steps = 0
    resumed = train(Counted, 1801, output=tmp_path / "run.npz")
    assert Counted.steps < 1300
    unbroken = train(Counted, 1801)
    assert resumed.steps == unbroken.steps == 1801
    assert resumed.policy.stored().digest() == unbroken.policy.stored().digest()


def test_the_seed_alone_decides_the_policy():
    first, again, other = (train(Mixed, 300, seed=seed).policy.network.weights for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_hundreds_of_inputs_and_dozens_of_actions():
    class Wide(Toy):
        observation_space, action_space = spaces.Box(-1, 1, (400,)), spaces.Box(-1, 1, (40,))

        def pay(self, action):
            return action.mean()

    assert score(train(Wide, 600), Wide) > 2  # of 10; random play scores 0


def test_a_task_without_a_signal_is_named():
    class Flat(Toy):
        def pay(self, action):
            return 1

    assert "Every step gave the same reward, so there was no signal to learn from." in train(Flat, 300).notes
