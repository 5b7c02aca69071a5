import base64
import functools
import importlib.util
import json
import pickle
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_toys import CONTINUOUS, Puck, Rewired, algorithm, choice, expert, model, true_mapping
from stable_baselines3.common import utils
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import headstart as hs
from headstart import sb3
from headstart.cli import main

STATE = np.array([0.3, -0.2, 0.1])
OLD, NEW = (f"{Path(__file__).parents[1]}/sb3_toys.py:{name}" for name in ("Puck", "Rewired"))


def saved(built, folder, name="model.zip"):
    built.save(folder / name)
    return folder / name


def replaced(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


class Marker:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("name", [*CONTINUOUS, "DQN", "MaskablePPO"])
def test_an_ordinary_zip_gives_all_that_the_model_does(name, tmp_path):
    settings = {"policy_kwargs": {"activation_fn": torch.nn.ELU}, "learning_rate": utils.LinearSchedule(1e-3, 1e-4, 1)}
    if name == "TD3":
        settings |= {"action_noise": NormalActionNoise(np.zeros(2), np.ones(2)), "train_freq": (1, "episode")}
    built = model(name, functools.partial(Puck, name not in CONTINUOUS), **settings)
    agent = hs.load(saved(built, tmp_path))
    assert agent.stored().digest() == sb3.agent(built).stored().digest()
    assert agent.act(STATE) == pytest.approx(choice(built, STATE), abs=1e-5)
    assert (hs.show(agent)["algorithm"], agent.notes) == (name, ())

    agent.save(tmp_path / "agent.npz")
    assert hs.load(tmp_path / "agent.npz").stored().digest() == agent.stored().digest()


def test_the_schedules_of_older_versions_are_read(tmp_path):
    built = model("PPO", Puck)
    with warnings.catch_warnings(action="ignore"):
        built.clip_range, built.learning_rate = utils.get_schedule_fn(0.15), utils.get_linear_fn(0.5, 0.1, 0.8)
    settings = hs.load(saved(built, tmp_path)).settings
    assert (settings["clip_range"], settings["learning_rate"](0.6)) == (0.15, pytest.approx(0.3))


def test_a_schedule_that_is_code_is_named_in_a_file_and_kept_from_a_model(tmp_path):
    built = model("PPO", Puck, learning_rate=lambda progress: 0.01 * progress)
    run = hs.transfer(saved(built, tmp_path), Puck, steps=0)
    assert any("learning_rate" in note and "0.0003" in note for note in run.notes)
    run = hs.transfer(built, Puck, steps=0)
    assert (run.knowledge.lr_schedule(0.5), run.notes) == (0.005, ())


@pytest.mark.parametrize(
    "field", ["policy_class", "observation_space", "clip_range", "policy_kwargs", "_last_obs", "x"]
)
def test_a_pickle_in_the_data_is_not_run(field, tmp_path):
    path, marker = saved(model("PPO", Puck, steps=0), tmp_path), tmp_path / "marker"
    entry = {":type:": "x", ":serialized:": base64.b64encode(pickle.dumps(Marker(marker))).decode()}
    replaced(path, "data", lambda content: json.dumps(json.loads(content) | {field: entry}))
    if field in ("clip_range", "_last_obs", "x"):
        assert len(hs.evaluate(path, Puck, episodes=1)) == 1
    else:
        with pytest.raises(hs.HeadstartError, match="load it in Python"):
            hs.evaluate(path, Puck, episodes=1)
    assert not marker.exists()


def test_a_pickle_among_the_weights_or_beside_them_is_not_run(tmp_path):
    path, marker = saved(model("SAC", Puck, steps=0), tmp_path), tmp_path / "marker"
    (tmp_path / "vecnormalize.pkl").write_bytes(pickle.dumps(Marker(marker)))
    hs.show(path)
    with pytest.raises(hs.HeadstartError, match="pass the model"):
        hs.show(tmp_path / "vecnormalize.pkl")
    torch.save({"weight": Marker(marker)}, tmp_path / "weights")
    replaced(path, "policy.pth", lambda _: (tmp_path / "weights").read_bytes())
    with pytest.raises(hs.HeadstartError, match="damaged"):
        hs.show(path)
    assert not marker.exists()


def test_a_custom_activation_needs_the_model(tmp_path):
    class Sine(torch.nn.Module):
        def forward(self, values):
            return values.sin()

    built = model("PPO", Puck, policy_kwargs={"activation_fn": Sine})
    with pytest.raises(hs.HeadstartError, match=r"Sine in its policy_kwargs.*load it in Python and pass the model"):
        hs.show(saved(built, tmp_path))
    assert hs.transfer(built, Puck, steps=0).policy.act(STATE) == pytest.approx(choice(built, STATE), abs=1e-5)


class Extractor(FlattenExtractor):
    pass


@pytest.mark.parametrize(
    ("name", "named", "settings"),
    [
        ("DDPG", "DDPG", {}),
        ("TRPO", "TRPO", {}),
        ("QRDQN", "QRDQN", {}),
        ("PPO", "Extractor", {"policy_kwargs": {"features_extractor_class": Extractor}}),
    ],
)
def test_anything_else_is_refused_by_name(name, named, settings, tmp_path):
    task = functools.partial(Puck, name == "QRDQN")
    built = algorithm(name)("MlpPolicy", task(), **settings)
    for source in built, saved(built, tmp_path):
        with pytest.raises(hs.HeadstartError, match=f"{named}.*imitate"):
            hs.transfer(source, task, steps=0)


@pytest.mark.parametrize("name", ["PPO", "SAC"])
def test_a_model_without_its_vec_normalize_is_refused(name, tmp_path):
    path = saved(model(name, Puck, normalised=True), tmp_path)
    for source in path, algorithm(name).load(path):
        with pytest.raises(hs.HeadstartError, match=r"VecNormalize.*pass the model"):
            hs.evaluate(source, Puck)


def test_statistics_beside_a_file_count_only_if_they_are_its_own(tmp_path):
    def narrow():
        space = gym.spaces.Box(-np.inf, np.inf, (3,))
        return gym.wrappers.TransformObservation(Puck(), lambda state: np.float32(state + 9), space)

    built = model("SAC", narrow, normalised=True)
    built.get_vec_normalize_env().save(tmp_path / "statistics.pkl")
    hs.show(saved(model("SAC", narrow), tmp_path, "plain.zip"))
    with pytest.raises(hs.HeadstartError, match="VecNormalize"):
        hs.show(saved(built, tmp_path))


@pytest.mark.parametrize("name", ["PPO", "TD3"])
def test_a_saved_result_needs_no_headstart_and_loses_nothing(name, tmp_path):
    output, seen = tmp_path / "new.zip", Rewired.seen(STATE, 41.0)
    run = hs.transfer(model(name, Puck, normalised=True), Rewired, mapping=true_mapping(False), steps=0, output=output)
    statistics = tmp_path / "new.vecnormalize.pkl"
    fields = json.loads(zipfile.ZipFile(output).read("data")).values()
    pickles = [base64.b64decode(one[":serialized:"]) for one in fields if isinstance(one, dict) and ":type:" in one]
    assert not any(b"headstart" in content for content in (*pickles, statistics.read_bytes()))
    assert any("vecnormalize.pkl" in note for note in run.notes)

    plain = algorithm(name).load(output, env=VecNormalize.load(statistics, DummyVecEnv([Rewired])))
    assert choice(plain, seen).tolist() == choice(run.knowledge, seen).tolist()
    plain.learn(48)
    assert hs.load(output).stored().digest() == run.policy.stored().digest()


@pytest.mark.parametrize("name", ["sb3-agent.npz", "sb3-model.zip"])
def test_files_of_the_first_format_open(name):
    """Each holds `expert()` behind a `VecNormalize` with a mean of 0.1 and a variance of 4."""
    agent = hs.load(Path(__file__).parents[1] / "formats" / name)
    assert agent.act(STATE) == pytest.approx([-5 * 0.2 / 2, -3 * -0.3 / 2], abs=1e-5)


def test_the_users_own_files_are_not_written_over(tmp_path):
    path = saved(model("PPO", Puck, steps=0), tmp_path)
    (tmp_path / "new.vecnormalize.pkl").write_text("mine")
    for source, output in (path, path), (hs.load(path), path), (path, tmp_path / "new.zip"):
        with pytest.raises(hs.HeadstartError, match="would be lost"):
            hs.transfer(source, Puck, steps=0, output=output)
    with pytest.raises(hs.HeadstartError, match="would be lost"):
        hs.load(path).save(path)
    with pytest.raises(hs.HeadstartError, match=r"NAME\.zip"):
        hs.transfer(path, Puck, steps=0, output=tmp_path / "bare")


def test_stacked_frames_are_refused():
    built = algorithm("PPO")("MlpPolicy", VecFrameStack(VecNormalize(DummyVecEnv([Puck])), 2))
    for verb in hs.evaluate, hs.imitate:
        with pytest.raises(hs.HeadstartError, match="VecFrameStack"):
            verb(built, Puck)


def test_the_commands(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    expert().save("ppo.zip")
    assert main(["transfer", "ppo.zip", NEW, "--source-task", OLD, "--steps", "0", "-o", "new.zip"]) == 0
    assert (
        main(["imitate", "new.zip", NEW, "--steps", "1500", "--units", "0", "--workers", "1", "-o", "small.npz"]) == 0
    )
    for policy in "new.zip", "small.npz":
        capsys.readouterr()
        assert main(["evaluate", policy, NEW, "--episodes", "10", "--workers", "1", "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["mean"] > -2  # random play scores about -17
    assert main(["imitate", "ppo.zip", NEW]) == 2
    assert "the teacher has 3 inputs and the task 4" in capsys.readouterr().err


def test_a_zip_of_something_else_is_named(tmp_path):
    zipfile.ZipFile(tmp_path / "other.zip", "w").close()
    with pytest.raises(hs.HeadstartError, match=r"other\.zip.*Stable-Baselines3 did not save it"):
        hs.show(tmp_path / "other.zip")


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(hs.HeadstartError, match="pip install stable-baselines3 sb3-contrib"):
        hs.show("model.zip")


def test_nothing_else_imports_pytorch():
    program = "import sys, headstart.cli.commands, headstart.verbs; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
