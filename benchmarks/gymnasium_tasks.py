"""The default learner on other people's environments: the score of the policy that `train` hands over.

Needs `pip install "gymnasium[mujoco,box2d]" popgym`. Each score is a mean over fresh episodes.
"""

import argparse
import statistics
import time

import gymnasium
import numpy as np

import headstart as hs


class RentOrBuy(gymnasium.Env):
    """Rent at 1 a step for 100 steps, or buy once at the price shown. The best policy scores -75."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.clock, self.owned, self.price = 0, 0, self.np_random.uniform(0, 200)
        return np.float32([self.price, 0]), {}

    def step(self, action):
        reward = 0.0 if self.owned else -self.price if action else -1.0
        self.clock, self.owned = self.clock + 1, self.owned | int(action)
        return np.float32([self.price, self.owned]), reward, False, False, {}


gymnasium.register("RentOrBuy-v0", RentOrBuy, max_episode_steps=100)

# The steps of learning, and the episodes of scoring.
TUNED_ON = {
    "Pendulum-v1": (3000, 50),
    "CartPole-v1": (5000, 20),
    "Acrobot-v1": (3000, 30),
    "MountainCar-v0": (10_000, 50),
    "LunarLander-v3": (40_000, 30),
    "LunarLanderContinuous-v3": (25_000, 30),
    "Hopper-v5": (50_000, 10),
    "Walker2d-v5": (100_000, 10),
    "HalfCheetah-v5": (100_000, 5),
    "Reacher-v5": (30_000, 100),
    "Swimmer-v5": (150_000, 5),
    "popgym:popgym-NoisyPositionOnlyCartPoleEasy-v0": (30_000, 50),
    "popgym:popgym-RepeatPreviousMedium-v0": (10_000, 30),
    "popgym:popgym-RepeatFirstEasy-v0": (20_000, 50),
    "popgym:popgym-MultiarmedBanditEasy-v0": (250_000, 300),
    "RentOrBuy-v0": (20_000, 500),
    "Taxi-v4": (40_000, 200),
    "CliffWalking-v1": (20_000, 1),
}
SET_ASIDE = {
    "InvertedDoublePendulum-v5": (30_000, 10),
    "BipedalWalker-v3": (60_000, 5),
    "MountainCarContinuous-v0": (20_000, 20),
    "popgym:popgym-VelocityOnlyCartpoleEasy-v0": (30_000, 30),
    "FrozenLake-v1": (30_000, 500),
}


def score(policy, name, episodes):
    """The mean return in a plain loop over Gymnasium's own environment."""
    env, total = gymnasium.wrappers.TimeLimit(gymnasium.make(name), 2000), 0.0  # CliffWalking has no limit
    for episode in range(episodes):
        (observation, info), over = env.reset(seed=2 * 10**6 + episode), False
        policy.reset()
        while not over:
            observation, reward, terminated, truncated, info = env.step(
                policy.act(observation, info.get("action_mask"))
            )
            total, over = total + reward, terminated or truncated
    return total / episodes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""], help="parts of the tasks' names")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=2000)
    options = parser.parse_args()
    hs.train("Pendulum-v1", learner="actor-critic", steps=1000, workers=1)  # compiles
    print("| Task | Steps | Median | Each seed | CPU seconds |\n|---|---|---|---|---|")
    tasks = TUNED_ON | SET_ASIDE
    for name in (name for part in options.names for name in tasks if part in name):
        (steps, episodes), scores, seconds = tasks[name], [], []
        for seed in range(options.first_seed, options.first_seed + options.seeds):
            began = time.process_time()
            run = hs.train(name, learner="actor-critic", steps=steps, seed=seed, workers=1, test_episodes=1)
            seconds.append(time.process_time() - began)
            scores.append(score(run.policy, name, episodes))
        each, median = ", ".join(f"{one:.4g}" for one in sorted(scores)), statistics.median(scores)
        print(f"| {name} | {steps:,} | {median:.4g} | {each} | {statistics.median(seconds):.2g} |", flush=True)


if __name__ == "__main__":
    main()
