"""NEAR's genome and its operators, as in its first author's implementation (github.com/kyrcha/fiterr).

Three faults of that code are not copied: the radius is applied, links are counted afresh after crossover, and mapped
readouts keep their order. Units are only ever appended, so a unit's index is its historical marking.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from headstart.core.jit import compiled
from headstart.reservoir.network import LOOPED, Genes, Network, Scaler, at_radius, spectral_radius

RADII, DENSITIES = (0.55, 0.99), (0.05, 1.0)
PERTURB, REPLACE = 0.8, 0.5  # each weight's chances in a mutation
RETUNE = 0.05  # the chance of the radius, and that of the density
BOUND, READOUT_BOUND = 100.0, 1e5


@dataclass(frozen=True, eq=False)
class Genome:
    """A network whose reservoir is not yet scaled. A link that is off has weight 0."""

    w_in: np.ndarray
    w: np.ndarray
    w_out: np.ndarray
    radius: float
    density: float  # the share of links that `repaired` aims for

    @classmethod
    def fresh(cls, inputs: int, units: int, outputs: int, random: Generator) -> "Genome":
        density = random.uniform(*DENSITIES)
        w = random.uniform(-1, 1, (units, units)) * (random.random((units, units)) < density)
        w_in, w_out = random.uniform(-1, 1, (units, 1 + inputs)), random.uniform(-1, 1, (outputs, 1 + inputs + units))
        return cls(w_in, w, w_out, random.uniform(*RADII), density)

    @classmethod
    def of(cls, network: Network) -> "Genome":
        """The genome that behaves as `network` does."""
        w, radius = network.w.astype(float), spectral_radius(network.w)
        genes = network.genes or Genes(np.count_nonzero(w) / max(w.size, 1), radius if radius >= LOOPED else 1, 1)
        return cls(
            network.w_in.astype(float), w * genes.stretch, network.w_out.astype(float), genes.radius, genes.density
        )

    @property
    def units(self) -> int:
        return len(self.w)

    def network(self, scaler: Scaler) -> Network:
        w = at_radius(self.w, self.radius)
        stretch = float(np.abs(self.w).max() / np.abs(w).max()) if w.any() else 1.0
        return Network.of(self.w_in, w, self.w_out, scaler, Genes(self.density, self.radius, stretch))

    def traits(self) -> tuple[int, float, float]:
        """What species differ in: size, real density and radius."""
        return self.units, np.count_nonzero(self.w) / max(self.w.size, 1), self.radius


def mutated(genome: Genome, power: float, random: Generator) -> Genome:
    """Change the weights, the radius and the density."""
    w_in, w, w_out = genome.w_in, genome.w, genome.w_out
    size = math.sqrt(np.vdot(w_out, w_out) / w_out.size)
    return Genome(
        _shaken(w_in, power, 1.0, BOUND, random.random((5, *w_in.shape))),
        _shaken_reservoir(w, power, random.random((np.count_nonzero(w), 4))),
        _shaken(w_out, power, size, READOUT_BOUND, random.random((5, *w_out.shape))),
        _retuned(genome.radius, 0.1, RADII, random),
        _retuned(genome.density, 0.15, DENSITIES, random),
    )


@compiled
def _shaken(weights: np.ndarray, power: float, size: float, bound: float, draws: np.ndarray) -> np.ndarray:
    """There are five uniform `draws` for each weight."""
    shaken = weights.copy()
    for i, j in np.ndindex(weights.shape):
        perturb, step, renew, new, share = draws[:, i, j]
        moved = weights[i, j] + (perturb < PERTURB) * (2 * step - 1) * power
        if abs(moved) > bound:
            moved = weights[i, j] + share * (np.sign(moved) * bound - weights[i, j])
        shaken[i, j] = (2 * new - 1) * size if renew < REPLACE else moved
    return shaken


@compiled
def _shaken_reservoir(w: np.ndarray, power: float, draws: np.ndarray) -> np.ndarray:
    """Each change leans against the sum of the weights so far, which keeps their mean near 0. A link has four draws."""
    shaken, total, link = w.copy(), w.sum(), 0
    for i, j in np.ndindex(w.shape):
        weight = w[i, j]
        if weight != 0:
            perturb, step, renew, new = draws[link]
            rest = total - weight
            if perturb < PERTURB:
                sign = 1 if total < 0 else -1
                room = BOUND - sign * weight
                weight += sign * step * (power if step * power <= room else room)
            if renew < REPLACE:
                weight = new if rest + weight < 0 else -new
            shaken[i, j], total, link = weight, rest + weight, link + 1
    return shaken


def _retuned(value: float, step: float, limits: tuple[float, float], random: Generator) -> float:
    if random.random() >= RETUNE:
        return value
    if random.random() < 0.5:
        return min(max(value + random.uniform(-step, step), limits[0]), limits[1])
    return random.uniform(*limits)


def with_unit(genome: Genome, random: Generator) -> Genome:
    """One more unit, which hears the inputs and has no other link yet."""
    w_in = np.vstack([genome.w_in, random.uniform(-1, 1, genome.w_in.shape[1])])
    return replace(genome, w_in=w_in, w=np.pad(genome.w, (0, 1)), w_out=np.pad(genome.w_out, ((0, 0), (0, 1))))


def with_links(genome: Genome, count: int, random: Generator) -> Genome:
    """Up to `count` more links, each leaning against the sum of the weights."""
    w, total = genome.w.copy(), float(genome.w.sum())
    cells = random.permutation(np.flatnonzero(w == 0))[:count]
    links = random.random(len(cells)).tolist()
    for i, size in enumerate(links):
        links[i] = -size if total > 0 else size
        total += links[i]
    w.flat[cells] = links
    return replace(genome, w=w)


def repaired(genome: Genome, random: Generator) -> Genome:
    """Add or remove random links until their share is the genome's density."""
    links, wanted = int(np.count_nonzero(genome.w)), genome.density * genome.w.size
    target = round(wanted) if links > wanted else int(wanted)
    if genome.units <= 1 or target in (0, links):
        return genome
    if target > links:
        return with_links(genome, target - links, random)
    w = genome.w.copy()
    w.flat[random.permutation(np.flatnonzero(w))[target:]] = 0
    return replace(genome, w=w)


def crossed(template: Genome, other: Genome, fitter: Genome, random: Generator) -> Genome:
    """A copy of `template` in which the units that both parents have are blended."""
    n = min(template.units, other.units)
    w_in, w, w_out = template.w_in.copy(), template.w.copy(), template.w_out.copy()
    shared = w_in.shape[1] + n
    w_in[:n] = _blended(w_in[:n], other.w_in[:n], random)
    w_out[:, :shared] = _blended(w_out[:, :shared], other.w_out[:, :shared], random)
    mine, theirs = w[:n, :n], other.w[:n, :n]
    w[:n, :n] = np.where((mine != 0) & (theirs != 0), _blended(mine, theirs, random), mine + theirs)
    return Genome(w_in, w, w_out, fitter.radius, fitter.density)


def _blended(first: np.ndarray, second: np.ndarray, random: Generator) -> np.ndarray:
    """The mean half the time, and otherwise either."""
    draw = random.random(first.shape)
    return np.where(draw < 0.5, (first + second) / 2, np.where(draw < 0.75, first, second))
