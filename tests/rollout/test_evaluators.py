"""A result depends on the networks and the keys, and never on how the work was packed or shared."""

import platform
import re
from dataclasses import replace

import gymnasium
import numba
import numpy as np
import pytest
from gymnasium import spaces
from reservoir.toys import Drift, keys, play, random_network

import headstart as hs
from headstart.core.jit import OPTIONS
from headstart.reservoir.kernel import play as kernel
from headstart.reservoir.network import Scaler
from headstart.rollout import evaluators
from headstart.rollout.batch import RolloutBatch, Sarsa
from headstart.tasks.resolve import resolve

TASKS = {"compiled": resolve("MountainCar3D"), "scheduling": resolve("JobScheduling4"), "python": resolve(Drift)}
LEARNING = Sarsa(1e-4, 0.99, 0.1, 0.01)


def population(task, count):
    return [random_network(task.interface, i * 7 % 10, i, Scaler.declared(task)) for i in range(count)]


def assert_same(first, second):
    assert first.steps == second.steps
    for name in "returns", "lengths", "weights":
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))


@pytest.mark.parametrize("name", TASKS)
def test_a_learning_network_fares_alike_alone_and_in_a_crowd(name):
    task = TASKS[name]
    networks, episodes = population(task, 37), keys(37, 9)
    crowd = play(task, RolloutBatch.of(networks, episodes, sarsa=LEARNING, horizon=300))
    assert crowd.complete and len(np.unique(crowd.returns)) > 20
    for i, network in enumerate(networks):
        alone = play(task, RolloutBatch.of([network], episodes[i], sarsa=LEARNING, horizon=300))
        np.testing.assert_array_equal(alone.returns[0], crowd.returns[i])
        np.testing.assert_array_equal(replace(network, weights=alone.weights[0]).padded(9).weights, crowd.weights[i])


@pytest.mark.parametrize("name", ["compiled", "scheduling"])
def test_a_compiled_episode_depends_only_on_its_key(name):
    task = TASKS[name]
    networks, episodes = population(task, 5), keys(40)
    crowd = play(task, RolloutBatch.of(networks, episodes, horizon=300)).returns
    backwards = play(task, RolloutBatch.of(networks[:1:-1], episodes[:20:-1], horizon=300)).returns
    np.testing.assert_array_equal(backwards, crowd[:1:-1, :20:-1])


def test_every_key_is_a_key_even_if_its_bits_spell_nan():
    task = TASKS["scheduling"]
    episodes = np.array([0, 0x7F800001, 0x7FC00001, 0xFFA00000, 0xFFE00000, 0x80000000], np.uint32)
    assert len(np.unique(play(task, RolloutBatch.of(population(task, 1), episodes)).returns)) == len(episodes)


@pytest.mark.parametrize("sarsa", [Sarsa(), LEARNING])
def test_threads_change_nothing(sarsa):
    task = TASKS["compiled"]
    batch = RolloutBatch.of(population(task, 70), keys(70, 10), sarsa=sarsa, horizon=400)
    alone = play(task, batch)
    for workers in 2, 3:
        with evaluators.open_evaluator(task, workers) as evaluator:
            for _ in range(3):  # the first batch tells the evaluator that threads are worth waking
                assert_same(evaluator.play(batch), alone)


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("allowance", [0, 1, 17, 1500])
def test_the_allowance_is_never_exceeded(name, allowance):
    task = TASKS[name]
    batch = RolloutBatch.of(population(task, 20), keys(20), horizon=30)
    whole, cut = play(task, batch), play(task, batch, 2, allowance)
    assert not cut.complete and allowance - 16 < cut.steps <= allowance
    np.testing.assert_array_equal(cut.returns, np.where(cut.lengths, whole.returns, np.nan))


@pytest.mark.parametrize("task", ["MountainCar3D", lambda: TASKS["compiled"].make()])
def test_an_episode_is_cut_at_the_horizon(task):
    task = resolve(task)
    assert play(task, RolloutBatch.of(population(task, 3), keys(10), horizon=7)).lengths.max() == 7


def test_every_step_of_a_python_environment_is_counted():
    taken = []

    class Counted(Drift):
        def step(self, action):
            taken.append(action)
            return super().step(action)

    run = hs.train(Counted, steps=5000, workers=1)
    assert len(taken) == run.steps + run.test_steps and run.steps <= 5000 and run.test_steps <= 2500


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64", "arm64", "aarch64"), reason="needs vector registers")
def test_the_task_loop_is_vectorised(monkeypatch):
    monkeypatch.setattr(kernel, "_kernels", {})
    monkeypatch.setattr(kernel, "compiled", lambda function, fingerprint: numba.njit(function, **OPTIONS))
    task = TASKS["compiled"]
    play(task, RolloutBatch.of(population(task, 1), keys(1), horizon=5))
    (fused,) = kernel._kernels.values()
    # Only the task's cosine rounds down, so a vector floor shows that the task's own loop is in SIMD form.
    assert re.search(r"@llvm\.floor\.v\d+f32", fused.inspect_llvm(fused.signatures[0]))


class Spoilt(gymnasium.Wrapper):
    """Goes wrong only at its fifth step, after the checks made on opening it."""

    def __init__(self, spoil):
        super().__init__(Drift(spaces.Discrete(2)))
        self.spoil = spoil

    def step(self, action):
        result = self.env.step(action)
        return self.spoil(*result) if self.env.clock == 5 else result


@pytest.mark.parametrize("verb", [hs.train, lambda task, **options: hs.imitate(lambda _: 0, task, **options)])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda seen, reward, *rest: (seen, reward, False, {}), "four values"),
        (lambda seen, reward, *rest: (seen, np.ones(2), *rest), "array of shape"),
        (lambda seen, reward, *rest: (seen, np.nan, *rest), "reward NaN"),
        (lambda seen, reward, *rest: (seen, -np.inf, *rest), "reward -inf"),
        (lambda seen, reward, *rest: (seen, None, *rest), "reward None"),
        (lambda seen, *rest: (seen * np.float32([1, np.nan]), *rest), r"NaN in the input obs\[1\]"),
        (lambda seen, *rest: (seen[:1], *rest), "does not fit"),
        (lambda *result: 1 / 0, r"test_evaluators.py, line \d+: ZeroDivisionError"),
    ],
)
def test_a_fault_in_the_environment_is_named(verb, spoil, message):
    with pytest.raises(hs.HeadstartError, match=message):
        verb(lambda: Spoilt(spoil), steps=2000, workers=1)
