"""The default learner from scratch: the steps to reach a level, and the final score on fresh episodes."""

import math
from typing import NamedTuple
from unittest import mock

import numpy as np
import pairs
from reach import arguments, held_out, median, reach

import headstart as hs
from headstart.core.text import short
from headstart.training.opening import Opening


class Goal(NamedTuple):
    task: str
    level: float
    within: int
    final: float | None = None
    at: int = 0


GOALS = [
    Goal("MountainCar3D", -96.5, 5_000_000, -78, 200_000_000),
    Goal("MountainCar3DNoVel", -262, 10_000_000, -125, 300_000_000),
    Goal("JobScheduling4", -5243, 10_000_000, -5176, 100_000_000),
    Goal("CartPole-v1", 475, 20_000),
    Goal("CartPoleNoVel", 475, 100_000),
    Goal("MountainCar-v0", -110, 100_000, -100, 20_000_000),
    Goal("Acrobot-v1", -100, 40_000, -69, 20_000_000),
    Goal("Pendulum-v1", -200, 1_000_000),
]
TASKS = {"CartPoleNoVel": pairs.positions_only()}


def row(goal: Goal, seeds: range) -> str:
    task, episodes = TASKS.get(goal.task, goal.task), held_out(goal.task)
    runs = [hs.train(task, steps=max(goal.at, 4 * goal.within), seed=seed, test_episodes=episodes) for seed in seeds]
    steps = [reach(run, goal.level) for run in runs]
    cells = [goal.task, goal.level, short(median(steps)), short(goal.within), sum(x <= 3 * goal.within for x in steps)]
    if goal.final:
        finals = [hs.evaluate(run.policy, task, episodes=20_000, seed=seed).mean() for seed, run in enumerate(runs)]
        cells += [f"{median(finals):.1f}", f"{goal.final} at {short(goal.at)}"]
    return f"| {' | '.join(map(str, cells))} |"


def evaluations_to_balance(seed: int) -> float:
    """The episodes played, the survey's and the duels' too, until the policy is one that balances both poles."""
    tell, history = Opening.tell, {}

    def counting(search: Opening, outcome) -> None:
        tell(search, outcome)
        counting.episodes += np.count_nonzero(outcome.lengths)
        history.setdefault(search.best, counting.episodes)

    counting.episodes = 0
    with mock.patch.object(Opening, "tell", counting):
        policy = hs.train("DoublePoleNoVel", seed=seed, steps=20_000_000, test_episodes=1).policy
    for network, episodes in history.items():
        earlier = type(policy)(policy.interface, network, policy.transitions, policy.lineage)
        if hs.evaluate(earlier, "DoublePoleNoVel", episodes=1)[0] == 100_000:
            return episodes
    return math.inf


if __name__ == "__main__":
    options = arguments(__doc__)
    print("| Task | Level | Median steps | Goal | Seeds within 3x | Median final | Goal |\n" + "|---" * 7 + "|")
    for goal in GOALS:
        if options.wanted(goal.task):
            print(row(goal, options.seeds), flush=True)
    if options.wanted("DoublePoleNoVel"):
        counts = [evaluations_to_balance(seed) for seed in options.seeds]
        print(f"| DoublePoleNoVel | 100,000 | {median(counts):g} episodes | 1,000 | {sum(n <= 3000 for n in counts)} |")
