"""`cma` from scratch on compiled tasks: the steps to reach a level, and the final score on fresh episodes."""

import math
from dataclasses import replace
from typing import NamedTuple
from unittest import mock

import numpy as np
import pairs
from reach import arguments, held_out, median, reach

import headstart as hs
from headstart.core.text import short
from headstart.learners.cma.growth import Growth
from headstart.rollout import random_play


class Case(NamedTuple):
    task: str
    level: float
    steps: int


CASES = [
    Case("MountainCar3D", -96.5, 200_000_000),
    Case("MountainCar3DNoVel", -262, 50_000_000),
    Case("JobScheduling4", -5243, 20_000_000),
    Case("CartPole-v1", 475, 100_000),
    Case("CartPoleNoVel", 475, 400_000),
    Case("MountainCar-v0", -110, 20_000_000),
    Case("Acrobot-v1", -100, 20_000_000),
    Case("Pendulum-v1", -200, 20_000_000),
]
TASKS = {"CartPoleNoVel": pairs.positions_only()}
KEEPAWAY_STEPS, KEEPAWAY_TESTS = 1_000_000, 500


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def steps_to(level: float, runs: list[hs.Run]) -> str:
    steps = [reach(run, level) for run in runs]
    if math.isfinite(median(steps)):
        return short(median(steps))
    return f"only {sum(map(math.isfinite, steps))} of {len(runs)} runs do"


def learn(case: Case, seeds: range) -> None:
    task, episodes = TASKS.get(case.task, case.task), held_out(case.task)
    runs = [hs.train(task, steps=case.steps, seed=seed, test_episodes=episodes) for seed in seeds]
    finals = [hs.evaluate(run.policy, task, episodes=10_000, seed=seed).mean() for seed, run in enumerate(runs)]
    row(case.task, f"{case.level:,}", steps_to(case.level, runs), f"{median(finals):,.1f} at {short(case.steps)}")


def episodes_to_balance(seed: int) -> float:
    """All the episodes played until the policy is one that balances both poles."""
    tell, played, history = Growth.tell, [random_play.EPISODES], {}

    def counting(search: Growth, result) -> None:
        tell(search, result)
        played.append(np.count_nonzero(result.lengths))
        history.setdefault(search.best, sum(played))

    with mock.patch.object(Growth, "tell", counting):
        policy = hs.train("DoublePoleNoVel", seed=seed, steps=10_000_000, test_episodes=1).policy
    for network, episodes in history.items():
        if hs.evaluate(replace(policy, network=network), "DoublePoleNoVel", episodes=1)[0] == 100_000:
            return episodes
    return math.inf


def hand_coded_keeper() -> float:
    """The mean return of Stone, Sutton and Kuhlmann's keeper, who holds until a taker is near and a teammate open."""
    task = pairs.TASKS["Keepaway3v2"]

    def step(state, action, random, observe=task.observe, play=task.step):
        seen = np.zeros(13, np.float32)
        observe(state, seen, random)
        first, second = 4 * seen[9] + seen[11], 4 * seen[10] + seen[12]
        return play(state, 0 if seen[3] > 5 or max(first, second) <= 90 else 1 if first >= second else 2, random)

    keeper = replace(task, name="HandCoded", step=step)
    return hs.evaluate(hs.train(keeper, steps=1, test_episodes=1), keeper, episodes=4 * KEEPAWAY_TESTS).mean()


def keepaway(seeds: range) -> None:
    level = hand_coded_keeper()
    runs = [hs.train("Keepaway3v2", steps=KEEPAWAY_STEPS, seed=seed, test_episodes=30) for seed in seeds]
    final = median([hs.evaluate(run, "Keepaway3v2", episodes=KEEPAWAY_TESTS, seed=1).mean() for run in runs])
    row("Keepaway3v2", f"{level:.0f}", steps_to(level, runs), f"{final:,.0f} at {short(KEEPAWAY_STEPS)}")


if __name__ == "__main__":
    options = arguments(__doc__)
    print("| Task | Level | Steps to reach it | Final score |\n|---|---|---|---|")
    for case in CASES:
        if options.wanted(case.task):
            learn(case, options.seeds)
    if options.wanted("DoublePoleNoVel"):
        row("DoublePoleNoVel", "100,000", f"{median(list(map(episodes_to_balance, options.seeds))):,.0f} episodes", "")
    if options.wanted("Keepaway3v2"):
        keepaway(options.seeds)
