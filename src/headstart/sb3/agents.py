"""A Stable-Baselines3 model as plain data: it acts, is stored and is rewired without being built."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import MultiBinary

from headstart.core import storage
from headstart.core.errors import HeadstartError
from headstart.core.run import Savable
from headstart.sb3 import KIND, check_output, values
from headstart.sb3.actor import Actor
from headstart.sb3.algorithms import ALGORITHMS, Algorithm, Weights
from headstart.sb3.normaliser import Normaliser
from headstart.sb3.spaces import Spaces
from headstart.tasks.diagnostics import check_inputs
from headstart.tasks.interface import Interface

SCHEDULES = ("learning_rate", "clip_range", "clip_range_vf")


@dataclass(frozen=True, eq=False, repr=False)
class Agent(Savable):
    """Its arrays never change, and are not those of any model."""

    algorithm: Algorithm
    settings: dict[str, Any]  # the constructor's keywords
    environments: int  # how many it learns from side by side
    spaces: Spaces
    weights: Weights  # the policy's, and `log_ent_coef` if that is learned
    moments: Weights  # the optimisers' counts and mean squared gradients, as "statistic/weight"
    normaliser: Normaliser | None
    lineage: tuple[dict[str, Any], ...]
    notes: tuple[str, ...] = ()  # on settings that could not be read
    timesteps: int = 0  # the model's count, on this task

    @property
    def interface(self) -> Interface:
        return self.spaces.interface

    @property
    def squashed(self) -> bool:
        """Do its continuous actions come from a tanh, rather than from a clip?"""
        tanh = not self.algorithm.on_policy or self.settings["policy_kwargs"].get("squash_output", False)
        return self.spaces.continuous and tanh

    @property
    def masked(self) -> bool:
        """Does it heed a mask?"""
        return self.algorithm.name == "MaskablePPO"

    @property
    def bitwise(self) -> bool:
        """Does its head have one row for each bit of a `MultiBinary` action, where the interface has two?"""
        return isinstance(self.spaces.actions, MultiBinary) and not self.masked

    def layer(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A linear layer's weight and bias."""
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def rows(self) -> np.ndarray:
        """The matrix that takes the rows of its head to the interface's."""
        rows = np.eye(len(self.interface.actions), dtype=np.float32)
        return rows[:, 1::2] if self.bitwise else rows

    def head(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """As `layer`, with a row for each of the interface's actions."""
        weight, bias = self.layer(name)
        return (self.rows() @ weight, self.rows() @ bias) if self.bitwise else (weight, bias)

    @cached_property
    def actor(self) -> Actor:
        return Actor(self)

    def reset(self) -> None:
        """Nothing: the agent has no memory."""

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The deterministic action for an observation as the environment gives it. Only MaskablePPO heeds `mask`."""
        interface = self.interface
        inputs, allowed = np.empty(len(interface.inputs)), np.ones(len(interface.actions))
        interface.write(observation, inputs)
        if not np.isfinite(inputs).all():
            check_inputs("the environment", interface, inputs)
        if mask is not None:
            interface.write_mask(mask, allowed)
        return interface.read(self.actor.choose(inputs, allowed))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        return f"<{self.algorithm.name} agent, {len(self.interface.inputs)} inputs>"

    def describe(self) -> dict[str, Any]:
        shown = {name: value for name, value in self.settings.items() if value is not None and value != {}}
        return {
            "kind": KIND,
            "algorithm": self.algorithm.name,
            "inputs": list(self.interface.inputs),
            "actions": list(self.interface.actions),
            "normalised": self.normaliser is not None,
            "settings": {name: values.shown(value) for name, value in shown.items()},
            "lineage": list(self.lineage),
            "notes": list(self.notes),
        }

    def save(self, path: storage.PathLike) -> None:
        """Write Stable-Baselines3's `.zip` with any `VecNormalize` beside it, or headstart's own `.npz`."""
        from headstart.sb3 import models

        check_output(path)
        if Path(path).suffix.lower() == ".npz":
            super().save(path)
        else:
            models.save(self, Path(path))

    def extras(self) -> dict[str, Any]:
        """What Stable-Baselines3's own file has no place for, as JSON values."""
        return {
            "interface": self.interface.to_json(),
            "normaliser": self.normaliser and values.to_json(vars(self.normaliser)),
            "lineage": list(self.lineage),
            "notes": list(self.notes),
            "timesteps": self.timesteps,
        }

    def stored(self) -> storage.Stored:
        settings = {
            name: (values.schedule_to_json if name in SCHEDULES else values.to_json)(value)
            for name, value in self.settings.items()
        }
        header = self.extras() | {
            "name": f"A {self.algorithm.name} agent",
            "algorithm": self.algorithm.name,
            "settings": settings,
            "environments": self.environments,
            "spaces": values.to_json([self.spaces.observations, self.spaces.actions]),
            "arrays": [list(self.weights), list(self.moments)],
        }
        arrays = [*self.weights.values(), *self.moments.values()]
        return storage.Stored(KIND, header, {str(number): array for number, array in enumerate(arrays)})

    @classmethod
    def from_stored(cls, stored: storage.Stored) -> "Agent":
        """The inverse of `stored`."""
        header, arrays = stored.header, (stored.arrays[str(number)] for number in range(len(stored.arrays)))
        try:
            settings = {name: values.from_json(value) for name, value in header["settings"].items()}
        except values.UnreadableError as error:
            raise HeadstartError(f"the agent was built with {error}, which a file cannot hold as plain data") from None
        weights, moments = ({name: next(arrays) for name in names} for names in header["arrays"])
        observations, actions = values.from_json(header["spaces"])
        spaces = Spaces(observations, actions, Interface.from_json(header["interface"]))
        algorithm = ALGORITHMS[header["algorithm"]]
        return cls(algorithm, settings, header["environments"], spaces, weights, moments, **from_extras(header))


def from_extras(extras: dict[str, Any]) -> dict[str, Any]:
    """The fields of an agent that `extras` holds, but for its interface."""
    return {
        "normaliser": extras["normaliser"] and Normaliser(**values.from_json(extras["normaliser"])),
        "lineage": tuple(map(dict, extras["lineage"])),
        "notes": tuple(map(str, extras["notes"])),
        "timesteps": int(extras["timesteps"]),
    }
