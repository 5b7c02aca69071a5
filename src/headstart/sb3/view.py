"""The units in which an agent is fine-tuned: those that it learned in.

An optimiser takes steps of one size for every weight. If a sensor now reads a hundred times as much, its weights are a
hundredth of what they were, and the first update would swamp them. So the model learns from inputs, and gives actions,
that are converted by the mapping, and its weights are converted back.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from headstart.mappings.mapping import Copy, Link
from headstart.sb3.agents import Agent
from headstart.sb3.spaces import Spaces
from headstart.sb3.surgery import Spread, rewired


class View:
    """The model hears `gain * input + shift`, and the task gets `scale * action + offset`."""

    def __init__(self, agent: Agent, links: Copy | None, new: Spread | None) -> None:
        """`agent` has been rewired along `links`. New inputs are standardised, if their spread is known."""
        self._target, interface = agent.spaces, agent.interface
        free = agent.spaces.numeric & ~(agent.normaliser.covered if agent.normaliser else np.False_)
        plain = links is None or agent.settings.get("replay_buffer_class") is not None  # which may read the inputs
        inputs, actions = ((), ()) if links is None or plain else (links.inputs, links.actions)
        gain, shift = np.ones(len(free)), np.zeros(len(free))
        if new is not None and not plain:
            gain, shift = new.variance**-0.5, -new.mean * new.variance**-0.5
        gain, shift = _first_links(inputs, interface.inputs, gain, shift)
        self.gain, self.shift = np.where(free, gain, 1), np.where(free, shift, 0)
        count, clipped = len(interface.action_low), agent.spaces.continuous and not agent.squashed
        self.scale, self.offset = _first_links(
            actions if clipped else (), interface.actions, np.ones(count), np.zeros(count)
        )
        self._clipped = clipped
        self._same = (self.gain == 1).all() and (self.scale == 1).all() and not (self.shift.any() or self.offset.any())
        self.spaces = self._target if self._same else self._own_spaces()

    def inside(self, agent: Agent) -> Agent:
        """The agent that acts alike in these units."""
        return self._converted(agent, self.spaces, *_inverse(self.gain, self.shift), *_inverse(self.scale, self.offset))

    def outside(self, agent: Agent) -> Agent:
        """The agent that acts alike in the task's."""
        return self._converted(agent, self._target, self.gain, self.shift, self.scale, self.offset)

    def _converted(self, agent: Agent, into: Spaces, *factors: np.ndarray) -> Agent:
        if self._same:
            return agent
        inputs, actions = into.interface.inputs, into.interface.actions
        links = Copy(
            tuple(map(Link, inputs, inputs, *factors[:2])),
            tuple(map(Link, actions, actions, *(factors[2:] if self._clipped else ()))),
        )
        return replace(rewired(agent, links, into), timesteps=agent.timesteps)

    def _own_spaces(self) -> Spaces:
        parts: dict[Any, spaces.Space] = {
            key: spaces.Box(-np.inf, np.inf, space.shape, np.float64) if isinstance(space, spaces.Box) else space
            for key, space, _ in self._target.parts()
        }
        actions, interface = self._target.actions, self._target.interface
        if self._clipped:
            low, high = np.sort((np.array([interface.action_low, interface.action_high]) - self.offset) / self.scale, 0)
            actions = spaces.Box(*(end.astype(np.float32).reshape(interface.action_shape) for end in (low, high)))
            interface = replace(interface, action_low=low, action_high=high)
        return Spaces(parts[None] if None in parts else spaces.Dict(list(parts.items())), actions, interface)


def _first_links(
    links: tuple[Link, ...], names: tuple[str, ...], scale: np.ndarray, offset: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The scale and offset of each name's first link, in place of those given."""
    places = {name: place for place, name in enumerate(names)}
    for link in reversed(links):
        if link.scale:
            scale[places[link.target]], offset[places[link.target]] = link.scale, link.offset
    return scale, offset


def _inverse(scale: np.ndarray, offset: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return 1 / scale, -offset / scale
