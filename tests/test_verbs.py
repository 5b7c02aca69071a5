"""What only Python offers. The command's tests cover the rest of each verb."""

import gymnasium
import numpy as np
import pytest

import headstart as hs
from headstart import registry
from headstart.core import storage


def cart_pole():
    return gymnasium.make("CartPole-v1", max_episode_steps=30)


@pytest.fixture(scope="module")
def run():
    return hs.train(cart_pole, steps=2000, workers=1)


@pytest.mark.parametrize("name", hs.__all__)
def test_every_export_exists(name):
    assert getattr(hs, name).__name__ == name


def test_a_source_is_a_run_a_policy_or_a_file(run, tmp_path):
    run.policy.save(tmp_path / "no-suffix")
    sources = run, run.policy, tmp_path / "no-suffix"
    first, *others = (hs.evaluate(source, cart_pole, episodes=5, workers=1) for source in sources)
    assert first.shape == (5,) and all(np.array_equal(first, other) for other in others)


def test_a_maze_is_a_map_and_its_environment_is_not():
    maze = hs.Maze(np.zeros((3, 3)), start=(0, 0), goal=(2, 2))
    assert type(registry.problem(maze)).__name__ == type(registry.problem([maze, maze])).__name__ == "GridProblem"
    assert type(registry.problem(maze.env())).__name__ == "ReservoirProblem"


def test_a_compiled_source_gets_its_targets_actor_critic():
    for target, learner in (cart_pole, "actor-critic"), ("Acrobot-v1", "cma"):
        source, _ = registry.pair(["CartPole-v1"], target, {"steps": 5000}, learned=False)
        assert source.settings()["learner"]["name"] == learner


def test_a_folder_of_sources_holds_no_unfinished_run_and_hides_no_task(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "a.npz", "b.npz", "b.npz.checkpoint":
        run.policy.save(tmp_path / "CartPole-v1" / name)
    assert [path.name for path in registry.listed("./CartPole-v1")] == ["a.npz"]
    assert registry.listed("CartPole-v1") == ["CartPole-v1"]


def test_an_output_stays_where_it_was_asked_for(tmp_path, monkeypatch):
    def wandering():
        monkeypatch.chdir(tmp_path / "simulator")
        return cart_pole()

    (tmp_path / "simulator").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(hs.HeadstartError, match=r"end its name in \.npz"):
        hs.train(wandering, output="policy.zip")
    hs.train(wandering, steps=10, workers=1, output="policy.npz")
    assert (tmp_path / "policy.npz").exists()


def test_progress_is_reported():
    calls = []
    hs.train(cart_pole, steps=2000, workers=1, progress=lambda done, total: calls.append(done / total))
    assert calls == sorted(calls) and 0.5 < calls[-1] <= 1


def test_imitation_gives_a_source():
    student = hs.imitate(lambda seen: int(seen[2] + seen[3] > 0), cart_pole, steps=2000, workers=1)
    assert hs.transfer(student, cart_pole, steps=500, workers=1).score > 29


def test_mistakes(run, tmp_path):
    with pytest.raises(hs.HeadstartError, match="unknown option 'step'; choose from steps"):
        hs.train(cart_pole, step=5)
    with pytest.raises(hs.HeadstartError, match="one environment, or one or more maps"):
        hs.train([])
    with pytest.raises(hs.HeadstartError, match="progress must be a function"):
        hs.train(cart_pole, progress=True)
    with pytest.raises(hs.HeadstartError, match="input is for transfer"):
        hs.train(cart_pole, input={"obs[0]": "obs[1]"})
    with pytest.raises(hs.HeadstartError, match="dict of keywords"):
        hs.train(cart_pole, env={1: 2, "a": 3})
    with pytest.raises(hs.HeadstartError, match=r"maze\.env"):
        hs.imitate(run.policy, hs.Maze(np.zeros((3, 3))))
    for kind, cause in ("recipe", "unknown kind"), ("reservoir-policy", "damaged"):
        storage.save(tmp_path / "odd.npz", storage.Stored(kind, {}, {}))
        with pytest.raises(hs.HeadstartError, match=cause):
            hs.load(tmp_path / "odd.npz")
