"""Studies of real environments, through the verb."""

import time

import gymnasium as gym
import numpy as np
import pytest

import headstart as hs

SMALL = {"learner": "cma", "steps": 600, "seeds": 2, "test_episodes": 2}


@pytest.fixture(autouse=True)
def toy_family():
    """Real files are read here."""


class Meter(gym.Env):
    """Pays its price at each of ten steps, whatever is done."""

    observation_space = gym.spaces.Box(-1, 1, (1,))
    action_space = gym.spaces.Discrete(2)
    price, fails = 1.0, False

    def __init__(self, file=None):
        if file:
            self.price = float(np.loadtxt(file))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.clock = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.clock += 1
        if self.fails and self.clock == 7:
            raise ValueError("bent axle")
        return np.zeros(1, np.float32), self.price, self.clock == 10, False, {}


@pytest.fixture(scope="module")
def source():
    return hs.train(Meter, learner="cma", steps=300, workers=1).policy


def test_an_edited_instance_is_played_as_it_is_whatever_the_workers(source):
    edited = Meter()
    edited.price = 3.0
    summary = hs.compare(source, edited, workers=2, **SMALL).summary()
    assert [summary["random"], summary["unchanged"], *(row["final"] for row in summary["methods"].values())] == [30] * 4


class Priced(Meter):
    """Reads a table of later prices at each reset."""

    def __init__(self, file):
        self.file = file

    def reset(self, **options):
        self.prices = np.loadtxt(self.file)
        return super().reset(**options)


@pytest.mark.parametrize(("kind", "before", "after"), [(Meter, "1", "2"), (Priced, "1 1", "1 2")])
def test_resuming_after_a_data_file_was_edited_is_refused(source, tmp_path, kind, before, after):
    options = SMALL | {"env": {"file": str(tmp_path / "price")}, "output": tmp_path / "study", "workers": 1}
    (tmp_path / "price").write_text(before)
    hs.compare(source, kind, **options)
    (tmp_path / "price").write_text(after)
    with pytest.raises(hs.HeadstartError, match="other behaviour"):
        hs.compare(source, kind, **options | {"seeds": 3})


class Rising(Meter):
    """Each episode pays 1 more a step than the one before."""

    price = 0

    def reset(self, **options):
        self.price += 1
        return super().reset(**options)


def test_every_policy_is_tested_on_the_same_days(source):
    summary = hs.compare(source, Rising, workers=1, **SMALL).summary()
    assert [summary["random"], summary["unchanged"], *(row["final"] for row in summary["methods"].values())] == [15] * 4


def test_a_wrappers_clock_and_log_are_no_edit(source, tmp_path):
    for seeds in 1, 2:
        env = gym.wrappers.RecordEpisodeStatistics(Meter())
        env.unwrapped.began = time.time()
        summary = hs.compare(source, env, output=tmp_path, **SMALL | {"seeds": seeds}).summary()
    assert summary["methods"]["auto"]["seeds"] == 2


def test_an_error_names_its_run_and_step(source):
    broken = Meter()
    broken.fails = True
    with pytest.raises(hs.HeadstartError, match=r"scratch at seed 0.*bent axle.*step 7"):
        hs.compare(source, broken, **SMALL)


def test_a_map_studys_curves_give_its_verdict_wherever_they_lie(tmp_path):
    options = {"seeds": 7, "episodes": 12, "learner": "q", "methods": ["zeros"], "workers": 1}
    study = hs.compare(hs.Maze.random(6, 0), hs.Maze.random(7, 1), output=tmp_path / "study", **options)
    (tmp_path / "copy.csv").write_bytes((tmp_path / "study/curves.csv").read_bytes())
    for path in "copy.csv", "study/curves.csv", "study":
        row = hs.read_study(tmp_path / path).summary()["methods"]["zeros"]
        assert (row["verdict"], row["interval"]) == ("hurt", study.summary()["methods"]["zeros"]["interval"])
