import functools

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from reservoir.plain import values_of
from reservoir.toys import PLANE, Drift, random_network

import headstart as hs
from headstart.learners.imitation import dagger, readout
from headstart.reservoir.network import Network, Scaler
from headstart.tasks.spaces import interface_of

imitate = functools.partial(hs.imitate, workers=1)


def cart_pole():
    return gymnasium.make("CartPole-v1")


def balance(observation):
    return int(observation @ [0.1, 0.3, 3, 1] > 0)


class Rocker:
    """Pushes the way that the car is moving, which it must remember. Its `predict` is Stable-Baselines3's."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        assert deterministic and episode_start[0] == (state is None)
        return np.array(2 if state is None or observation[0] >= state else 0), observation[0]


def test_a_linear_teacher_needs_no_units_and_its_student_is_a_source():
    run = imitate(balance, cart_pole, steps=10_000)
    assert run.score > 475 > 50 > run.curve.score[0] and run.policy.network.units == 0 and run.details["kept_up"]
    assert run.curve.steps[0] == 0 and run.curve.steps[-1] == run.steps and (np.diff(run.curve.steps) > 0).all()
    onward = hs.transfer(run, cart_pole, method="mapping", steps=2000, workers=1)
    assert onward.curve.score[0] > 475
    assert [entry["method"] for entry in onward.policy.lineage] == ["imitate", "mapping"]


def test_a_teacher_with_memory_gets_a_student_with_units():
    run = imitate(Rocker(), lambda: gymnasium.make("headstart/MountainCar2DNoVel-v0"), steps=30_000)
    assert hs.evaluate(run, lambda: gymnasium.make("headstart/MountainCar2DNoVel-v0")).mean() > -100
    assert 0 < run.policy.network.units <= 16


def test_where_luck_swamps_the_returns_the_student_must_agree_with_the_teacher():
    def ring(seen):
        return int(np.hypot(*seen) > 0.6)

    def lottery():
        random = np.random.default_rng(0)
        return gymnasium.wrappers.TransformReward(Drift(), lambda reward: random.normal())

    policy, seen = imitate(ring, lottery, steps=8000).policy, np.random.default_rng(0).uniform(-1, 1, (200, 2))
    assert policy.network.units and np.mean([policy.reset() or policy.act(x) == ring(x) for x in seen]) > 0.9


def test_masked_actions_are_no_rivals():
    priorities = np.array([3, 0, 4, 1, 2]) + 1
    run = imitate(lambda seen, mask: (priorities * mask).argmax(), lambda: Drift(spaces.Discrete(5), True), steps=3000)
    masks = 1 - np.eye(5)
    assert [run.policy.act(np.zeros(2), mask) for mask in masks] == (priorities * masks).argmax(1).tolist()


@pytest.mark.parametrize(
    ("actions", "teacher"),
    [
        (spaces.Discrete(3, start=5), lambda seen: 5 + int(seen[0] > -0.3) + int(seen[0] > 0.3)),
        (spaces.MultiDiscrete([2, 2], start=[0, 3]), lambda seen: (int(seen[0] > 0), 3 + int(seen[1] < seen[0]))),
        (spaces.MultiBinary(2), lambda seen: seen > 0),
        (spaces.Box(0, 4, (2,)), lambda seen: np.clip(2 + 6 * seen, 0, 4)),
    ],
)
def test_every_kind_of_action_is_learned(actions, teacher):
    policy = imitate(teacher, lambda: Drift(actions), steps=5000, units=0).policy
    seen = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    assert np.mean([np.allclose(policy.act(point), teacher(point), atol=0.1) for point in seen]) > 0.9


@pytest.mark.parametrize("steps", [100, 777, 4000])
def test_every_step_is_counted(steps):
    taken, random = [], np.random.default_rng(0)

    class Counted(Drift):
        def step(self, action):
            taken.append(action)
            return super().step(action)

    run = imitate(lambda seen: int(random.integers(3)), Counted, steps=steps)
    assert len(taken) == run.steps + run.test_steps and run.steps <= steps


def test_the_teacher_is_asked_about_states_that_only_a_student_reaches():
    asked = []

    def teacher(observation):
        asked.append(observation[0])
        return Rocker().predict(observation, asked[-2] if len(asked) > 1 else -2, [False], True)[0]

    run = imitate(teacher, lambda: gymnasium.make("headstart/MountainCar2DNoVel-v0"), steps=4000, units=0)
    assert len(asked) == run.steps - len(run.policy.transitions.clock) > 2000
    assert not run.details["kept_up"] and "No student" in run.notes[-1]


def test_a_seed_repeats_and_a_headstart_policy_can_teach():
    first, second, other = (imitate(balance, cart_pole, steps=2000, units=3, seed=seed) for seed in (0, 0, 1))
    assert first.policy.stored().digest() == second.policy.stored().digest()
    assert not np.array_equal(first.policy.network.weights, other.policy.network.weights)
    students = [imitate(teacher, cart_pole, steps=2000) for teacher in (first, first.policy, first.policy.act)]
    assert len({student.policy.stored().digest() for student in students}) == 1 and students[0].score > 100


def test_lessons_past_the_limit_are_thinned(monkeypatch):
    sizes = []
    monkeypatch.setattr(dagger, "KEPT_NUMBERS", 2000)
    monkeypatch.setattr(dagger, "fit", lambda *given: sizes.append(len(given[0].clock)) or readout.fit(*given))
    imitate(lambda seen: int(seen[0] > 0), Drift, steps=4000, units=0)
    assert 0 < max(sizes) * 5 < 2200


def lessons_of(inputs, answers, clock):
    return readout.Lessons(inputs, answers, np.ones(answers.shape, bool), np.array(clock))


@pytest.mark.parametrize("whitened", [0, 3])
def test_without_bounds_the_fit_is_plain_ridge_regression(monkeypatch, whitened):
    monkeypatch.setattr(readout, "WHITENED", whitened)
    random, interface = np.random.default_rng(0), interface_of(PLANE, spaces.Box(-np.inf, np.inf, (2,)))
    inputs, answers = random.normal(size=(50, 2)) * [1, 0.003], random.normal(size=(50, 2))
    network, _ = readout.fit(
        lessons_of(inputs, answers, range(50)), interface, Network.blank(2, Scaler([0, 0], [1, 1]))
    )
    features = np.column_stack([np.ones(50), inputs])
    expected = np.linalg.solve(features.T @ features + 50 * readout.RIDGE * np.eye(3), features.T @ answers)
    np.testing.assert_allclose(network.w_out, expected.T, rtol=1e-3)


def test_features_restart_with_each_episode():
    network, inputs = random_network(interface_of(PLANE, PLANE), 4), np.random.default_rng(0).normal(size=(9, 2))
    features = network.features(inputs, np.array([0, 1, 2, 0, 0, 1, 2, 3, 4]))
    expected = np.vstack([values_of(network, episode) for episode in np.split(inputs, [3, 4])])
    np.testing.assert_allclose(features @ network.w_out.T, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("teacher", "options", "message"),
    [
        ("ppo.zip", {}, "cannot read ppo.zip"),
        (7, {}, "a loaded model with `predict`"),
        (Rocker, {}, "a loaded model with `predict`"),
        (lambda seen: 3, {}, "gave 3, where the task takes 1 whole number"),
        (lambda seen: 0.5, {}, "gave 0.5"),
        (lambda seen: None, {}, "gave None"),
        (lambda seen: [0.2, 0.3, 0.5], {}, "just the action"),
        (lambda seen: seen[7], {}, r"asking the teacher failed at test_imitation.py, line \d+: IndexError"),
        (balance, {"steps": 10}, "steps must be"),
        (balance, {"units": -1}, "units must be"),
    ],
)
def test_mistakes(teacher, options, message):
    with pytest.raises(hs.HeadstartError, match=message):
        imitate(teacher, Drift, **{"steps": 500} | options)
