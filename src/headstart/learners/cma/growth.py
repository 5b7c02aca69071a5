"""The whole search of `cma`: stages that start afresh, and stages that refine the policy with more units."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from headstart.core.streams import stream
from headstart.learners.base import Setting, WarmStart
from headstart.learners.cma.incumbent import Incumbent
from headstart.learners.cma.memory_units import with_memory_units
from headstart.learners.cma.space import LINEAR, NARROW, WIDE, Reach, Space, grown
from headstart.learners.cma.stage import Stage
from headstart.reservoir.network import FREE, Network, Scaler
from headstart.rollout.batch import RolloutBatch, RolloutResult
from headstart.rollout.random_play import observed_scaler

FEW_INPUTS = 3  # a linear policy of so few is seldom enough, and units cost them few weights
FIRST_UNITS = 5  # the first growth adds these; later ones double the free units
FAVOUR = 9  # one line of stages gets this many times the other's steps


class Growth:
    """A `Search` with two lines of stages, which take turns.

    The *fresh* line starts from nothing, again and again: first a linear readout, then a few units.
    The *refining* line goes on from the incumbent, with twice the units in each stage. It begins with a transferred
    network, or else when the first fresh start ends.

    The refining line is favoured, except while the first fresh start keeps up with it. So a transferred network that
    leads nowhere costs few steps.
    """

    finished = 0.0

    def __init__(
        self,
        setting: Setting,
        start: WarmStart,
        population: int | None,
        max_units: int,
        watch: Callable[[Network], np.ndarray],
    ) -> None:
        """`watch` plays one episode of a network, and returns its inputs."""
        self._setting, self._population, self._watch = setting, population, watch
        self._room = max_units if setting.units is None else setting.units
        self._random = stream(setting.seed, "cma")
        self._scaler = observed_scaler(setting.task, setting.transitions)
        self._constant = (setting.transitions.inputs == setting.transitions.inputs[0]).all(axis=0)
        self._spent = self._played = self._played_afresh = self._restarts = 0  # steps; episodes, twice
        self._lead, self._turn = 0, 1  # the fresh line's lead in weighted steps, and the steps of its last generation

        blank = Network.blank(start.network.outputs, self._scaler)
        if not start.whole:  # only its reservoir counts
            blank = grown(blank, start.network.units, self._random)
            blank.w[:] = start.network.w
        blank = self._prepared(blank)
        given = grown(start.network, setting.units or 0, self._random) if start.whole else blank
        self._incumbent = Incumbent(given, start.whole, self._random)
        self._fresh_stages = self._afresh(blank)
        self._fresh = self._playing = next(self._fresh_stages)
        self._refining = self._refinement() if start.whole else None
        self._transferred, self._overtaken = start.whole, False

    @property
    def best(self) -> Network:
        return self._incumbent.network

    @property
    def score(self) -> float | None:
        return self._incumbent.score

    def ask(self) -> RolloutBatch:
        if self._spent >= self._incumbent.due and (batch := self._incumbent.review(self._spent, self._played)):
            return batch
        if self._fresh.over:
            self._fresh = next(self._fresh_stages)
        if self._refining and self._refining.over:
            self._refining = self._refinement()
        self._playing = self._refining if self._refining and self._lead >= FAVOUR * self._turn else self._fresh
        return self._playing.ask(self._played_afresh if self._playing is self._fresh else self._played)

    def tell(self, result: RolloutResult) -> None:
        if not result.complete:
            return
        reviewing, self._spent = self._spent >= self._incumbent.due, self._spent + result.steps
        if reviewing:
            self._incumbent.tell(result, self._spent)
            self._overtaken |= self._transferred and not self._restarts and self._incumbent.author is self._fresh
            return
        self._playing.tell(result)
        self._incumbent.hear_from(self._playing)
        self._played += result.returns.size
        keeps_up = not self._restarts and (self.score is None or self._fresh.best >= self.score)
        if self._playing is self._fresh:
            self._played_afresh, self._turn = self._played_afresh + result.returns.size, result.steps
            self._lead += result.steps * (0 if not self._refining else 1 if keeps_up else FAVOUR)
        else:
            self._lead -= result.steps * (FAVOUR if keeps_up else 1)

    def report(self) -> tuple[list[str], dict[str, Any]]:
        return ["A fresh start overtook the transferred network."] * self._overtaken, {}

    def _afresh(self, blank: Network) -> Iterator[Stage]:
        while True:
            origin = blank
            if origin.inputs + origin.sensing.sum() > FEW_INPUTS:
                yield self._stage(origin, LINEAR)
                while left := self._fresh.left:  # it settled early, and another start gets the rest of its generations
                    stage, self._played_afresh = self._stage(origin, LINEAR), 0
                    stage.left = left
                    yield stage
                origin = self._fresh.proposal()
            yield self._stage(origin, WIDE)
            if not self._restarts:
                self._refining = self._refinement()
            self._restarts, self._played_afresh = self._restarts + 1, 0

    def _refinement(self) -> Stage:
        return self._stage(self._prepared(self.best), NARROW)

    def _prepared(self, network: Network) -> Network:
        """With memory units, and at any fixed size."""
        transitions, groups = self._setting.transitions, self._setting.task.interface.groups
        network = with_memory_units(self._scaled(network), transitions, groups, self._room)
        return grown(network, self._setting.units or 0, self._random)

    def _stage(self, origin: Network, reach: Reach) -> Stage:
        self._rescale()
        origin = self._scaled(origin)
        if reach is not LINEAR:
            more = max(FIRST_UNITS, int(np.count_nonzero(origin.roles == FREE)))
            origin = grown(origin, min(origin.units + more, self._room), self._random)
        return Stage(
            Space(origin, reach),
            self._population,
            self._random,
            careful=reach is NARROW and self._incumbent.transferred,
        )

    def _scaled(self, network: Network) -> Network:
        return network if network.scaler is self._scaler else network.rescaled(self._scaler)

    def _rescale(self) -> None:
        """The warm-up cannot tell the size of an input that stayed constant. The incumbent's play may."""
        if not self._constant.any():
            return
        reach = np.abs(self._watch(self.best) - self._scaler.centre).max(axis=0, initial=0)
        if (varied := self._constant & (reach > 1e-6 * np.abs(self._scaler.centre) + 1e-30)).any():
            self._scaler = Scaler(self._scaler.centre, np.where(varied, 1 / reach.clip(1e-30), self._scaler.gain))
            self._constant &= ~varied
