"""Move a Stable-Baselines3 agent to a cart with other sensors and swapped controls, then make a small copy of it.

Needs `pip install stable-baselines3`. Run `python examples/sb3_source.py [STEPS]`.
"""

import sys

import gymnasium as gym
import numpy as np
from stable_baselines3 import PPO

import headstart as hs


def new_cart():
    """Its sensors come in another order and read degrees and centimetres, and left is now right."""
    env, units = gym.make("CartPole-v1"), np.float32([57.3, 57.3, 100, 100])
    sensors = gym.spaces.Box(-np.inf, np.inf, (4,))
    env = gym.wrappers.TransformObservation(env, lambda seen: units * seen[[2, 3, 0, 1]], sensors)
    return gym.wrappers.TransformAction(env, lambda action: 1 - action, env.action_space)


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 30_000
    ppo = PPO("MlpPolicy", "CartPole-v1", seed=0).learn(steps)  # or PPO.load("yours.zip")
    print(f"On the old cart it scores {hs.evaluate(ppo, 'CartPole-v1', episodes=10).mean():.0f}.")

    run = hs.transfer(ppo, new_cart, source_task="CartPole-v1", steps=0, output="ppo_new_cart.zip")
    print(run.details["transfer"])
    print(f"On the new cart it scores {run.score:.0f}, with no further learning.", *run.notes)

    student = hs.imitate(run.knowledge, new_cart, steps=steps, output="small_cart.npz")
    print(f"Its student scores {student.score:.0f}.", *student.notes)
