"""A run of NEAR: every genome learns by SARSA, the fittest is tested, and the species breed."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from headstart.core.streams import stream
from headstart.learners.base import Setting, WarmStart
from headstart.learners.near.genome import Genome, crossed, mutated, repaired, with_links, with_unit
from headstart.learners.near.species import Member, Species, speciate
from headstart.reservoir.network import MAX_UNITS, Network
from headstart.rollout.batch import RolloutBatch, RolloutResult, Sarsa, episode_keys

if TYPE_CHECKING:
    from headstart.learners.near import Near

DIVERGED = 1e12  # a readout weight this large means that SARSA has diverged
OUTBREEDING = 0.001  # the chance that the second parent comes from another species


class Evolution:
    """A `Search`. Its batches alternate: a generation, then the test of that generation's champion."""

    def __init__(self, near: "Near", setting: Setting, start: WarmStart) -> None:
        self._near, self._setting, self._scaler = near, setting, start.network.scaler
        self._generations = near.generations or (math.inf if setting.budgeted else near.PAPER_GENERATIONS)
        # With large rewards, the same rate would let SARSA overwrite every evolved readout within one generation.
        self._rate = near.rate / max(float(np.mean(np.square(setting.transitions.rewards, dtype=float))), 1)
        self._rate *= bool(setting.task.interface.groups)  # SARSA needs a choice of actions
        self._random = stream(setting.seed, "near")
        self._genomes = [self._founder(start) for _ in range(near.population)]
        self._species: list[Species] = []
        self._incumbent: Network | None = None  # of the last generation, while it awaits its test
        self._scores: list[float] = []
        self._worst, self._signal = math.inf, False
        self.best = self._genomes[0].network(self._scaler)

    def _founder(self, start: WarmStart) -> Genome:
        network, units = start.network, self._setting.units
        size = max(network.units, 1 if units is None else units)
        fresh = Genome.fresh(network.inputs, size, network.outputs, self._random)
        if not (start.whole or network.units):
            return fresh
        genome = Genome.of(network)
        while genome.units < size:
            genome = with_unit(genome, self._random)
        return genome if start.whole else replace(genome, w_in=fresh.w_in, w_out=fresh.w_out)

    @property
    def finished(self) -> float:
        return len(self._scores) / self._generations

    def ask(self) -> RolloutBatch | None:
        near = self._near
        if self._incumbent:
            return RolloutBatch.of([self._incumbent], episode_keys(self._random, near.champion_episodes))
        if self.finished >= 1:
            return None
        if self._species:
            self._genomes = self._breed()
        sarsa = Sarsa(self._rate, near.discount, near.epsilon, near.noise)
        networks = [genome.network(self._scaler) for genome in self._genomes]
        return RolloutBatch.of(networks, episode_keys(self._random, len(networks), near.episodes), sarsa=sarsa)

    def tell(self, outcome: RolloutResult) -> None:
        if not self._incumbent:
            self._rank(outcome)
        elif outcome.complete:
            score = float(outcome.returns.mean())
            if score > max(self._scores, default=-math.inf):
                self.best = self._incumbent
            self._scores.append(score)
            self._incumbent = None

    def _rank(self, outcome: RolloutResult) -> None:
        played, learned = np.count_nonzero(outcome.lengths, axis=1), []
        fitness = np.where(played, np.nansum(outcome.returns, axis=1) / np.maximum(played, 1), -math.inf)
        for i, genome in enumerate(self._genomes):
            w_out = outcome.weights[i, : len(genome.w_out), : genome.w_out.shape[1]].astype(float)
            if not np.abs(w_out).max() < DIVERGED:
                fitness[i], w_out = -math.inf, genome.w_out
            learned.append(replace(genome, w_out=w_out))
        self._incumbent = learned[fitness.argmax()].network(self._scaler)
        if not self._scores:
            self.best = self._incumbent
        if outcome.complete:
            self._signal |= bool(np.ptp(outcome.returns))
            self._worst = min(self._worst, outcome.returns.min())
            members = list(map(Member, learned if self._near.lamarckian else self._genomes, fitness.tolist()))
            self._species = speciate(self._species, members, self._near.threshold, self._near.patience, self._worst)

    def _breed(self) -> list[Genome]:
        """Each species gets an equal share of the places, and its best member takes one of them."""
        near, genomes = self._near, []
        each, spare = divmod(near.population, len(self._species))
        parents = [group.members[: max(1, int(near.survival * len(group.members)))] for group in self._species]
        for rank, pool in enumerate(parents):
            others = parents[:rank] + parents[rank + 1 :]
            genomes += [pool[0].genome] + [self._child(pool, others) for _ in range(each + (rank < spare) - 1)]
        return genomes

    def _child(self, pool: list[Member], others: list[list[Member]]) -> Genome:
        near, random = self._near, self._random
        way, outbreed, by_size, add_unit, add_link, first, second = random.random(7).tolist()
        mother = pool[int(first * len(pool))]
        genome = mother.genome
        if way >= 0.33:
            if others and outbreed < OUTBREEDING:
                pool = others[random.integers(len(others))]
            father = pool[int(second * len(pool))]
            fitter = mother if mother.fitness > father.fitness else father
            larger = mother if mother.genome.units >= father.genome.units else father
            template = larger if by_size < 0.5 else fitter
            genome = crossed(template.genome, (father if template is mother else mother).genome, fitter.genome, random)
        if not 0.33 <= way < 0.66:
            genome = mutated(genome, near.power, random)
            if add_unit < near.add_unit and self._setting.units is None and genome.units < MAX_UNITS:
                genome = with_unit(genome, random)
            if add_link < near.add_link:
                genome = with_links(genome, 1, random)
        if not near.lamarckian:
            genome = replace(genome, w_out=random.uniform(-1, 1, genome.w_out.shape))
        return repaired(genome, random)

    def report(self) -> tuple[list[str], dict[str, Any]]:
        notes = []
        if not self._species:
            notes.append("The steps ran out within NEAR's first generation; give it more, or use the learner cma.")
        elif not self._signal:
            notes.append("Every episode gave the same return, so there was no signal to learn from.")
        return notes, {"generations": self._scores}
