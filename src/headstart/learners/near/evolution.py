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

    def __init__(self, settings: "Near", setting: Setting, start: WarmStart) -> None:
        self._settings, self._setting, self._start = settings, setting, start.network
        self._generations = settings.generations or (math.inf if setting.budgeted else settings.PAPER_GENERATIONS)
        # With large rewards, the same rate would let SARSA overwrite every evolved readout within one generation.
        self._rate = settings.rate / max(float(np.mean(np.square(setting.transitions.rewards, dtype=float))), 1)
        self._rate *= bool(setting.task.interface.groups)  # SARSA needs a choice of actions
        self._random = stream(setting.seed, "near")
        self._genomes = [self._founder(start) for _ in range(settings.population)]
        self._species: list[Species] = []
        self._champion: Network | None = None  # of the last generation, while it awaits its test
        self._scores: list[float] = []
        self._worst, self._diverged = math.inf, 0
        self.best = self._network(self._genomes[0])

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

    def _network(self, genome: Genome) -> Network:
        """It squashes its readout and hears its actions if the start does."""
        start, network = self._start, genome.network(self._start.scaler)
        if start.hears_actions:
            network = replace(network, roles=start.roles[: start.outputs])
            network.w_in[: start.outputs] = network.w[: start.outputs] = 0
        return replace(network, squashed=True) if start.squashed else network

    @property
    def score(self) -> float | None:
        return max(self._scores, default=None)

    @property
    def finished(self) -> float:
        return len(self._scores) / self._generations

    def ask(self) -> RolloutBatch | None:
        settings = self._settings
        if self._champion:
            return RolloutBatch.of([self._champion], episode_keys(self._random, settings.champion_episodes))
        if self.finished >= 1:
            return None
        if self._species:
            self._genomes = self._breed()
        sarsa = Sarsa(self._rate, settings.discount, settings.epsilon, settings.noise)
        networks = [self._network(genome) for genome in self._genomes]
        return RolloutBatch.of(networks, episode_keys(self._random, len(networks), settings.episodes), sarsa=sarsa)

    def tell(self, result: RolloutResult) -> None:
        if not self._champion:
            self._rank(result)
        elif result.complete:
            score = float(result.returns.mean())
            if score > max(self._scores, default=-math.inf):
                self.best = self._champion
            self._scores.append(score)
            self._champion = None

    def _rank(self, result: RolloutResult) -> None:
        played, learned = np.count_nonzero(result.lengths, axis=1), []
        fitness = np.where(played, np.nansum(result.returns, axis=1) / np.maximum(played, 1), -math.inf)
        for i, genome in enumerate(self._genomes):
            w_out = result.weights[i, : len(genome.w_out), : genome.w_out.shape[1]].astype(float)
            if not np.abs(w_out).max() < DIVERGED:
                fitness[i], w_out = -math.inf, genome.w_out
                self._diverged += 1
            learned.append(Genome(genome.w_in, genome.w, w_out, genome.radius, genome.density))
        self._champion = self._network(learned[fitness.argmax()])
        if not self._scores:
            self.best = self._champion
        if result.complete:
            self._worst = min(self._worst, result.returns.min())
            members = list(map(Member, learned if self._settings.lamarckian else self._genomes, fitness.tolist()))
            self._species = speciate(
                self._species, members, self._settings.threshold, self._settings.patience, self._worst
            )

    def _breed(self) -> list[Genome]:
        """Each species gets an equal share of the places, and its best member takes one of them."""
        settings, genomes = self._settings, []
        each, spare = divmod(settings.population, len(self._species))
        parents = [group.members[: max(1, int(settings.survival * len(group.members)))] for group in self._species]
        for rank, pool in enumerate(parents):
            others = parents[:rank] + parents[rank + 1 :]
            genomes += [pool[0].genome] + [self._child(pool, others) for _ in range(each + (rank < spare) - 1)]
        return genomes

    def _child(self, pool: list[Member], others: list[list[Member]]) -> Genome:
        settings, random = self._settings, self._random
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
            genome = mutated(genome, settings.power, random)
            if add_unit < settings.add_unit and self._setting.units is None and genome.units < MAX_UNITS:
                genome = with_unit(genome, random)
            if add_link < settings.add_link:
                genome = with_links(genome, 1, random)
        if not settings.lamarckian:
            genome = replace(genome, w_out=random.uniform(-1, 1, genome.w_out.shape))
        return repaired(genome, random)

    def report(self) -> tuple[list[str], dict[str, Any]]:
        note = f"SARSA diverged in {self._diverged:,} of NEAR's individuals, which were ranked last; try a lower rate."
        return [note] if self._diverged else [], {"generations": self._scores}
