"""An agent from a live model, or from its `.zip` without running any code from the file."""

import base64
import functools
import inspect
import io
import json
import weakref
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.vec_env import VecFrameStack, unwrap_vec_wrapper

from headstart.core import storage
from headstart.core.errors import HeadstartError, whole
from headstart.sb3 import EXTRAS, pickles, spaces, values
from headstart.sb3.agents import SCHEDULES, Agent, from_extras
from headstart.sb3.algorithms import ALGORITHMS, Algorithm, Weights
from headstart.sb3.normalised import LAST_OBSERVATIONS, check_not_normalised
from headstart.sb3.normaliser import Normaliser
from headstart.tasks.interface import Interface
from headstart.tasks.spaces import interface_of

MAX_ENVIRONMENTS = 1 << 16

_SUPPORTED = f"headstart rewires {', '.join(ALGORITHMS)}, with MlpPolicy or MultiInputPolicy"
_POLICIES = {  # the algorithm that each module's policies belong to, unless the settings show another
    "stable_baselines3.common.policies": "PPO",
    "stable_baselines3.sac.policies": "SAC",
    "stable_baselines3.td3.policies": "TD3",
    "stable_baselines3.dqn.policies": "DQN",
    "sb3_contrib.tqc.policies": "TQC",
    "sb3_contrib.common.maskable.policies": "MaskablePPO",
}
_FIELDS = ("policy_class", "observation_space", "action_space", "n_envs", "num_timesteps", "_stats_window_size")
_BUFFERS = ("stable_baselines3.common.buffers.", "sb3_contrib.common.maskable.buffers.")
_EXTRACTORS = tuple(f"stable_baselines3.common.torch_layers.{kind}Extractor" for kind in ("Flatten", "Combined"))
_MOMENTS = ({"step", "exp_avg", "exp_avg_sq"}, {"step", "square_avg"})  # Adam's and RMSprop's


# The agent that each of our own models was built from: it has the names and the lineage.
built_from: "weakref.WeakKeyDictionary[Any, Agent]" = weakref.WeakKeyDictionary()


def from_model(model: Any) -> Agent:
    """A copy of the model, with the `VecNormalize` that is attached to it."""
    algorithm = ALGORITHMS.get(name := type(model).__name__)
    if algorithm is None or type(model) is not algorithm.model_class:
        raise HeadstartError(f"{_SUPPORTED}, and this is a {name}; `imitate` it, and use the student")
    data = vars(model)
    _check_wrappers(model)
    if part := _foreign_part(algorithm, data):
        raise HeadstartError(f"{_SUPPORTED}, and this {name} has a {part}; `imitate` it, and use the student")
    settings = {name: values.copied(value) for name, value in _settings(algorithm, data).items()}
    agent = _agent(algorithm, settings, data, {})
    if model.get_env() is None:
        check_not_normalised(agent, data)
    if origin := built_from.get(model):
        steps = model.num_timesteps - model._num_timesteps_at_start
        since = (agent.lineage[0] | {"steps": steps},) if model.start_time else ()
        agent = replace(agent, spaces=origin.spaces, lineage=(*origin.lineage, *since), notes=origin.notes)
    return snapshot(model, agent)


def teacher(model: Any) -> Any:
    """The model's agent; or, if it is of another kind, its `predict` behind its `VecNormalize`."""
    _check_wrappers(model)
    algorithm = ALGORITHMS.get(type(model).__name__)
    known = algorithm and type(model) is algorithm.model_class and not _foreign_part(algorithm, vars(model))
    if known and not spaces.flaw(model.observation_space, model.action_space):
        return from_model(model)
    if (wrapper := model.get_vec_normalize_env()) is None:
        return model

    @functools.wraps(model.predict)
    def predict(observation: Any, **keywords: Any) -> Any:
        return model.predict(wrapper.normalize_obs(observation), **keywords)

    return predict


def _check_wrappers(model: Any) -> None:
    if unwrap_vec_wrapper(model.get_env(), VecFrameStack):
        raise HeadstartError(
            "the model hears stacked frames, which headstart cannot take from a VecFrameStack; "
            "`imitate` a function that stacks the frames and asks the model"
        )


def snapshot(model: Any, like: Agent) -> Agent:
    """The agent `like`, with the model's present weights and statistics."""
    wrapper = model.get_vec_normalize_env()
    states = model.get_parameters() | {"pytorch_variables": vars(model)}
    normaliser = wrapper and Normaliser.of(wrapper, like.spaces)
    return replace(like, **_arrays(like.algorithm, states), normaliser=normaliser, timesteps=model.num_timesteps)


def from_zip(path: Path) -> Agent:
    """What `model.save` wrote there. Its pickles are only read, and PyTorch loads nothing but tensors."""
    if path.suffix.lower() == ".pkl":
        raise HeadstartError(
            f"{path} is a pickle, and opening one can run code; if it is a VecNormalize, load it and its model in "
            "Python, and pass the model with that environment attached"
        )
    with storage.reading(path, "Stable-Baselines3"), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > storage.MAX_BYTES:
            raise HeadstartError(f"{path} unpacks to more than {storage.MAX_BYTES >> 20} MB, the limit for an agent")
        fields = json.loads(archive.read("data"))
        algorithm = _algorithm(path, _field(fields["policy_class"]), fields)
        names = [*algorithm.setting_names, *_FIELDS, *LAST_OBSERVATIONS]
        data = {name: _field(fields[name]) for name in names if name in fields}
        if not isinstance(data["policy_kwargs"], dict):
            raise _unreadable(path, "has policy_kwargs that only their code could rebuild")
        if part := _foreign_part(algorithm, data):
            raise _unreadable(path, f"has a {part}", "pass the model to `imitate`")
        settings, notes = _read_settings(path, algorithm, _settings(algorithm, data))
        data |= {name: _rebuilt(path, name, data[name]) for name in ("observation_space", "action_space")}
        states = {
            name.removesuffix(".pth"): torch.load(io.BytesIO(archive.read(name)), "cpu", weights_only=True)
            for name in archive.namelist()
            if name.endswith(".pth")
        }
        agent = _agent(algorithm, settings, data, _arrays(algorithm, states))
        if EXTRAS in archive.namelist():
            extras = json.loads(archive.read(EXTRAS))
            named = replace(agent.spaces, interface=Interface.from_json(extras["interface"]))
            agent = replace(agent, spaces=named, **from_extras(extras))
        else:
            check_not_normalised(agent, data, path)
        agent.actor.values(np.zeros(len(agent.interface.inputs)))  # raises unless the shapes fit
        return replace(agent, notes=(*agent.notes, *notes))


def _field(field: Any) -> Any:
    pickled = isinstance(field, dict) and ":serialized:" in field
    if not pickled:
        return field
    try:
        return pickles.read(base64.b64decode(field[":serialized:"]))
    except Exception:  # it asks for more than a record can stand for
        return pickles.named(str(field.get(":type:")))()


def _algorithm(path: Path, policy: Any, fields: dict[str, Any]) -> Algorithm:
    """A file does not name its algorithm, so it is told by its policy and its settings."""
    policy_name = values.class_name(policy) if isinstance(policy, type) else "class of its own"
    name = _POLICIES.get(policy_name.rpartition(".")[0], f"model with a {policy_name.rpartition('.')[2]}")
    if name == "PPO" and "clip_range" not in fields:
        name = "TRPO" if "cg_damping" in fields else "A2C"
    if name == "TD3" and (fields.get("policy_delay"), fields.get("target_noise_clip")) == (1, 0):
        name = "DDPG"
    if name not in ALGORITHMS:
        raise _unreadable(path, f"holds a {name}, and {_SUPPORTED}", "pass the model to `imitate`")
    return ALGORITHMS[name]


def _foreign_part(algorithm: Algorithm, data: dict[str, Any]) -> str | None:
    """The name of a policy or features extractor whose layers are not known."""
    policies = [
        values.class_name(algorithm.model_class.policy_aliases[name]) for name in ("MlpPolicy", "MultiInputPolicy")
    ]
    parts = (data["policy_class"], policies), (data["policy_kwargs"].get("features_extractor_class"), _EXTRACTORS)
    for part, known in parts:
        if part is not None and not (isinstance(part, type) and values.class_name(part) in known):
            return values.class_name(part).rpartition(".")[2] if isinstance(part, type) else "class of its own"
    return None


def _settings(algorithm: Algorithm, data: dict[str, Any]) -> dict[str, Any]:
    """The constructor's keywords, without what a model works out from its spaces."""
    held = data | {"stats_window_size": data.get("_stats_window_size", 100)}
    settings = {name: held[name] for name in algorithm.setting_names if name in held}
    keywords = settings["policy_kwargs"].items()
    settings["policy_kwargs"] = {name: value for name, value in keywords if not name.startswith("features_extractor")}
    for name in {"rollout_buffer_class", "replay_buffer_class"} & settings.keys():
        if isinstance(kind := settings[name], type) and values.class_name(kind).startswith(_BUFFERS):
            chosen = values.class_name(kind).endswith("NStepReplayBuffer") and settings.get("n_steps") == 1
            settings[name] = kind if chosen else None
    return settings


def _read_settings(path: Path, algorithm: Algorithm, records: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    settings, notes = {}, []
    for name, record in records.items():
        if name not in (*SCHEDULES, "action_noise"):
            settings[name] = _rebuilt(path, name, record)
            continue
        try:
            settings[name] = values.from_json(values.to_json(record))
        except values.UnreadableError:
            settings[name] = inspect.signature(algorithm.model_class).parameters[name].default
            notes.append(
                f"The {name} in {path.name} is code, which was not run, so {algorithm.name}'s default, "
                f"{settings[name]}, stands in for it. To keep yours, load the file in Python and pass the model."
            )
    return settings, notes


def _rebuilt(path: Path, name: str, record: Any) -> Any:
    try:
        return values.from_json(values.to_json(record))
    except values.UnreadableError as error:
        raise _unreadable(path, f"has {error} in its {name}, which only its code could rebuild") from None


def _unreadable(path: Path, why: str, then: str = "pass the model") -> HeadstartError:
    return HeadstartError(f"{path} {why}; load it in Python and {then}")


def _agent(algorithm: Algorithm, settings: dict[str, Any], data: dict[str, Any], arrays: dict[str, Weights]) -> Agent:
    observations, actions = values.copied(data["observation_space"]), values.copied(data["action_space"])
    spaces.check("the model", observations, actions)
    return Agent(
        algorithm,
        settings,
        whole("the model's n_envs", data["n_envs"], most=MAX_ENVIRONMENTS),
        spaces.Spaces(observations, actions, interface_of(observations, actions)),
        arrays.get("weights", {}),
        arrays.get("moments", {}),
        normaliser=None,
        lineage=({"learner": algorithm.name, "steps": int(data["num_timesteps"])},),
        timesteps=int(data["num_timesteps"]),
    )


def _arrays(algorithm: Algorithm, states: dict[str, Any]) -> dict[str, Any]:
    """The weights and moments in a model's `state_dict`s. Momentum belongs to the old task, and is left."""
    weights = {name: _array(tensor) for name, tensor in states["policy"].items()}
    moments: Weights = {}
    for optimiser, prefix in algorithm.optimisers.items():
        names = [name for name in weights if name.startswith(prefix)]
        for number, state in states.get(optimiser, {}).get("state", {}).items():
            if state.keys() in _MOMENTS:
                moments |= {f"{key}/{names[number]}": _array(state[key]) for key in state if key != "exp_avg"}
    if (temperature := (states.get("pytorch_variables") or {}).get("log_ent_coef")) is not None:
        weights["log_ent_coef"] = _array(temperature)
    return {"weights": weights, "moments": moments}


def _array(tensor: Any) -> np.ndarray:
    return torch.as_tensor(tensor).detach().cpu().numpy().astype(np.float32)
