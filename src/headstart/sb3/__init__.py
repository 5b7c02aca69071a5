"""Stable-Baselines3 agents as sources and policies. Only this package imports PyTorch, and this file does not."""

import importlib.util
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headstart.core import outputs
from headstart.core.errors import HeadstartError

if TYPE_CHECKING:
    from headstart.sb3.agents import Agent

KIND = "sb3-agent"
EXTRAS = "headstart.json"  # the member of a `.zip` that holds what Stable-Baselines3 has no place for


def is_model(thing: object) -> bool:
    """Is this a Stable-Baselines3 model, or the name of one of its files?"""
    if isinstance(thing, str | os.PathLike):
        return Path(thing).suffix.lower() in (".zip", ".pkl")
    return any(kind.__module__ == "stable_baselines3.common.base_class" for kind in type(thing).__mro__)


def is_agent(thing: object) -> bool:
    """Is this what `agent` returns?"""
    return type(thing).__module__ == f"{__name__}.agents"


def agent(model: object) -> "Agent":
    """A copy of a model, or the contents of its `.zip`. No code from the file runs."""
    require()
    from headstart.sb3 import reading

    return reading.from_zip(Path(model)) if isinstance(model, str | os.PathLike) else reading.from_model(model)


def teacher(model: Any) -> Any:
    """Something to imitate that takes the environment's own observations. A live model may be of any algorithm."""
    require()
    from headstart.sb3 import reading

    return agent(model) if isinstance(model, str | os.PathLike) else reading.teacher(model)


def check_output(path: outputs.PathLike, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, a path at which saving an agent would fail or lose a file."""
    suffix = Path(path).suffix.lower()
    outputs.check(path, KIND if suffix == ".npz" else "Stable-Baselines3 model", inputs)
    if suffix not in (".zip", ".npz"):
        raise HeadstartError(f"a Stable-Baselines3 model is saved as NAME.zip, not {path}")
    if suffix == ".zip" and (beside := statistics_file(path)).exists() and not Path(path).exists():
        raise HeadstartError(f"{beside} exists, and would be lost; give another output, or delete it first")


def statistics_file(path: outputs.PathLike) -> Path:
    """Where the `VecNormalize` of the model in that file is saved."""
    return Path(path).with_suffix(".vecnormalize.pkl")


def require(module: str = "stable_baselines3") -> None:
    """Raise unless that part of the extra is installed."""
    if importlib.util.find_spec(module) is None:
        raise HeadstartError(f"this agent needs {module}; install it with: pip install stable-baselines3 sb3-contrib")
