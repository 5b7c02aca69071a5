"""A robot gains two sensors and an action. Does its old policy help?

Run `python examples/robot.py [STEPS]`, or `headstart compare examples/robot.py:Rover examples/robot.py:WindyRover`.
"""

import sys

import gymnasium as gym
import numpy as np
from gymnasium import spaces

import headstart as hs

PUSHES = {"coast": (0, 0), "west": (-1, 0), "east": (1, 0), "south": (0, -1), "north": (0, 1), "brake": (0, 0)}


class Rover(gym.Env):
    """Slides on ice, and must park at the origin. Transfer matches sensors and actions by these names."""

    sensors = ("position", "velocity")
    action_names = ("coast", "west", "east", "south", "north")
    gale = 0.0

    def __init__(self):
        self.observation_space = spaces.Dict({name: spaces.Box(-np.inf, np.inf, (2,), float) for name in self.sensors})
        self.action_space = spaces.Discrete(len(self.action_names))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position, self.velocity, self.clock = self.np_random.uniform(-1, 1, 2), np.zeros(2), 0
        self.wind = self.np_random.uniform(-self.gale, self.gale, 2)
        return self.observe(), {}

    def step(self, action):
        name = self.action_names[action]
        self.velocity = self.velocity * (0.5 if name == "brake" else 1) + 0.02 * (self.wind + PUSHES[name])
        self.position, self.clock = self.position + self.velocity, self.clock + 1
        return self.observe(), -float(np.hypot(*self.position)), False, self.clock == 50, {}

    def observe(self):
        return {name: getattr(self, name) for name in self.sensors}


class WindyRover(Rover):
    """The same rover outdoors, with a wind gauge and a brake."""

    sensors = (*Rover.sensors, "wind")
    action_names = (*Rover.action_names, "brake")
    gale = 0.3


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 10_000
    old = hs.train(Rover, steps=steps).policy
    print(hs.plan(old, WindyRover, method="mapping")["text"])
    print(hs.compare(old, WindyRover, steps=steps // 2, seeds=5).text())
