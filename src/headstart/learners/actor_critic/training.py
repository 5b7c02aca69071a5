"""The actor-critic's loop: play an episode, learning as it goes, and offer the best policy so far."""

import math
from dataclasses import dataclass

from headstart.core.errors import HeadstartError
from headstart.core.streams import stream
from headstart.learners.actor_critic import evidence
from headstart.learners.actor_critic.agent import Agent
from headstart.learners.actor_critic.credit import redistributed
from headstart.learners.actor_critic.exploration import noise
from headstart.learners.actor_critic.kernel.update import REWARD, Rules
from headstart.learners.actor_critic.memory import Memory, read_units
from headstart.learners.actor_critic.ranking import Candidate, Ranking
from headstart.learners.actor_critic.replay import Replay
from headstart.learners.actor_critic.rules import ENOUGH_SIGNALS, Traits, effort, rules_for, updates_due
from headstart.learners.base import Setting, WarmStart
from headstart.learners.budget import Budget
from headstart.reservoir.agent import Agent as Player
from headstart.reservoir.network import MAX_UNITS, Network
from headstart.reservoir.practice import Practice
from headstart.tasks.environment import Environment

UNITS = WIDTH = 64
ROUND = 32  # steps between bursts of updates
MOST_UPDATES = 4000  # in one round, when there are many steps to catch up on
GREEDY_SHARE = 0.25  # of the steps, in which candidates play


@dataclass
class Progress:
    """The loop's counts."""

    began: int  # the step at which learning did
    episodes: int = 0
    greedy_steps: int = 0
    updated: int = 0  # the step up to which updates have been made
    examined: int = 0  # the rows in which memory was last looked for
    credited: int = 0  # the step at which late pay was last looked for
    compared: int = 0  # the step at which the task was last compared with a source's
    differs: bool = False  # has it been found to differ?
    abandoned: bool = False  # has a warm start given way to a fresh actor? A foreign one does at once.


class Training:
    def __init__(self, setting: Setting, start: WarmStart, budget: Budget, rehearsed: Practice | None = None) -> None:
        """A fresh actor and critics, with the start's scaler and memory, and room for its units."""
        self.setting, self.budget, self.interface = setting, budget, setting.task.interface
        self.progress, self.rng = Progress(budget.spent), stream(setting.seed, "start")
        self.traits = Traits(
            effort(setting.task, setting.transitions), signals=ENOUGH_SIGNALS * (start.whole and not start.foreign)
        )
        wanted = UNITS if setting.units is None else setting.units
        self.units = max(wanted, len(read_units(start.network)) * start.whole)
        self.ranking = Ranking()
        self.remembers: list[str] = []
        self.replay = Replay(self.interface, start.network.scaler, Memory.of(start.network), rehearsed)
        for played in setting.transitions, *start.played:
            self.replay.extend(played)
        self._unused = budget.spent - len(self.replay.steps)
        self.agent = Agent(self.replay, self.units, WIDTH, self.rng)
        self.traits.note_steps(self.replay)

    @property
    def steps(self) -> int:
        """Those that set the pace: all but the ones spent on sources that were turned down."""
        return self.budget.spent - self._unused

    def episode(self, env: Environment) -> bool:
        """Explore, or try a candidate. False if the budget ended the episode."""
        progress, before = self.progress, self.budget.spent
        self.rng, progress.episodes = stream(self.setting.seed, "episode", progress.episodes), progress.episodes + 1
        if progress.examined < evidence.MOST_ROWS and len(self.replay.rows) >= 3 * progress.examined:
            self._grow_memory()
        if _passed(progress.credited, before, 1.05):
            self.agent.replay, progress.credited = redistributed(self.replay), before
        due = progress.greedy_steps < GREEDY_SHARE * (before - progress.began)
        if not (due and progress.updated and self.traits.signals):
            return self._play(env, None) is not None
        candidate = self.ranking.doubtful() or self._latest()
        score = self._play(env, candidate.network)
        if score is None:
            return False
        progress.greedy_steps += env.clock
        rewards = self.replay.rows[-1 - env.clock : -1, REWARD]
        self.traits.note_episode(rewards - self.setting.transitions.rewards.mean(), self._rules().discount)
        self.ranking.tell(candidate, score)
        self.offer(self.ranking.score())
        return True

    def offer(self, score: float | None = None) -> None:
        best = self.ranking.best() or self._latest()
        self.budget.offer(best.network, score, best.critic)

    def restart(self) -> None:
        """Go on with a fresh actor and critics. The buffer and the best policies so far stay."""
        self.agent, self.progress.updated = Agent(self.replay, self.units, WIDTH, self.rng), 0

    def _latest(self) -> Candidate:
        return Candidate(len(self.ranking.returns), self.agent.network(), self.agent.critic(self._rules().discount))

    def _grow_memory(self) -> None:
        self.progress.examined = len(self.replay.rows)
        memory, parts = evidence.needed_memory(self.replay, MAX_UNITS - self.units)
        if parts:
            self.remembers += parts
            self._remember(memory)

    def _remember(self, memory: Memory) -> None:
        self.replay = self.replay.alike(memory, self.replay.rehearsed)
        if self.progress.differs:
            self.replay.mark()
        self.restart()

    def _play(self, env: Environment, network: Network | None) -> float | None:
        """The return of one episode of that network, or of the exploring actor. None if the budget ended it."""
        replay, budget = self.replay, self.budget
        player = Player(self.interface, network) if network else None
        action, explore = (player or self.agent).action, self.agent.explore
        draws = noise(self.rng, replay.shape.discrete, replay.shape.continuous)
        env.reset(self._episode_seed(greedy=bool(network)))
        finite, total, reward, over = replay.observe(env.inputs, env.allowed), 0.0, 0.0, False
        while not (over or budget.over):
            began, end = env.clock, env.clock + min(budget.left, ROUND - budget.spent % ROUND)
            while not over and env.clock < end:
                if not finite:
                    env.check_inputs()
                    raise HeadstartError(f"an observation of {env.name} is too large for float32")
                if player:
                    player.step(env.inputs, env.allowed, reward)
                else:
                    explore(replay.latest, next(draws))
                reward, terminated, truncated = env.step(action)
                finite = replay.step(action, reward, env.inputs, env.allowed, terminated)
                total, over = total + reward, terminated or truncated
            budget.spend(env.clock - began)
            if budget.spent % ROUND == 0:
                self._learn()
        self.traits.longest = max(self.traits.longest, env.clock * env.truncated)
        return total if over else None

    def _episode_seed(self, greedy: bool) -> int:
        return int(self.rng.integers(2**31))

    def _learn(self) -> None:
        done, spent = self.progress.updated, self.steps
        if _passed(done, spent, 1.1):
            self.agent.normalise()
        if review := _passed(done, spent, 1.03):
            self.traits.note_steps(self.replay)
        due = round((updates_due(spent) - updates_due(done)) / (1 - self.replay.share))  # rehearsal comes on top
        self.agent.update(self._rules(), min(due, MOST_UPDATES), self.rng)
        if review:
            self.offer()
        self.progress.updated = spent

    def _rules(self) -> Rules:
        return rules_for(self.setting.task, self.traits, self.steps)


def _passed(before: int, now: int, ratio: float) -> bool:
    """Is there a power of `ratio` between those steps?"""
    return int(math.log(1 + before, ratio)) != int(math.log(1 + now, ratio))
