"""Playing agents as they are, and choosing among them on counted episodes."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from headstart.learners.budget import Budget
from headstart.rollout.batch import episode_keys
from headstart.sb3.actor import Actor
from headstart.sb3.agents import Agent
from headstart.tasks.environment import Environment, RandomActor
from headstart.training.testing import Play

ROUNDS = 30
SURE = 2  # standard errors
TRIFLE = 0.05  # a lead that is not worth more episodes, as a share of the range of the mean returns


def player(env: Environment) -> Play:
    """Plays agents on that instance. In place of an agent, None plays at random."""

    def play(agent: Agent | None, keys: np.ndarray, allowance: int) -> tuple[np.ndarray, int]:
        actor = RandomActor(env.interface) if agent is None else Actor(agent)
        returns, steps = np.full(len(keys), np.nan), 0
        for number, key in enumerate(keys.tolist()):
            if steps < allowance:
                total, _ = env.play(actor, key, min(allowance - steps, env.max_steps))
                steps += env.clock
                returns[number] = total if env.terminated or env.truncated else np.nan
        return returns, steps

    return play


class Contest:
    """Agents play the same episodes, and each drops out once it has little chance of gaining on the leader."""

    def __init__(self, agents: Sequence[Agent], chance: float = -math.inf) -> None:
        """Near ties go to the earlier agent. `chance` is the return of random play, if that is known."""
        self.agents, self._chance = agents, chance
        self.returns: list[list[float]] = [[] for _ in agents]
        self.leader = 0

    def run(
        self,
        play: Play,
        budget: Budget,
        steps: int,
        random: np.random.Generator,
        tell: Callable[[Agent], None] | None = None,
    ) -> None:
        """Spend at most so many steps. `tell` is called with the leader after each round."""
        end, left = budget.spent + steps, list(range(len(self.agents)))
        for key in episode_keys(random, ROUNDS)[:, None]:
            if len(left) == 1:
                return
            played = []
            for entrant in left:
                returns, taken = play(self.agents[entrant], key, min(end - budget.spent, budget.left))
                budget.spend(taken)
                played.append(float(returns[0]))
            if np.isnan(played).any():
                return
            for entrant, total in zip(left, played, strict=True):
                self.returns[entrant].append(total)
            left = self._survivors(left)
            if tell:
                tell(self.agents[self.leader])

    def gaps(self, entrant: int, other: int) -> list[float]:
        """Its lead over the other in each episode that both played."""
        return [x - y for x, y in zip(self.returns[entrant], self.returns[other], strict=False)]

    def _survivors(self, left: list[int]) -> list[int]:
        means = [float(np.mean(returns)) for returns in self.returns]
        trifle = TRIFLE * np.ptp([*means, self._chance] if math.isfinite(self._chance) else means)
        self.leader = next(entrant for entrant in left if means[entrant] >= max(means[i] for i in left) - trifle)
        if (rounds := len(self.returns[self.leader])) == 1:
            return left
        doubt = SURE * (1 + 4 / rounds**2) / math.sqrt(rounds)  # few episodes understate the error
        gaps = {entrant: self.gaps(entrant, self.leader) for entrant in left}
        hopes = {entrant: np.mean(gap) + doubt * np.std(gap, ddof=1) for entrant, gap in gaps.items()}
        return [entrant for entrant in left if entrant == self.leader or hopes[entrant] > trifle]
