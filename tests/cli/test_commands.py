"""The command as a user meets it, in a folder of their own."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import headstart as hs
from headstart.cli import main

ROBOT = """\
import pathlib
import gymnasium
import numpy as np

print("a user's own chatter")

class Old(gymnasium.Env):
    input_names, action_names = ["offset"], ["back", "forward"]
    taken = 0

    def __init__(self, stride=0.1):
        self.stride = stride
        self.observation_space = gymnasium.spaces.Box(-9, 9, (len(self.input_names),))
        self.action_space = gymnasium.spaces.Discrete(len(self.action_names))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.offset, self.clock = self.np_random.uniform(-1, 1), 0
        return self.observe(), {}

    def step(self, action):
        Old.taken += 1
        if Old.taken == 3000 and pathlib.Path("press-ctrl-c").exists():
            raise KeyboardInterrupt
        self.offset += self.stride * (-1, 1, 0)[action]
        self.clock += 1
        return self.observe(), -abs(self.offset), False, self.clock == 10, {}

    def observe(self):
        return np.float32([getattr(self, name) / 2 for name in self.input_names])

class New(Old):
    input_names, action_names = ["clock", "offset"], ["back", "forward", "wait"]
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("robot") / "robot.py"
    path.write_text(ROBOT)
    return hs.train(f"{path}:Old", steps=6000, workers=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, trained):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("robot.py").write_text(ROBOT)
    Path("line.csv").write_text("1,0,2\n9,inf,0\n")
    np.savetxt("a.csv", hs.Maze.random(8, seed=1).costs, delimiter=",")
    np.save("b.npy", hs.Maze.random(8, seed=2).costs)
    trained.policy.save("old.npz")


@pytest.fixture
def run(capsys):
    def run(line):
        capsys.readouterr()
        assert main(shlex.split(line)) == 0
        out = capsys.readouterr().out
        return json.loads(out) if "--json" in line else out

    return run


def test_help_and_tasks_load_nothing_heavy():
    heavy = "{'numba', 'scipy', 'matplotlib', 'cma', 'PIL'} & set(sys.modules)"
    code = f"import sys; from headstart.cli import main; main(['--help']); main(['tasks']); assert not {heavy}"
    out = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "compare" in out and "DoublePoleNoVel" in out


def test_python_dash_m_gives_the_exit_status():
    assert subprocess.run([sys.executable, "-m", "headstart", "trian"], capture_output=True).returncode == 2


def test_the_command_gives_pythons_numbers(run, trained):
    result = run("train robot.py:Old --steps 6k --workers 1 -o out/old.npz --json")
    assert (result["steps"], result["test_steps"], result["score"]) == (
        trained.steps,
        trained.test_steps,
        trained.score,
    )
    assert [path.name for path in Path("out").iterdir()] == ["old.npz"]
    returns = hs.evaluate(trained.policy, "robot.py:Old", episodes=30, seed=1, workers=1)
    result = run("evaluate out/old.npz robot.py:Old --episodes 30 --seed 1 --workers 1 --json")
    assert (result["mean"], result["episodes"]) == (returns.mean(), 30)
    assert result["mean"] > -3  # standing still would give -5


def test_a_robot_gains_a_sensor_and_an_action(run):
    assert "offset" in run("transfer old.npz robot.py:New --dry-run --save-mapping wires.json -o new.npz")
    assert not Path("new.npz").exists()
    line = "transfer old.npz robot.py:New --method mapping --mapping wires.json --steps 2k --workers 1 -o new.npz"
    assert "Saved new.npz" in run(line)
    assert [entry["task"] for entry in run("show new.npz --json")["lineage"]] == ["Old", "New"]


def test_an_interrupted_run_resumes_to_the_same_policy(run, trained, capsys):
    line = "train robot.py:Old --steps 6k --workers 1 -o again.npz"
    Path("press-ctrl-c").touch()
    assert main(line.split()) == 130
    assert "interrupted" in capsys.readouterr().err
    assert Path("again.npz.checkpoint").exists() and hs.load("again.npz").lineage[-1]["unfinished"]
    Path("press-ctrl-c").unlink()
    run(line)
    assert hs.load("again.npz").stored().digest() == trained.policy.stored().digest()


def test_several_sources_are_ranked_and_the_choice_is_named(run):
    hs.train("MountainCar2D", steps=2000, workers=1, output="sources/car.npz")
    Path("old.npz").rename("sources/old.npz")
    assert "source 1 (sources/old.npz)" in run("transfer sources robot.py:New --dry-run")
    text = run("transfer sources/car.npz sources/old.npz robot.py:New --steps 2k --workers 1")
    assert "Of 2 sources, source 1 (sources/old.npz) was chosen." in text


def test_imitate(run):
    assert "Saved small.npz" in run("imitate old.npz robot.py:Old --steps 2k --workers 1 -o small.npz")
    assert run("evaluate small.npz robot.py:Old --workers 1 --json")["mean"] > -3


def test_changed_physics_is_one_command(run):
    line = "compare robot.py:Old robot.py:Old --source-env stride=0.2 --source-steps 2k --steps 1k --seeds 2"
    result = run(f"{line} --methods auto,reservoir --workers 1 -o study --json")
    assert list(result["methods"]) == ["scratch", "auto", "reservoir"]
    source, target = result["settings"]["source"], result["settings"]
    assert (source["steps"], target["steps"]) == (2000, 1000) and source["task"] != target["task"]
    assert "--source-env stride=0.2" in Path("study/report.html").read_text(encoding="utf-8")
    assert run("report study --json")["methods"] == result["methods"]


def test_maps_go_through_the_same_verbs(run):
    run("train a.csv b.npy --workers 1 -o patches.npz")
    run("transfer patches.npz line.csv --start 1,0 --goal 1,2 --episodes 20 -o route.npz --workers 1")
    assert run("evaluate route.npz line.csv --start 1,0 --goal 1,2 --json")["mean"] == -7
    study = run("compare patches.npz a.csv --episodes 5 --seeds 2 --workers 1 --json")
    assert study["methods"]["auto"]["verdict"] in ("helped", "hurt", "inconclusive")


def test_show(run):
    facts = run("show line.csv --start 1,0 --goal 1,2 --json")
    assert (facts["height"], facts["width"], facts["free"], facts["optimal_cost"]) == (2, 3, 5, 7)
    assert "steps a second" in run("show CartPole-v1")
    assert run("show robot.py:New --env max_episode_steps=5 --json")["max_steps"] == 5
    assert "back, forward" in run("show old.npz -o old.png")
    assert Path("old.png").read_bytes().startswith(b"\x89PNG")


def test_export_writes_beside_the_policy(run):
    onnx = pytest.importorskip("onnx")
    assert run("export old.npz --json") == {"output": "old.onnx"}
    onnx.checker.check_model("old.onnx")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("trian", "Did you mean 'train'"),
        ("train", "Missing argument"),
        ("train Nope", "unknown task 'Nope'"),
        ("train robot.py:Old --steps lots", "not a count"),
        ("train robot.py:Old --steps 0", "steps must be"),
        ("train robot.py:Old --seed -1", "seed must be"),
        ("train robot.py:Old --workers 0", "workers must be"),
        ("train robot.py:Old --learner q", "unknown learner"),
        ("train robot.py:Old --env stride", "NAME=VALUE"),
        ("train robot.py:Old --epsilon 0.1", "epsilon is for maps"),
        ("train robot.py:Old a.csv", "one environment"),
        ("train robot.py:Old -o .", "is a folder"),
        ("train robot.py:Old -o a.csv/policy.npz", "not a writable folder"),
        ("train robot.py:Old -o robot.py", "would be lost"),
        ("train robot.py:Old -o b.npy", "would be lost"),
        ("train a.csv -o old.npz", "no patch-dictionary"),
        ("transfer old.npz robot.py:New -o old.npz", "an input of this command"),
        ("transfer . robot.py:New -o ./old.npz", "an input of this command"),
        ("transfer old.npz robot.py:New --source-task robot.py:Old", "source_task is for Stable-Baselines3"),
        ("imitate old.npz robot.py:Old -o old.npz", "an input of this command"),
        ("train robot.py:Old --minutes 0", "minutes must be"),
        ("train a.csv --until 3", "until is for environments"),
        ("train a.csv --units 3", "units is for environments"),
        ("transfer missing.npz robot.py:New -o old.npz", "cannot read missing.npz"),
        ("transfer robot.py:Old robot.py:New", "the source must be"),
        ("transfer old.npz robot.py:New --method magic", "unknown method"),
        ("transfer old.npz robot.py:New --input offset=nope -o new.npz", "nope"),
        ("transfer old.npz a.csv", "source must be maps"),
        ("transfer old.npz robot.py:New --dry-run --save-mapping old.npz", "would be lost"),
        ("evaluate old.npz robot.py:New", "does not fit"),
        ("compare robot.py:New old.npz", "the task comes last"),
        ("compare old.npz robot.py:New --source-env stride=1", "leave out source_env"),
        ("show CartPole-v1 -o picture.png", "pictures"),
        ("export old.npz -o old.npz", "would be lost"),
        ("report nowhere", "nowhere"),
        ("reproduce everything", "reservoir, sparse"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(line, cause, capsys):
    def files():
        return {path: path.read_bytes() for path in Path().iterdir()}

    before = files()
    assert main(line.split()) == 2
    out, error = capsys.readouterr()
    (message,) = [text for text in error.splitlines() if "chatter" not in text]
    assert cause in message and not out and files() == before
