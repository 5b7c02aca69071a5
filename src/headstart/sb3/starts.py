"""From a source to the agent that fine-tuning starts with: the mappings in question, and the choice among them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from headstart.core.errors import HeadstartError
from headstart.core.streams import key, stream
from headstart.learners.budget import Budget
from headstart.mappings.mapping import Copy, Mapping, same_spaces
from headstart.mappings.search import match
from headstart.methods.names import by_name
from headstart.rollout.random_play import warm_up
from headstart.sb3.agents import Agent
from headstart.sb3.contest import Contest
from headstart.sb3.spaces import Spaces
from headstart.sb3.surgery import Spread, held_back, is_exact, rewired
from headstart.tasks.task import Task
from headstart.tasks.transitions import Transitions
from headstart.training.testing import Play

STAGES = [400, 1200, 3000]  # steps of random play, in all. The first are enough to see where inputs lie.
SHARE = 0.25  # of the budget: the most for random play, and again for the contest
GUESS = "in order, for want of a better"


@dataclass(frozen=True, eq=False)
class Start:
    """A source, rewired to the target along one mapping."""

    name: str
    source: int
    links: Copy
    agent: Agent
    exact: bool

    @property
    def mapping(self) -> Mapping:
        return Mapping((self.links,))

    def __str__(self) -> str:
        return f"{self.name}:\n{self.mapping}"


@dataclass(frozen=True, eq=False)
class Origin:
    """A source agent, with the user's mapping if there is one."""

    agent: Agent
    given: Mapping | None

    def evident(self, target: Spaces) -> tuple[str, Copy] | None:
        """The mapping that needs no play: the user's, or else what the names or equal spaces imply."""
        if self.given:
            return "your mapping", self.given.copies[0]
        own, old, new = self.agent.spaces, self.agent.interface, target.interface
        same_inputs, same_actions = own.observations == target.observations, own.actions == target.actions
        if same_inputs and same_actions and same_spaces(old, new):
            return "in order", Mapping.identity(old, new).copies[0]
        links = by_name(old, new)
        inputs = links.inputs and (same_inputs or (old.named_inputs and new.named_inputs))
        actions = links.actions and (same_actions or (old.named_actions and new.named_actions))
        return ("by name", links) if inputs and actions else None

    def check(self, task: Task, target: Spaces, learnable: bool) -> None:
        """Raise unless the agent can be rewired to the task."""
        name = self.agent.algorithm.name
        if self.agent.spaces.continuous != target.continuous:
            kinds = ("discrete", "continuous")[:: 1 if target.continuous else -1]
            raise HeadstartError(
                f"the {name} model has {kinds[0]} actions and {task.name} {kinds[1]} ones, which its last layer "
                "cannot be rewired to; `imitate` the model, and transfer the student"
            )
        if self.given:
            self.given.check(self.agent.interface, target.interface)
            if len(self.given.copies) > 1 or any(link.change for link in self.given.copies[0].inputs):
                raise HeadstartError(
                    f"a {name} model has one network and no memory, so its mapping takes one copy and no `change`; "
                    "for more, `imitate` the model and transfer the student"
                )
        elif not (learnable or self.evident(target)):
            raise HeadstartError(
                f"the spaces of {task.name} are not those of the {name} model; name the model's old environment as "
                "source_task (--source-task), so that the mapping can be learned, or give the mapping"
            )


class Selection:
    """Plays at random in both tasks if that is needed, and then lets the likeliest mappings play."""

    def __init__(self, origins: Sequence[Origin], source_task: Task | None, target: Spaces, seed: int) -> None:
        """This plays the source task, so no other task may be open."""
        self._origins, self._target, self._seed = origins, target, seed
        self._learning = source_task is not None and not all(origin.given for origin in origins)
        self._old: Transitions | None = None
        self.spread: Spread | None = None  # of the target's inputs
        self.played: Transitions | None = None  # at random, in the target
        if source_task and (self._learning or any(map(self._drops_inputs, origins))):
            steps = STAGES[-1 if self._learning else 0]
            self._old = warm_up(source_task, key(seed, "source task"), steps, episodes=steps)
        evident = [(number, origin.evident(target)) for number, origin in enumerate(origins)]
        self.starts = [self._start(number, *named) for number, named in evident if named]  # the best first

    @property
    def source_steps(self) -> int:
        return 0 if self._old is None else len(self._old.clock)

    def run(self, task: Task, play: Play, budget: Budget, tuning: bool) -> None:
        """Rank the starts, on counted steps. The budget is offered the leader all along.

        Where fine-tuning follows, random play ends as soon as more of it leaves the likeliest wiring as it was.
        """
        stages = STAGES if tuning else STAGES[-1:]
        if not self._learning:
            stages = STAGES[: any(self._must_look(origin, tuning) for origin in self._origins)]
        for steps in sorted({min(stage, math.ceil(SHARE * budget.steps)) for stage in stages}):
            before = self._wirings()
            self._look(task, steps - budget.spent, budget)
            if before and self._wirings() == before:
                break
        if len(self.starts) > 1:
            chance = self.played.mean_return() if self.played else -math.inf
            contest = Contest([start.agent for start in self.starts], chance)
            contest.run(play, budget, int(SHARE * budget.steps), stream(self._seed, "selection"), budget.offer)
            self.starts.insert(0, self.starts.pop(contest.leader))

    def _look(self, task: Task, steps: int, budget: Budget) -> None:
        """Play so many more steps at random, and find the starts anew."""
        more = warm_up(task, key(self._seed, "warm-up", budget.spent), steps, episodes=steps)
        self.played = Transitions.joined([self.played, more]) if self.played else more
        self.spread = Spread.of(self.played.inputs)
        budget.spend(steps)
        self.starts = [
            self._start(number, *named)
            for number, origin in enumerate(self._origins)
            for named in self._candidates(origin, self.played)
        ]
        budget.offer(self.starts[0].agent)
        budget.mark()

    def _wirings(self) -> dict[int, set[tuple[str, str, bool]]]:
        """For each source, what its likeliest mapping joins, and with which sign."""
        likeliest = {start.source: start.links for start in reversed(self.starts) if start.name != GUESS}
        return {
            source: {(link.target, link.source, link.scale > 0) for link in links.inputs + links.actions}
            for source, links in likeliest.items()
        }

    def _candidates(self, origin: Origin, new: Transitions) -> list[tuple[str, Copy]]:
        """The likeliest first. What is evident stands alone, unless random play points elsewhere."""
        evident, source, target = origin.evident(self._target), origin.agent.interface, self._target.interface
        if origin.given or self._old is None:
            return [evident] if evident else []
        learned = [_memoryless(copy) for mapping in match(source, self._old, target, new) for copy in mapping.copies]
        if evident and learned[:1] in ([], [evident[1]]):
            return [evident]
        names = dict.fromkeys((copy for copy in learned if copy.inputs and copy.actions), "learned")
        name, plain = evident or ("in order" if names else GUESS, Mapping.identity(source, target).copies[0])
        return [(name, copy) for copy, name in (names | {plain: name}).items()]

    def _start(self, number: int, name: str, links: Copy) -> Start:
        source, old = self._origins[number].agent, Spread.of(self._old.inputs) if self._old else None
        agent = rewired(source, links, self._target, old, self.spread)
        agent = held_back(agent, links, self.played) if agent.masked and self.played else agent
        return Start(name, number, links, agent, is_exact(source, links, self._target))

    def _drops_inputs(self, origin: Origin) -> bool:
        return len({link.source for link in self._links(origin).inputs}) < len(origin.agent.interface.inputs)

    def _must_look(self, origin: Origin, tuning: bool) -> bool:
        """Are there new inputs to scale, or new choices that a mask could leave in the lead?"""
        links, target = self._links(origin), self._target.interface
        inputs = len({link.target for link in links.inputs}) < len(target.inputs)
        actions = len(links.actions) < len(target.actions)
        return (inputs and (tuning or origin.agent.normaliser is not None)) or (actions and origin.agent.masked)

    def _links(self, origin: Origin) -> Copy:
        return (origin.evident(self._target) or ("", Copy((), ())))[1]


def _memoryless(links: Copy) -> Copy:
    """Without the source inputs that would be worked out from changes."""
    lost = {link.source for link in links.inputs if link.change}
    return replace(links, inputs=tuple(link for link in links.inputs if link.source not in lost))
