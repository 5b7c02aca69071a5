"""One run from start to end: the warm-up, the choice of a start, learning, and the held-out tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from headstart.core.problem import Resources
from headstart.core.run import Run
from headstart.core.threads import one_thread
from headstart.learners.base import Learner, Setting, WarmStart
from headstart.learners.budget import Budget, Limits
from headstart.methods.selection import select
from headstart.reservoir.network import Network, Scaler
from headstart.reservoir.policy import ReservoirPolicy
from headstart.rollout.evaluators import open_evaluator
from headstart.rollout.random_play import warm_up_steps
from headstart.tasks.task import Task
from headstart.tasks.transitions import Transitions
from headstart.training import testing
from headstart.training.checkpoint import Checkpoint
from headstart.training.evaluation import fresh_player, player
from headstart.training.until import checker, ending

UNIMPROVED = "Learning found nothing better, so the policy is the source as it was mapped."


@dataclass(frozen=True, eq=False)
class Origin:
    """What a run starts from."""

    method: str = "scratch"
    sources: Sequence[ReservoirPolicy] = ()
    candidates: Callable[[Scaler, Transitions], list[WarmStart]] = lambda scaler, transitions: []


@dataclass(frozen=True, eq=False)
class Runner:
    """A task, a learner and a budget."""

    task: Task
    learner: Learner
    name: str  # the learner's
    limits: Limits
    units: int | None = None
    test_episodes: int | None = None
    drifting: bool = False  # learning changes the instance's later episodes, so tests need new instances

    @property
    def warm_up(self) -> int:
        """The most steps of the random play that every method begins with."""
        return min(self.learner.warm_up(self.task), warm_up_steps(self.limits.steps))

    def run(self, origin: Origin, seed: int, resources: Resources, settings: dict[str, Any]) -> Run:
        """Learn. A checkpoint is taken up only if it was made with the same `settings`."""
        task = self.task
        with open_evaluator(task, resources.workers) as live, one_thread():
            budget = Budget(self.limits, resources)
            checkpoint = Checkpoint(task, live, resources.checkpoint, settings, budget)
            budget.check = checker(player(checkpoint), self.limits.until, seed, task.compiled is not None)
            transitions = checkpoint.warm_up(seed, self.warm_up)
            setting = Setting(task, transitions, seed, self.units, self.limits.given, checkpoint, checkpoint)
            scaler = self.learner.scaler(task, transitions)
            scratch = WarmStart("scratch", Network.blank(len(task.interface.actions), scaler))
            candidates = origin.candidates(scaler, transitions)
            start = next(iter(candidates), scratch)

            def policy(**marks: bool) -> ReservoirPolicy:
                entry = {"task": task.title, "learner": self.name, "steps": budget.spent, "seed": seed}
                entry |= {"method": origin.method, "masked": task.masked or transitions.masked} | marks
                earlier = start.source.lineage if start.source else ()
                entry |= {"source": start.source.stored().digest()} if start.source else {}
                return ReservoirPolicy(task.interface, budget.best, transitions, (*earlier, entry), budget.critic)

            budget.offer(next((one for one in candidates if not one.learned), scratch).network)
            with checkpoint.saving(lambda: policy(unfinished=True).stored()):
                budget.spend(len(transitions.clock))
                budget.mark()
                budget.offer(start.network)
                winner, chosen = select(candidates, scratch if origin.method == "auto" else None, setting, budget)
                start = winner or scratch
                budget.offer(start.network, sum(start.returns) / len(start.returns) if start.returns else None)
                learned = self.learner.learn(setting, start, budget)
                policies = _distinct(budget.policies | {budget.spent: budget.best})
                if not self.drifting:
                    tests = testing.held_out(player(live), policies, task, seed, self.test_episodes)
        if self.drifting:
            tests = testing.held_out(fresh_player(task), policies, task, seed, self.test_episodes)
        resources.progress(budget.steps, budget.steps)

        unimproved = start.whole and _identity(budget.best) == _identity(start.network)
        notes = (*task.notes, *tests.notes, *ending(budget), *chosen, *learned.notes, *[UNIMPROVED] * unimproved)
        details = {"transfer": str(start), "warm_up": len(transitions.clock)}
        if origin.sources:
            details["source"] = origin.sources.index(start.source) if start.source else None
        final = replace(policy(), practice=learned.practice)
        return Run(final, final, budget.spent, tests.steps, tests.curve, notes, details | learned.details)


def _identity(network: Network) -> bytes:
    return b"".join(array.tobytes() for array in (network.weights, network.scaler.centre, network.scaler.gain))


def _distinct(networks: dict[int, Network]) -> dict[int, Network]:
    """With equal networks made one object, which the tests then play once."""
    first: dict[bytes, Network] = {}
    return {step: first.setdefault(_identity(network), network) for step, network in networks.items()}
