"""An environment's spaces as a model takes them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space

from headstart.core.errors import HeadstartError
from headstart.tasks.interface import Interface

_FLAT = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary


@dataclass(frozen=True, eq=False)
class Spaces:
    """The interface's inputs are a model's features, in the same order, and its actions the rows of a model's head."""

    observations: spaces.Space
    actions: spaces.Space
    interface: Interface

    def parts(self) -> Iterator[tuple[str | None, spaces.Space, slice]]:
        """Each part of an observation: its key in a `Dict`, its space and its share of the inputs."""
        first = 0
        for (key, space), field in zip(_leaves(self.observations), self.interface.fields, strict=True):
            yield key, space, slice(first, first := first + field.size)

    @property
    def numeric(self) -> np.ndarray:
        """Which inputs come from a `Box`."""
        return np.repeat(
            [isinstance(space, spaces.Box) for _, space, _ in self.parts()],
            [field.size for field in self.interface.fields],
        )

    @property
    def continuous(self) -> bool:
        return isinstance(self.actions, spaces.Box)

    def action_range(self) -> tuple[np.ndarray, np.ndarray]:
        """The middle of each continuous action's range, and half its width."""
        low, high = self.interface.action_low, self.interface.action_high
        return (low + high) / 2, (high - low) / 2


def flaw(observations: spaces.Space, actions: spaces.Space) -> str | None:
    """What keeps Stable-Baselines3's `MlpPolicy` or `MultiInputPolicy` from taking these spaces as they are."""
    for space in (*(space for _, space in _leaves(observations)), actions):
        if not isinstance(space, _FLAT):
            return f"a {type(space).__name__} space"
        if is_image_space(space):
            return "an image"
        if np.any(getattr(space, "start", 0)):
            return "choices that do not start at 0"
    return "unbounded actions" if isinstance(actions, spaces.Box) and not actions.is_bounded() else None


def check(name: str, observations: spaces.Space, actions: spaces.Space) -> None:
    """Raise if they have such a flaw."""
    if found := flaw(observations, actions):
        raise HeadstartError(
            f"{name} has {found}, for which headstart cannot rewire a Stable-Baselines3 model; "
            "wrap the environment, or `imitate` the model and use the student"
        )


def _leaves(space: spaces.Space) -> list[tuple[str | None, spaces.Space]]:
    return list(space.spaces.items()) if isinstance(space, spaces.Dict) else [(None, space)]
