"""The default learner's whole search: one stage of CMA-ES after another, each begun when the last one stalls."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from headstart.core.streams import stream
from headstart.learners.base import Setting, WarmStart
from headstart.learners.cma.cutoff import Cutoff
from headstart.learners.cma.incumbent import Incumbent
from headstart.learners.cma.linear_quadratic import with_guess
from headstart.learners.cma.memory_units import with_senses
from headstart.learners.cma.space import NARROW, WIDE, Reach, Space, grown
from headstart.learners.cma.stage import Stage
from headstart.reservoir.network import FREE, Network
from headstart.rollout.batch import RolloutBatch, RolloutResult
from headstart.rollout.transitions import observed_scaler

FEW_INPUTS = 3  # a linear policy of so few is seldom enough, and units cost them few weights
FIRST_UNITS = 5  # the first growth adds these; later ones double the free units
MOST_CROWDING = 8  # each restart doubles the population, up to this factor
LINGER = 0.5  # a stage that refines the policy lasts at least this share of all the steps before it
LEAST_SHARE, LEAST_STEPS = 0.007, 60_000  # a noisy generation plays this share of its line's steps, or these if fewer


class Growth:
    """A `Search`, whose stages go round this cycle:

    1. from nothing (at first, from the survey's guess), with no free units; skipped if there are few inputs;
    2. from there, with some units and wide steps;
    3. from the policy, with twice the units and narrow steps.

    A transferred network enters with narrow steps, and then at 3. So if it stalls, the search falls back on 1.
    """

    finished = 0.0

    def __init__(self, setting: Setting, start: WarmStart, population: int | None, max_units: int) -> None:
        self._setting, self._population, self._max_units = setting, population, max_units
        self._random = stream(setting.seed, "cma")
        self._scaler = observed_scaler(setting.task, setting.transitions)
        self._costly = bool(setting.transitions.rewards.max() <= 0)
        self._spent, self._crowding = 0, 1
        self._born = 0  # the run's steps when the present line of stages began
        self._stay_until = 0.0  # and those before which the stage may not stall
        self._duelling = self._signal = self._fell_back = False
        self._transferred = start.whole
        self._stages = self._cycle(self._prepared(start.network, start.whole))
        self._stage = next(self._stages)
        self._incumbent = Incumbent(self._stage.space.origin, self._random)

    @property
    def best(self) -> Network:
        return self._incumbent.network

    def ask(self) -> RolloutBatch:
        self._duelling = self._stage.generations > 0 and self._spent >= self._incumbent.due
        if self._duelling:
            return self._incumbent.ask(self._stage, self._spent)
        return self._stage.ask(least_steps=min(LEAST_SHARE * (self._spent - self._born), LEAST_STEPS))

    def tell(self, outcome: RolloutResult) -> None:
        if not outcome.complete:
            return
        stage, first, self._spent = self._stage, not self._spent, self._spent + outcome.steps
        if self._duelling:
            self._incumbent.tell(outcome, stage, self._spent)
            self._fell_back |= self._transferred and self._born > 0 and self._incumbent.author is stage
            return
        stage.tell(outcome)
        self._costly, self._signal = stage.cutoff.costly, self._signal or bool(np.ptp(outcome.returns))
        if first and not self.best.w_out.any():
            self._incumbent.network, self._incumbent.author = stage.proposals()[1], stage
        if stage.flat or (self._spent >= self._stay_until and stage.stalled):
            self._stay_until = 0
            self._stage = next(self._stages)

    def report(self) -> tuple[list[str], dict[str, Any]]:
        notes = []
        if not self._spent:
            notes.append("The steps ran out within the first generation, so nothing was learned; give more.")
        elif not self._signal:
            notes.append("Every episode gave the same return, so there was no signal to learn from.")
        if self._fell_back:
            notes.append("The transferred network stalled, and a fresh start overtook it.")
        return notes, {}

    def _cycle(self, origin: Network) -> Iterator[Stage]:
        blank, episodes = Network.blank(origin.outputs, self._scaler), 1.0
        if self._transferred:
            yield self._stage_from(origin, NARROW)
            if not self._stage.flat:
                yield self._refining(self._stage.episodes)
            origin, episodes = self._prepared(blank, whole=False), self._stage.episodes
        origin = with_guess(origin, self._setting.transitions, self._setting.task.interface.groups)
        while True:
            self._born = self._spent
            if origin.inputs + origin.sensing.sum() > FEW_INPUTS:
                yield self._stage_from(origin, WIDE)
                origin = self._stage.proposals()[1]
            yield self._stage_from(self._larger(origin), WIDE)
            yield self._refining(max(episodes, self._stage.episodes))
            origin, episodes = self._prepared(blank, whole=False), self._stage.episodes
            self._crowding = min(2 * self._crowding, MOST_CROWDING)

    def _refining(self, episodes: float) -> Stage:
        self._stay_until, self._born = (1 + LINGER) * self._spent, 0
        return self._stage_from(self._larger(self.best), NARROW, episodes / 2)

    def _stage_from(self, origin: Network, reach: Reach, episodes: float = 1) -> Stage:
        space = Space(origin, self._setting, reach)
        population = self._crowding * (self._population or int(4 + 3 * math.log(space.size)))
        chance = self._setting.transitions.mean_return()
        return Stage(space, population, episodes, Cutoff(self._costly), chance, self._random)

    def _prepared(self, network: Network, whole: bool) -> Network:
        """Behind the observed scaler, with units for hidden speeds, and at any fixed size."""
        transitions, units, groups = self._setting.transitions, self._setting.units, self._setting.task.interface.groups
        if not whole:
            reservoir = network.w
            network = grown(Network.blank(network.outputs, self._scaler), len(reservoir), transitions, self._random)
            network.w[:] = reservoir
        room = self._max_units if units is None else units
        network = with_senses(network.rescaled(self._scaler), transitions, groups, room)
        return grown(network, units or 0, transitions, self._random)

    def _larger(self, network: Network) -> Network:
        more = max(FIRST_UNITS, int((network.roles == FREE).sum()))
        units = min(network.units + more, self._max_units) if self._setting.units is None else 0
        return grown(network, units, self._setting.transitions, self._random)
