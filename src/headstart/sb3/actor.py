"""A model's deterministic choice, in NumPy: for one observation, PyTorch's overhead is several times the arithmetic."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from headstart.sb3.algorithms import Weights, layers

if TYPE_CHECKING:
    from headstart.sb3.agents import Agent

Function = Callable[[np.ndarray], np.ndarray]

_ACTIVATIONS: dict[Any, Function] = {torch.nn.Tanh: np.tanh, torch.nn.ReLU: lambda values: np.maximum(values, 0)}


class Actor:
    """Chooses raw actions from flat inputs, as `Environment.play` asks."""

    def __init__(self, agent: "Agent") -> None:
        weights, keywords, interface = agent.weights, agent.settings["policy_kwargs"], agent.interface
        *hidden, head = layers(weights, agent.algorithm.actors[0])
        activation = keywords.get("activation_fn", torch.nn.Tanh if agent.algorithm.on_policy else torch.nn.ReLU)
        self._hidden = [(*agent.layer(name), _activation(activation, weights, name)) for name in hidden]
        self._head = agent.head(head)
        self._scaling = agent.normaliser and agent.normaliser.scaling()
        self._masked = agent.masked
        self._groups = [
            slice(end - size, end) for size, end in zip(interface.groups, np.cumsum(interface.groups), strict=True)
        ]
        self._bounds = interface.action_low, interface.action_high
        self._range = agent.spaces.action_range() if agent.squashed else None
        clipped = head == "actor.mu.0" and agent.settings.get("use_sde")
        self._clip = keywords.get("clip_mean", 2.0) if clipped else None
        self.action = np.zeros(len(interface.action_low))

    def reset(self, key: int) -> None:
        """Nothing: it has no memory."""

    def step(self, inputs: np.ndarray, allowed: np.ndarray, reward: float) -> bool:
        """Put the choice in `action`, unless an input is not finite."""
        if finite := all(map(math.isfinite, inputs.data)):
            self.action[:] = self.choose(inputs, allowed)
        return finite

    def values(self, inputs: np.ndarray) -> np.ndarray:
        """The last layer's output: one value for each of the interface's actions."""
        if self._scaling:
            centre, spread, limit = self._scaling
            inputs = np.minimum(np.maximum((inputs - centre) / spread, -limit), limit)
        signal = inputs.astype(np.float32)
        for weight, bias, activation in self._hidden:
            signal = activation(weight @ signal + bias)
        return self._head[0] @ signal + self._head[1]

    def choose(self, inputs: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """An index for each group, or the continuous values."""
        values = self.values(inputs)
        if self._groups:
            values = np.where(allowed, values, -np.inf) if self._masked else values
            return np.array([values[group].argmax() for group in self._groups])
        if self._range is None:
            return np.minimum(np.maximum(values, self._bounds[0]), self._bounds[1])
        middle, half = self._range
        return middle + half * np.tanh(values if self._clip is None else values.clip(-self._clip, self._clip))


def _activation(kind: Any, weights: Weights, layer: str) -> Function:
    """The function that follows that layer. It may have weights of its own."""
    if kind in _ACTIVATIONS:
        return _ACTIVATIONS[kind]
    module, (parent, _, index) = kind().eval().requires_grad_(False), layer.rpartition(".")
    module.load_state_dict(
        {name: torch.tensor(weights[f"{parent}.{int(index) + 1}.{name}"]) for name in module.state_dict()}
    )
    return lambda values: module(torch.from_numpy(values[None]))[0].numpy()
