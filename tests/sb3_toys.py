"""Small environments and models for the tests of Stable-Baselines3 agents."""

import gymnasium as gym
import numpy as np
import sb3_contrib
import stable_baselines3
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from headstart.mappings.mapping import Copy, Link, Mapping

CONTINUOUS, DISCRETE = ("PPO", "A2C", "SAC", "TD3", "TQC"), ("PPO", "A2C", "DQN", "MaskablePPO")
PUSHES = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])


class Puck(gym.Env):
    """Push a puck to the origin. It sees x, y and a gauge that follows x."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,), np.float64)
    steps_taken = 0

    def __init__(self, discrete=False, drift=0.0):
        self.discrete, self.drift = discrete, drift
        self.action_space = spaces.Discrete(5) if discrete else spaces.Box(np.float32([-1, -2]), np.float32([1, 2]))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.clock = np.append(self.np_random.uniform(-1, 1, 2), 0), 0
        return self.state.copy(), {}

    def step(self, action):
        Puck.steps_taken += 1
        self.state[:2] += 0.15 * (PUSHES[action] if self.discrete else np.asarray(action)) + self.drift
        self.state[2] += 0.3 * (self.state[0] - self.state[2])
        self.clock += 1
        return (
            self.state.copy(),
            -float(np.abs(self.state[:2]) @ [1, 0.5]),
            False,
            self.clock == 20,
            {"clock": self.clock},
        )

    def action_masks(self):
        return np.ones(5, bool)


class Rewired(gym.Wrapper):
    """A puck whose sensors are reordered, rescaled and shifted, with one more, and whose actions are too."""

    def __init__(self, discrete=False, drift=0.0):
        super().__init__(Puck(discrete, drift))
        self.discrete = discrete
        self.observation_space = spaces.Box(-np.inf, np.inf, (4,), np.float64)
        low, high = np.float32([-19, -1, -0.5]), np.float32([21, 1, 0.5])
        self.action_space = spaces.Discrete(6) if discrete else spaces.Box(low, high)

    @staticmethod
    def seen(state, noise=0.0):
        return np.array([30 * state[1] + 5, noise, -state[2], 0.1 * state[0]])

    def meant(self, action):
        return [3, 0, 0, 4, 1, 2][action] if self.discrete else np.array([-2 * action[2], (action[0] - 1) / 10])

    def reset(self, **options):
        state, info = self.env.reset(**options)
        return self.seen(state, self.np_random.normal(40, 9)), info

    def step(self, action):
        state, *rest = self.env.step(self.meant(action))
        return self.seen(state, self.np_random.normal(40, 9)), *rest

    def action_masks(self):
        return np.ones(6, bool)


def true_mapping(discrete):
    inputs = Link("obs[0]", "obs[1]", 1 / 30, -1 / 6), Link("obs[2]", "obs[2]", -1), Link("obs[3]", "obs[0]", 10)
    actions = Link("action[0]", "action[1]", 10, 1), Link("action[2]", "action[0]", -0.5)
    if discrete:
        actions = tuple(Link(f"action[{new}]", f"action[{old}]") for new, old in {0: 3, 1: 0, 3: 4, 4: 1, 5: 2}.items())
    return Mapping((Copy(inputs, actions),))


def algorithm(name):
    return getattr(stable_baselines3, name, None) or getattr(sb3_contrib, name)


def model(name, make, normalised=False, steps=48, environments=1, **settings):
    """A tiny model that has learned a little, with weights so spread that its choices vary."""
    env = DummyVecEnv([make] * environments)
    env = VecNormalize(env, clip_obs=2.0) if normalised else env
    small = {"buffer_size": 5000, "learning_starts": 40, "batch_size": 16}
    if name in ("PPO", "MaskablePPO", "A2C"):
        small = {"n_steps": 16} | ({} if name == "A2C" else {"batch_size": 16, "n_epochs": 1})
    settings = small | settings | {"policy_kwargs": {"net_arch": [8]} | settings.get("policy_kwargs", {})}
    policy = "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"
    built = algorithm(name)(policy, env, seed=0, **settings).learn(steps)
    with torch.no_grad():
        for weight in built.policy.parameters():
            weight += 0.3 * torch.randn(weight.shape)
    return built


def expert(name="PPO", **settings):
    """A linear model that pushes the continuous puck straight home."""
    built = model(name, Puck, steps=0, policy_kwargs={"net_arch": []}, **settings)
    head = built.policy.action_net if name == "PPO" else built.actor.mu
    head.weight.data, head.bias.data = torch.tensor([[-5.0, 0, 0], [0, -3, 0]]), torch.zeros(2)
    return built


def heard(built, observation):
    wrapper = built.get_vec_normalize_env()
    return wrapper.normalize_obs(observation) if wrapper else observation


def choice(built, observation, **keywords):
    return built.predict(heard(built, observation), deterministic=True, **keywords)[0]
