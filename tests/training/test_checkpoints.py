"""An interrupted run resumes to exactly the numbers of an unbroken one."""

import functools
import os

import numpy as np
import pytest
from reservoir.toys import Drift, random_policy

import headstart as hs
from headstart.training import checkpoint

NEAR = hs.Near(population=10, episodes=3, champion_episodes=10)
STEPS = 8000
LIMIT = {"max_episode_steps": 100}  # so that no step goes into looking for one


def interrupted(verb, share, **options):
    def progress(done, total):
        if done >= share * total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        verb(progress=progress, **options)


def assert_same(first, second):
    assert first.policy.stored().digest() == second.policy.stored().digest()
    assert (first.steps, first.test_steps, first.notes) == (second.steps, second.test_steps, second.notes)
    np.testing.assert_array_equal([first.curve.steps, first.curve.score], [second.curve.steps, second.curve.score])


@pytest.fixture
def output(tmp_path):
    return tmp_path / "policy.npz"


@pytest.mark.parametrize(
    ("task", "steps", "learner"),
    [(Drift, STEPS, "cma"), (Drift, STEPS, NEAR), (Drift, 2500, "actor-critic"), ("MountainCar3D", 500_000, "cma")],
)
@pytest.mark.parametrize("verb", [hs.train, functools.partial(hs.transfer, random_policy())])
def test_two_interruptions_and_other_workers_change_nothing(output, verb, task, steps, learner):
    run = functools.partial(verb, task, learner=learner, steps=steps)
    for share, workers in (0.3, 2), (0.6, 1):
        interrupted(run, share, output=output, workers=workers)
        assert hs.load(output).lineage[-1]["unfinished"]
    assert_same(run(output=output, workers=3), run(workers=1))
    assert list(output.parent.iterdir()) == [output]


def test_ten_generations_equal_four_and_then_six_that_alone_are_played(output, monkeypatch):
    taken, step = [], Drift.step
    monkeypatch.setattr(Drift, "step", lambda env, action: taken.append(1) or step(env, action))
    learner = hs.Near(population=20, episodes=5, champion_episodes=10, generations=10)
    run = functools.partial(hs.train, Drift, env=LIMIT, learner=learner, test_episodes=1, workers=1)
    unbroken, whole = run(), len(taken)
    taken.clear()
    interrupted(run, 0.4, output=output)
    assert 0.35 * whole < len(taken) < 0.5 * whole
    assert_same(run(output=output), unbroken)
    assert len(taken) == whole + checkpoint.REPLAYED


@pytest.mark.parametrize("learner", ["cma", NEAR, "actor-critic"])
def test_a_run_may_gain_steps_but_not_lose_them(output, learner):
    run = functools.partial(hs.train, Drift, learner=learner, workers=1)
    interrupted(run, 0.5, steps=4000, output=output)
    with pytest.raises(hs.HeadstartError, match="steps=4000, not 2000"):
        run(steps=2000, output=output)
    assert_same(run(steps=5000, output=output), run(steps=5000))


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"seed": 1}, "seed"),
        ({"units": 3}, "units"),
        ({"learner": "cma"}, "learner"),
        ({"learner": hs.Near(population=11)}, "learner"),
        ({"env": {"pay": 2}}, "task"),
        ({"test_episodes": 5}, "test_episodes"),
        ({"method": "reservoir"}, "method"),
        ({"source": random_policy(units=2)}, "source"),
        ({"input": {"obs[0]": "obs[1]"}}, "input"),
    ],
)
def test_any_other_change_is_refused_by_name_and_keeps_the_checkpoint(output, change, name):
    run = functools.partial(hs.transfer, source=random_policy(), task=Drift, learner=NEAR, steps=5000, output=output)
    interrupted(run, 0.3, workers=1)
    before = {path: path.read_bytes() for path in output.parent.iterdir()}
    with pytest.raises(hs.HeadstartError, match=f"unfinished run with .*{name}"):
        run(**change)
    assert {path: path.read_bytes() for path in output.parent.iterdir()} == before


def test_a_counter_that_the_environment_keeps_is_no_edit_but_a_setting_is(output):
    class Counted(Drift):
        taken, setting = 0, 1

        def step(self, action):
            Counted.taken += Counted.setting
            return super().step(action)

    run = functools.partial(hs.train, Counted, env=LIMIT, learner="cma", steps=STEPS, workers=1, output=output)
    interrupted(run, 0.5)
    Counted.setting = 2
    with pytest.raises(hs.HeadstartError, match="other code or keywords in its task"):
        run()
    Counted.setting = 1
    resumed = run()
    assert Counted.taken == resumed.steps + resumed.test_steps + checkpoint.REPLAYED


def test_half_a_checkpoint_leaves_the_one_before_usable(output, monkeypatch):
    run, saves = functools.partial(hs.train, Drift, learner=NEAR, steps=STEPS, workers=1), []
    interrupted(run, 0.3, output=output)

    def die(descriptor):
        saves.append(os.ftruncate(descriptor, 100))
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(checkpoint, "INTERVAL", 0)
        patch.setattr(os, "fsync", die)
        run(output=output)
    assert saves and len(list(output.parent.iterdir())) == 2
    assert_same(run(output=output), run())


def test_a_damaged_checkpoint_is_named(output):
    output.with_name("policy.npz.checkpoint").write_bytes(b"PK")
    with pytest.raises(hs.HeadstartError, match="checkpoint is damaged"):
        hs.train(Drift, steps=100, output=output)


def test_an_edited_data_file_is_refused(output, tmp_path):
    (price := tmp_path / "price").write_text("1")
    run = functools.partial(hs.train, lambda: Drift(pay=float(price.read_text())), learner="cma", steps=STEPS)
    interrupted(run, 0.5, output=output, workers=1)
    price.write_text("2")
    with pytest.raises(hs.HeadstartError, match="a stored episode no longer replays"):
        run(output=output, workers=1)


def test_an_interruption_spares_a_finished_policy_and_leaves_its_own_in_the_checkpoint(output):
    run = functools.partial(hs.train, Drift, learner="cma", steps=2000, workers=1, output=output)
    finished = run().policy.stored().digest()
    interrupted(run, 0.8, seed=1)
    assert hs.load(output).stored().digest() == finished
    assert hs.load(f"{output}.checkpoint").lineage[-1]["seed"] == 1


def test_a_failed_save_keeps_the_checkpoint(output):
    def block_the_output(done, total):
        output.mkdir(exist_ok=True)

    run = functools.partial(hs.train, Drift, learner="cma", steps=2000, workers=1)
    with pytest.raises(hs.HeadstartError, match="is a folder"):
        run(output=output, progress=block_the_output)
    np.testing.assert_array_equal(hs.load(f"{output}.checkpoint").network.weights, run().policy.network.weights)


def test_a_second_run_on_one_output_is_refused(output):
    run = functools.partial(hs.train, Drift, learner="cma", steps=100, workers=1, output=output)
    with pytest.raises(hs.HeadstartError, match="another run is writing"):
        run(progress=lambda done, total: run(seed=1))
