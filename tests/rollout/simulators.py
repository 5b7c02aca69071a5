"""Environments with the habits of real simulators, and a plain loop to judge them by."""

import contextlib
import os
import socket
import threading
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces

from headstart.core.streams import stream
from headstart.reservoir.network import Network, Scaler
from headstart.reservoir.policy import ReservoirPolicy
from headstart.rollout.batch import episode_keys
from headstart.tasks.resolve import resolve
from headstart.tasks.transitions import Transitions

ENGINE = {}


class Slide(gymnasium.Env):
    """Drive x to 0. A good policy scores about -3, and doing nothing about -25."""

    observation_space = spaces.Box(-np.inf, np.inf, (1,), np.float64)
    action_space = spaces.Discrete(3)

    def __init__(self, length=50):
        self.world, self.length = {}, length

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.clock = 0
        self.move(self.np_random.uniform(-1, 1))
        return self.observe(), {}

    def step(self, action):
        self.move(self.position() + 0.1 * (action - 1))
        self.clock += 1
        return self.observe(), self.reward(), False, self.clock >= self.length, {}

    def position(self):
        return self.world["x"]

    def move(self, x):
        self.world["x"] = x

    def observe(self):
        return np.array([self.position()])

    def reward(self):
        return -abs(self.position())


class SharedWorld(Slide):
    """Every instance in a process drives one simulator, as with PyBullet's default client."""

    def __init__(self):
        self.world, self.length = ENGINE, 50


class OneAtATime(Slide):
    def __init__(self):
        assert not ENGINE.get("open"), "already connected"
        ENGINE["open"] = True
        super().__init__()

    def close(self):
        ENGINE["open"] = False


class Days(Slide):
    """Each reset replays the next recorded day, or moves on to it only after `every` resets."""

    resets = -1

    def __init__(self, every=1):
        super().__init__()
        self.every = every

    def reset(self, **options):
        self.resets += 1
        return super().reset(**options)

    def reward(self):
        return super().reward() - self.resets // self.every % 100 / 50


class WorldInAFile(Slide):
    """Every instance on the machine drives one simulator."""

    def __init__(self, path):
        super().__init__(length=5)
        self.path = Path(path)

    def position(self):
        return float(self.path.read_text())

    def move(self, x):
        self.path.write_text(repr(float(x)))


class Logged(Slide):
    """Leaves a file named for its process while it is open, and another for good."""

    def __init__(self, folder):
        super().__init__()
        self.folder = Path(folder)
        (self.folder / f"{os.getpid()}.open").touch(exist_ok=False)
        (self.folder / f"{os.getpid()}.threads").write_text(os.environ.get("OPENBLAS_NUM_THREADS", ""))

    def close(self):
        (self.folder / f"{os.getpid()}.open").unlink()


class Remote(Slide):
    """Its world lies behind a socket. It has no `close`, and refers to itself, so it is not freed at once."""

    def __init__(self, port):
        super().__init__(length=10)
        self.line, self.itself = socket.create_connection(("127.0.0.1", port), timeout=5), self

    def position(self):
        return self.move(np.nan)

    def move(self, x):
        self.line.sendall(np.float64(x).tobytes())
        return np.frombuffer(self.line.recv(8))[0]


@contextlib.contextmanager
def serving():
    """The port of a simulator for `Remote`, which serves one connection at a time."""

    def serve():
        with contextlib.suppress(OSError):
            while True:
                with server.accept()[0] as line:
                    while message := line.recv(8):
                        x = x if np.isnan(np.frombuffer(message)[0]) else message  # noqa: F821
                        line.sendall(x)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield server.getsockname()[1]


class Shelves(gymnasium.Env):
    """Visit four shelves once each, for 4. A forbidden second visit pays more. `kind` says where the mask is."""

    action_space = spaces.Discrete(4)

    def __init__(self, kind):
        self.kind, self.observation_space = kind, spaces.Dict(clock=spaces.Box(0, 4, (1,)))
        if kind == "observation":
            self.observation_space["action_mask"] = spaces.MultiBinary(4)
        if kind == "method":
            self.action_masks = lambda: [bool(left) for left in self.left]

    def reset(self, *, seed=None, options=None):
        self.left, self.clock = np.ones(4, np.int8), 0
        return self.observe(), {"action_mask": self.left} if self.kind == "info" else {}

    def step(self, action):
        reward = 1.0 if self.left[action] else 2.0
        self.left[action], self.clock = 0, self.clock + 1
        info = {"action_mask": self.left} if self.kind in ("info", "late") else {}
        return self.observe(), reward, self.clock == 4, False, info

    def observe(self):
        return {"clock": np.float32([self.clock])} | ({"action_mask": self.left} if self.kind == "observation" else {})


def linear_policy(task, weights=None):
    """One that needs no training: with these weights, or random ones."""
    task = resolve(task)
    shape = len(task.interface.actions), 1 + len(task.interface.inputs)
    weights = np.random.default_rng(0).normal(0, 0.3, shape) if weights is None else weights
    scaler = Scaler(np.zeros(shape[1] - 1), np.ones(shape[1] - 1))
    sample = Transitions(np.zeros((1, shape[1] - 1)), np.zeros((1, len(task.interface.action_low))), *np.zeros((2, 1)))
    return ReservoirPolicy(task.interface, Network(weights, scaler), sample, ({"task": task.name},))


def plain_loop(policy, env, episodes):
    """The returns of the episodes that `evaluate` plays."""
    returns = []
    for key in episode_keys(stream(0, "evaluate"), episodes).tolist():
        (observation, _), total, over = env.reset(seed=key), 0.0, False
        policy.reset()
        while not over:
            observation, reward, terminated, truncated, _ = env.step(policy.act(observation))
            total, over = total + float(reward), terminated or truncated
        returns.append(total)
    env.close()
    return returns
