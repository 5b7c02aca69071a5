import enum
import shutil
import subprocess
import sys
from dataclasses import replace

import cloudpickle
import gymnasium
import numba
import numpy as np
import pytest

import headstart as hs
from headstart import HeadstartError
from headstart.rollout.description import describe
from headstart.tasks import user_code
from headstart.tasks.builtin.mountain_car import MOUNTAIN_CAR_2D
from headstart.tasks.resolve import resolve

ROBOT = """\
import dataclasses
import gymnasium
import numpy as np
import robot_parts

@dataclasses.dataclass
class Wheel:
    size: "float" = 1.0

class Robot(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-9, 9, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, gain=1.0):
        self.gain = gain * Wheel().size

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(2, np.float32), {}

    def step(self, action):
        return np.ones(2, np.float32), self.gain * robot_parts.REWARD, False, False, {}
"""


@pytest.fixture(autouse=True)
def forget_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in "robot", "robot_parts":
        sys.modules.pop(name, None)
    gymnasium.registry.pop("Robot-v0", None)


def robot(folder, old="", new="", reward=2.0):
    folder.mkdir(exist_ok=True)
    (folder / "robot.py").write_text(ROBOT.replace(old, new) if old else ROBOT + new)
    (folder / "robot_parts.py").write_text(f"REWARD = {reward}\n")
    return f"{folder / 'robot.py'}:Robot"


def first_reward(task):
    env = task.make()
    env.reset()
    return env.step(0)[1]


@pytest.mark.parametrize(
    "name", ["MountainCar2D", "headstart/MountainCar2D-v0", "headstart:headstart/MountainCar2D-v0"]
)
def test_built_ins_by_any_name(name):
    assert resolve(name).compiled is MOUNTAIN_CAR_2D


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_every_way_of_naming_works_in_a_worker_without_the_files(tmp_path, monkeypatch):
    spelled = robot(tmp_path / "code", new="gymnasium.register('Robot-v0', 'robot:Robot', max_episode_steps=7)")
    monkeypatch.chdir(tmp_path / "code")
    tasks = [resolve(name, {"gain": 3}) for name in (spelled, "robot:Robot-v0", "robot:Robot", "Robot-v0")]
    kind = sys.modules["robot"].Robot
    tasks += [resolve(kind, {"gain": 3}), resolve(lambda: kind(3))]
    assert [task.max_steps for task in tasks] == [1000, 7, 1000, 7, 1000, 1000]
    sent = cloudpickle.dumps(tasks)
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(tmp_path / "code")
    worker = "import pickle, sys\nfor t in pickle.load(sys.stdin.buffer): e = t.make(); e.reset(); print(e.step(0)[1])"
    assert subprocess.check_output([sys.executable, "-c", worker], input=sent).split() == [b"6.0"] * 6


@pytest.mark.parametrize("entry", ["Robot", "f'{__name__}:Robot'", "'robot:Robot'"])
def test_an_id_that_a_file_registers_is_known_in_a_worker(tmp_path, entry):
    robot(tmp_path, new=f"gymnasium.register('Robot-v0', {entry})\ndef make(): return gymnasium.make('Robot-v0')")
    assert first_reward(resolve(f"{tmp_path / 'robot.py'}:Robot-v0")) == 2
    sent = cloudpickle.dumps(resolve(f"{tmp_path / 'robot.py'}:make"))
    del gymnasium.registry["Robot-v0"]
    assert first_reward(cloudpickle.loads(sent)) == 2


@pytest.mark.parametrize(
    ("old", "new"), [(", options=None", ""), ("    def step(", "    def close(self): 1 / 0\n    def step(")]
)
def test_a_reset_without_options_and_a_broken_close_do_no_harm(tmp_path, old, new):
    task = robot(tmp_path, old, new)
    assert hs.train(task, env={"max_episode_steps": 5}, steps=200, workers=1).score == 10
    assert hs.show(task)["repeats"]


@pytest.mark.skipif(sys.platform == "win32", reason="there, every absolute path has a colon")
def test_a_path_with_a_colon(tmp_path):
    assert first_reward(resolve(robot(tmp_path / "C:"))) == 2


def test_neighbours_of_the_same_name_are_kept_apart(tmp_path):
    old, new = resolve(robot(tmp_path / "old")), resolve(robot(tmp_path / "new", reward=5.0))
    assert (first_reward(old), first_reward(new)) == (2, 5)


def test_identity_follows_code_and_keywords(tmp_path):
    same = resolve(robot(tmp_path / "a")).identity()
    assert resolve(robot(tmp_path / "b")).identity() == same
    assert resolve(robot(tmp_path / "c", reward=1.0)).identity() != same
    assert resolve(robot(tmp_path / "d", "np.ones", "np.zeros")).identity() != same
    assert resolve(robot(tmp_path / "a"), {"gain": 2}).identity() != same

    def pendulum(gravity):
        return resolve(lambda: gymnasium.make("Pendulum-v1", g=gravity)).identity()

    assert pendulum(1.0) == pendulum(1.0) != pendulum(2.0)


@pytest.mark.parametrize("task", ["CliffWalking-v1", "CartPole-v1", "MountainCar2D"])
def test_the_limit_can_be_set_for_any_task(task):
    resolved = resolve(task, {"max_episode_steps": 3000})
    assert resolved.max_steps == 3000 and not resolved.notes


def test_masks_are_noticed():
    assert resolve("Taxi").masked and resolve("JobScheduling2").masked and not resolve("FrozenLake-v1").masked


def car_with(action_names):
    env = gymnasium.make("MountainCar-v0").unwrapped
    env.action_names = action_names
    return resolve(env)


@pytest.mark.parametrize(
    "names",
    [
        np.array(["left", "idle", "right"]),
        {2: "right", 0: "left", 1: "idle"},
        {"right": 2, "left": 0, "idle": 1},
        enum.IntEnum("Action", "left idle right", start=0),
    ],
)
def test_names_are_read_as_environments_keep_them(names):
    assert car_with(names).interface.actions == ("left", "idle", "right")


@pytest.mark.parametrize("names", [["push"], ["a", "a", "b"], "abc", {"a", "b", "c"}, len, 3])
def test_names_that_do_not_fit_are_passed_over_with_a_note(names):
    task = car_with(names)
    assert not task.interface.named_actions and "action_names is not used: it must list 3" in task.notes[0]


def test_names_are_not_taken_from_beneath_a_wrapper():
    env = gymnasium.make("headstart/MountainCar2D-v0")
    assert resolve(env).interface.inputs == ("x", "vx")
    assert not resolve(gymnasium.wrappers.TransformObservation(env, np.flip, None)).interface.named_inputs


@pytest.mark.parametrize(
    ("task", "keywords", "message"),
    [
        ("mountaincar3d", {}, "did you mean MountainCar3D"),
        ("CartPole-v9", {}, "did you mean CartPole-v"),
        ("missing.py:Robot", {}, "no file missing.py"),
        ("robot.py", {}, "robot.py:ClassName"),
        ("no_such_module:Robot-v0", {}, "No module named"),
        ("MountainCar2D", {"gravity": 2}, "leave out gravity"),
        ("Pendulum-v1", {"gravity": 2}, "unexpected keyword argument 'gravity'"),
        ("CartPole-v1", {"max_episode_steps": 0}, "max_episode_steps must be"),
        (gymnasium.make_vec("CartPole-v1"), {}, "is a vector environment.*makes one of its environments"),
        (42, {}, "42 is not a task"),
        (lambda: None, {}, "not a gymnasium.Env"),
    ],
)
def test_mistakes_in_naming(task, keywords, message):
    with pytest.raises(HeadstartError, match=message):
        resolve(task, keywords)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("class Robot", "class Rover", "has no 'Robot'; it defines Wheel, Rover"),
        ("gain=1.0):", "gain=1.0)", "robot.py, line 14: SyntaxError"),
        ("robot_parts.REWARD", "1 / 0", "robot.py, line 22: ZeroDivisionError"),
        ("import robot_parts", "raise SystemExit(1)", "robot.py, line 4: SystemExit"),
        ("False, False", "False", "four values, as in the old Gym API"),
        ("float32), {}", "float32)", "one value, as in the old Gym API"),
        (", *, seed=None, options=None", "", "`seed`.*old Gym API"),
        ("robot_parts.REWARD", "np.ones(2)", r"array of shape \(2,\) as its reward"),
        ("robot_parts.REWARD", "np.nan", "reward NaN"),
        ("np.ones(2, np.float32)", "np.array([0, np.nan])", r"NaN in the input obs\[1\]"),
        ("np.ones(2", "np.ones(3", "does not fit the observation space"),
    ],
)
def test_mistakes_in_an_environment(tmp_path, old, new, message):
    with pytest.raises(HeadstartError, match=message):
        describe(resolve(robot(tmp_path, old, new)))


@pytest.mark.parametrize(("source", "repeats"), [("self.np_random", True), ("np.random.default_rng()", False)])
def test_the_description_says_whether_a_task_repeats(tmp_path, source, repeats):
    found = describe(resolve(robot(tmp_path, "robot_parts.REWARD", f"{source}.random()")))
    assert found["repeats"] is repeats and found["steps_per_second"] > 0 and found["inputs"] == ["obs[0]", "obs[1]"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inputs": ["x"]}, "inputs must be a dict"),
        ({"inputs": {"x": (1, 0)}}, "inputs must be a dict"),
        ({"actions": 3}, "actions must be a list"),
        ({"actions": ["go", "go"]}, "different names"),
        ({"state_size": 1}, "state_size"),
        ({"max_steps": 0}, "max_steps"),
    ],
)
def test_mistakes_in_a_compiled_task(change, message):
    with pytest.raises(HeadstartError, match=message):
        replace(MOUNTAIN_CAR_2D, **change)


def test_a_fingerprint_passes_through_cycles_and_compiled_functions():
    class Node:
        neighbours = frozenset()

    first, second, double = Node(), Node(), numba.njit(lambda x: 2 * x)
    first.neighbours, second.neighbours = {second}, {first}
    before = user_code.fingerprint([first, double])
    assert double(2) == 4 and user_code.fingerprint([first, double]) == before
    second.cost = 1
    assert user_code.fingerprint([first, double]) != before
