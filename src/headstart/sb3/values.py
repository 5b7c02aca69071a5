"""A model's settings and spaces as JSON values, from live objects or from the records of their pickles, and back.

Only the classes that are listed here are ever built, so a file cannot choose what runs.
"""

import copy
import functools
import math
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common import buffers, noise, utils
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.type_aliases import TrainFreq
from stable_baselines3.her import HerReplayBuffer

from headstart.sb3.pickles import Record

PROGRESS = np.linspace(0, 1, 101)  # where a schedule that is code is sampled


class UnreadableError(ValueError):
    """A value that only its own code could rebuild. The message names it."""


def class_name(kind: Any) -> str:
    """The module and name of a class, or of the one that a pickle names."""
    return kind.name if issubclass(kind, Record) else f"{kind.__module__}.{kind.__qualname__}"


_CLASSES = {
    class_name(kind): kind
    for kind in (
        *(getattr(torch.nn, name) for name in torch.nn.modules.activation.__all__),
        *(kind for kind in vars(torch.optim).values() if isinstance(kind, type)),
        *(torch.nn.Identity, RMSpropTFLike, buffers.NStepReplayBuffer, HerReplayBuffer),
    )
}
_NOISE = {"mean": "_mu", "sigma": "_sigma"}
_LINE = {name: name for name in ("start", "end", "end_fraction")}
_OBJECTS: dict[str, tuple[Any, dict[str, str]]] = {  # how each is built, and the attribute that holds each argument
    "Box": (spaces.Box, {"low": "low", "high": "high", "dtype": "dtype"}),
    "Discrete": (spaces.Discrete, {"n": "n", "start": "start"}),
    "MultiDiscrete": (spaces.MultiDiscrete, {"nvec": "nvec", "dtype": "dtype"}),
    "MultiBinary": (spaces.MultiBinary, {"n": "n"}),
    "Dict": (lambda parts: spaces.Dict(list(parts.items())), {"parts": "spaces"}),
    "NormalActionNoise": (noise.NormalActionNoise, _NOISE),
    "OrnsteinUhlenbeckActionNoise": (noise.OrnsteinUhlenbeckActionNoise, _NOISE | {"theta": "_theta", "dt": "_dt"}),
    "LinearSchedule": (utils.LinearSchedule, _LINE),
}
_WRAPPERS = {"FloatSchedule": "value_schedule", "ConstantSchedule": "val", "VectorizedActionNoise": "_base_noise"}
_CLOSURES = {  # what those schedules were before version 2.6.1, and the names that they close over
    "get_schedule_fn.<locals>.<lambda>": ("FloatSchedule", ("value_schedule",)),
    "constant_fn.<locals>.func": ("ConstantSchedule", ("val",)),
    "get_linear_fn.<locals>.func": ("LinearSchedule", ("end", "end_fraction", "start")),
}
_LIBRARIES = ("stable_baselines3.", "gymnasium.spaces.", "gym.spaces.")


def to_json(value: Any) -> Any:
    """The value, with an object's kind as its first key. What cannot be rebuilt is `{"unknown": its name}`."""
    if isinstance(value, Record):
        value = _recovered(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        return {"array": to_json(value.tolist()), "dtype": value.dtype.name}
    if isinstance(value, np.dtype):
        return value.name
    if isinstance(value, TrainFreq):
        value = value.frequency, value.unit.value
    if isinstance(value, list):
        return [to_json(part) for part in value]
    if isinstance(value, tuple):
        return {"tuple": to_json(list(value))}
    if isinstance(value, dict):
        return {"dict": [[str(key), to_json(part)] for key, part in value.items()]}
    if isinstance(value, type):
        return {"class" if class_name(value) in _CLASSES else "unknown": class_name(value)}
    return _object_to_json(value)


def from_json(value: Any) -> Any:
    """The inverse of `to_json`."""
    match value:
        case list():
            return [from_json(part) for part in value]
        case {"float": text}:
            return float(text)
        case {"array": numbers, "dtype": dtype}:
            return np.array(from_json(numbers), dtype)
        case {"tuple": parts}:
            return tuple(from_json(parts))
        case {"dict": pairs}:
            return {key: from_json(part) for key, part in pairs}
        case {"class": name}:
            return _CLASSES[name]
        case {"object": name, "arguments": arguments}:
            return _OBJECTS[name][0](**from_json(arguments))
        case {"schedule": samples}:
            return functools.partial(np.interp, xp=PROGRESS, fp=samples)
        case {"unknown": name}:
            raise UnreadableError(name)
    return value


def copied(value: Any) -> Any:
    """A live setting as a file would give it, if a file can."""
    try:
        return from_json(to_json(value))
    except UnreadableError:
        return copy.deepcopy(getattr(value, "base_noise", value))


def _object_to_json(value: Any) -> Any:
    name = class_name(type(value))
    state = value.state if isinstance(value, Record) else getattr(value, "__dict__", {})
    kind = name.rpartition(".")[2] if name.startswith(_LIBRARIES) else None
    if isinstance(value, Record) and name.endswith("._make_function"):
        name = f"the function {state['__qualname__']}"
        if state["__module__"] == "stable_baselines3.common.utils" and state["__qualname__"] in _CLOSURES:
            kind, names = _CLOSURES[state["__qualname__"]]
            state = dict(zip(names, (cell.arguments[0] for cell in state["__closure__"]), strict=True))
    if kind in _WRAPPERS:
        return to_json(state[_WRAPPERS[kind]])
    if kind in _OBJECTS:
        arguments = {argument: state[held] for argument, held in _OBJECTS[kind][1].items()}
        return {"object": kind, "arguments": to_json(arguments)}
    return {"unknown": name}


def schedule_to_json(schedule: Any) -> Any:
    """As `to_json`, but a live function is kept as its values."""
    plain = to_json(schedule)
    if isinstance(plain, dict) and "unknown" in plain:
        return {"schedule": [float(schedule(progress)) for progress in PROGRESS.tolist()]}
    return plain


def _recovered(record: Record) -> Any:
    """The array, number or container that a record stands for; or the record."""
    library, name = record.name.partition(".")[0], record.name.rpartition(".")[2]
    match library, name, record.arguments:
        case "numpy", "dtype", (str(code), *_) if code[:1] in "biuf":
            return np.dtype(code).newbyteorder(record.state[1])
        case "numpy", "scalar", (dtype, content):
            return _array(content, dtype, (), "C")[()]
        case "numpy", "_frombuffer", (content, dtype, shape, order, *_):
            return _array(content, dtype, shape, order)
        case "numpy", "_reconstruct", _:
            _, shape, dtype, by_columns, content = record.state
            return _array(content, dtype, shape, "F" if by_columns else "C")
        case "collections", "OrderedDict", _:
            return record.entries
        case "stable_baselines3", "TrainFreq", (frequency, unit):
            return frequency, unit.arguments[0]
        case "stable_baselines3", "GoalSelectionStrategy", (number,):
            return ("future", "final", "episode")[number]
    return record


def _array(content: bytes, dtype: Record, shape: tuple[int, ...], order: Any) -> np.ndarray:
    return np.frombuffer(content, _recovered(dtype)).reshape(shape, order=order)


def shown(value: Any) -> Any:
    """A setting as people would write it, in JSON values."""
    if isinstance(value, dict):
        return {name: shown(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [shown(part) for part in value]
    return value if to_json(value) is value else getattr(value, "__name__", None) or repr(value)
