"""Bring a Stable-Baselines3 policy in, carry it to a cart that has lost its speed sensors, and save it.

Run `python examples/sb3_source.py [STEPS]`. Without Stable-Baselines3, a plain function is the teacher.
"""

import importlib.util
import sys

import gymnasium as gym

import headstart as hs


def without_speeds():
    env = gym.make("CartPole-v1")
    bounds = env.observation_space.high[::2]
    return gym.wrappers.TransformObservation(env, lambda seen: seen[::2], gym.spaces.Box(-bounds, bounds))


def lean_into_it(observation):
    position, speed, angle, spin = observation
    return int(0.1 * position + 0.3 * speed + 3 * angle + spin > 0)


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 50_000
    if importlib.util.find_spec("stable_baselines3"):
        from stable_baselines3 import PPO

        teacher = PPO("MlpPolicy", "CartPole-v1", seed=0).learn(steps)  # or PPO.load("yours.zip")
    else:
        teacher = lean_into_it

    student = hs.imitate(teacher, "CartPole-v1", steps=steps)
    print(f"The student scores {student.score:.0f}.", *student.notes)
    run = hs.transfer(student, without_speeds, steps=steps, output="blind_pole.npz")
    print(f"Without speeds it reaches {run.score:.0f}.", *run.notes)
