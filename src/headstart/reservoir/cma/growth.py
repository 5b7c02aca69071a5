"""The default learner's whole search: stages of CMA-ES."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from headstart.reservoir.cma.champion import Champion
from headstart.reservoir.cma.momentum import with_hidden_speeds
from headstart.reservoir.cma.space import Space, grown
from headstart.reservoir.cma.stage import Stage
from headstart.reservoir.experience import observed_scaler
from headstart.reservoir.network import FREE, Network
from headstart.reservoir.start import Setting, Start
from headstart.reservoir.trial import Outcome, Trial
from headstart.streams import stream

FIRST_UNITS = 6  # the first growth adds these; later ones double the free units
WIDE, NARROW, NARROW_UNITS = 0.8, 0.3, 0.5  # step sizes, relative to the readout, after the first growth and later
CROWDING, MOST_CROWDING = 2, 8  # each restart multiplies the population by the first, up to the second
RECURRENT = False
LINGER = 0.5  # a stage that refines the policy lasts at least this share of all before it


class Growth:
    """A `Search`. When a stage stalls, the next one begins, round this cycle:

    1. from nothing, with no free units, which suits most tasks and is quickly searched;
    2. from there, with some units and wide steps;
    3. from the policy, with twice the units and narrow steps.

    A transferred network enters with narrow steps, so that if it stalls, the search falls back on 1.
    """

    finished = 0.0

    def __init__(self, setting: Setting, start: Start, population: int | None, max_units: int) -> None:
        self._setting, self._population, self._max_units = setting, population, max_units
        self._random = stream(setting.seed, "cma")
        self._scaler = observed_scaler(setting.task, setting.experience)
        self._costly = bool(setting.experience.rewards.max() <= 0)
        self._spent = self._restarts = 0
        self._stay_until = 0.0  # the run's steps before which the stage may not stall
        self._duelling = self._signal = self._fell_back = False
        self._transferred = start.whole
        self._champion = Champion(self._prepared(start.network, start.whole), self._random)
        self._stages = self._cycle()
        self._stage = next(self._stages)

    @property
    def best(self) -> Network:
        return self._champion.network

    def _prepared(self, network: Network, whole: bool) -> Network:
        """Behind the observed scaler, with units for hidden speeds, and at any fixed size."""
        experience, units, groups = self._setting.experience, self._setting.units, self._setting.task.interface.groups
        if not whole:
            reservoir = network.w
            network = grown(Network.blank(network.outputs, self._scaler), len(reservoir), experience, self._random)
            network.w[:] = reservoir
        room = self._max_units if units is None else units
        network = with_hidden_speeds(network.rescaled(self._scaler), experience, groups, room)
        return grown(network, units or 0, experience, self._random)

    def _cycle(self) -> Iterator[Stage]:
        origin, episodes = self.best, 1.0
        blank = Network.blank(origin.outputs, self._scaler)
        if self._transferred:
            yield self._stage_from(origin, NARROW, NARROW_UNITS, episodes)
            yield self._refining(self._stage.episodes / 2)
            origin, episodes = self._prepared(blank, whole=False), self._stage.episodes
        while True:
            before = self.best
            yield self._stage_from(origin, 1, 1, episodes=1)
            yield self._stage_from(self._larger(self._stage.proposals()[1]), WIDE, 1, self._stage.episodes / 2)
            self._fell_back |= self._transferred and self.best is not before
            yield self._refining(max(episodes, self._stage.episodes) / 2)
            origin, episodes = self._prepared(blank, whole=False), self._stage.episodes
            self._restarts += 1

    def _refining(self, episodes: float) -> Stage:
        self._stay_until = (1 + LINGER) * self._spent
        return self._stage_from(self._larger(self.best), NARROW, NARROW_UNITS, episodes)

    def _larger(self, network: Network) -> Network:
        more = max(FIRST_UNITS, int((network.roles == FREE).sum()))
        units = min(network.units + more, self._max_units) if self._setting.units is None else 0
        return grown(network, units, self._setting.experience, self._random)

    def _stage_from(self, origin: Network, readout: float, units: float, episodes: float) -> Stage:
        task, experience = self._setting.task, self._setting.experience
        size = Space(origin, experience, task.interface.groups).readout_size()
        space = Space(
            origin, experience, task.interface.groups, readout * size or 1, units, recurrent=units < 1 or RECURRENT
        )
        population = self._population or int(4 + 3 * math.log(space.size))
        population *= min(CROWDING**self._restarts, MOST_CROWDING)
        return Stage(space, population, episodes, task.max_steps, self._costly, self._random)

    def ask(self) -> Trial:
        self._duelling = self._stage.generations > 0 and self._spent >= self._champion.due
        return self._champion.ask(self._stage, self._spent) if self._duelling else self._stage.ask()

    def tell(self, outcome: Outcome) -> None:
        if not outcome.complete:
            return
        stage, first, self._spent = self._stage, not self._spent, self._spent + outcome.steps
        if self._duelling:
            self._champion.tell(outcome, stage, self._spent)
            return
        stage.tell(outcome)
        self._costly, self._signal = stage.costly, self._signal or bool(np.ptp(outcome.returns))
        if first and not self._transferred:
            self._champion.network, self._champion.author = stage.proposals()[1], stage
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
