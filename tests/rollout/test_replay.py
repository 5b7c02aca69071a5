"""Other processes are used only where they give the same episodes, and a changed environment is noticed."""

import json
import os
import time

import gymnasium
import numpy as np
import pytest
from rollout.simulators import Days, Logged, Slide, WorldInAFile, linear_policy

from headstart.rollout import evaluators, replay
from headstart.rollout.batch import UNLIMITED, RolloutBatch, Sarsa
from headstart.rollout.random_play import warm_up
from headstart.tasks.resolve import resolve

NETWORKS = [linear_policy(Slide, np.random.default_rng(seed).normal(size=(3, 2))).network for seed in range(5)]
KEYS = np.arange(6, dtype=np.uint32)


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(evaluators, "PATIENCE", 0)
    monkeypatch.setattr(evaluators, "WORTH_SENDING", 0)
    monkeypatch.setattr(evaluators, "WAIT", 60)


def played(task, workers, allowance=UNLIMITED):
    """Everything that comes of two batches, and how many workers took part."""
    batches = [RolloutBatch.of(NETWORKS, KEYS, sarsa=sarsa) for sarsa in (Sarsa(), Sarsa(1e-3, 0.9, 0.1))]
    with evaluators.open_evaluator(task, workers) as evaluator:
        results = [evaluator.play(batch, allowance) for batch in batches]
        parts = [(one.steps, one.returns.tobytes(), one.lengths.tobytes(), one.weights.tobytes()) for one in results]
        return parts, len(evaluator._workers)


def test_workers_change_nothing_use_one_thread_and_close_their_environments(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    task = resolve(Logged, {"folder": tmp_path, "max_episode_steps": 50})
    assert played(task, 3, 1234) == (played(task, 1, 1234)[0], 2)
    assert sorted(file.read_text() for file in tmp_path.iterdir()) == ["1", "1", "8"]


def test_nor_does_an_episode_far_longer_than_any_before():
    class Lingering(Slide):
        def reset(self, *, seed=None, options=None):
            self.length = 3000 if seed == 5 else 5
            return super().reset(seed=seed)

    task = resolve(Lingering)
    assert played(task, 2, 5000) == (played(task, 1, 5000)[0], 1)


class Unseeded(Slide):
    def reward(self):
        return np.random.default_rng().random()


class Curriculum(Slide):
    """Grows harder after an event that only some policies bring about."""

    level = 1

    def reward(self):
        if self.position() < -5.3:
            self.level += 1
        return self.level * super().reward()


class Licensed(Slide):
    """Waits for ever in any process but its first."""

    def __init__(self, owner):
        super().__init__()
        time.sleep(1000 * (os.getpid() != owner))


@pytest.mark.parametrize("kind", ["days", "slow days", "curriculum", "file", "hanging", "instance"])
def test_workers_that_would_disagree_are_not_used(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(replay, "PATIENCE", 0.5 if kind == "hanging" else 30)
    task = {
        "days": lambda: resolve(Days),
        "slow days": lambda: resolve(Days, {"every": 40}),
        "curriculum": lambda: resolve(Curriculum),
        "file": lambda: resolve(WorldInAFile, {"path": tmp_path / "world"}),
        "hanging": lambda: resolve(Licensed, {"owner": os.getpid()}),
        "instance": lambda: resolve(Slide()),
    }[kind]()
    assert played(task, 2) == played(task, 1)  # with no worker


def test_whole_runs_travel_if_fresh_instances_agree(tmp_path):
    assert all(replay.travels(resolve(task)) for task in ("MountainCar2D", Days))
    assert not any(replay.travels(resolve(task)) for task in (Slide(), Unseeded))
    assert not replay.travels(resolve(WorldInAFile, {"path": tmp_path / "world"}))


@pytest.mark.parametrize("base", [Slide, Unseeded])
def test_the_fingerprint_follows_data_that_no_short_episode_shows(base, tmp_path):
    class Plant(base):
        def __init__(self):
            super().__init__()
            self.prices, self.opened = json.loads((tmp_path / "prices").read_text()), time.perf_counter()

    def fingerprint(prices):
        (tmp_path / "prices").write_text(json.dumps(prices))
        return replay.fingerprint(resolve(Plant))

    assert fingerprint([1, 2.5]) == fingerprint([1, 2.5]) != fingerprint([1, 3.5])


def test_the_fingerprint_follows_edits_to_an_instance_but_not_its_use():
    env = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.make("Hopper-v5"))
    before = resolve(env).identity(), replay.fingerprint(resolve(env))
    warm_up(resolve(env), 0, 77)
    assert (resolve(env).identity(), replay.fingerprint(resolve(env))) == before
    env.unwrapped.model.geom_friction[:] *= 0.1
    assert replay.fingerprint(resolve(env)) != before[1]
