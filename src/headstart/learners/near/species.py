"""NEAR's species: genomes of like size, density and radius, which breed among themselves."""

import math
from dataclasses import dataclass, field

from headstart.learners.near.genome import Genome

Traits = tuple[int, float, float]


@dataclass(frozen=True, eq=False)
class Member:
    genome: Genome
    fitness: float


@dataclass(eq=False)
class Species:
    founder: Traits
    members: list[Member] = field(default_factory=list)  # the fittest first
    record: float = -math.inf
    stagnant: int = 0  # generations since the record


def distance(traits: Traits, founder: Traits) -> float:
    """The relative differences in size, density and, at half weight, radius."""
    pairs = zip((1, 1, 0.5), traits, founder, strict=True)
    return sum(weight * abs(mine - theirs) / theirs for weight, mine, theirs in pairs if theirs)


def speciate(
    species: list[Species], members: list[Member], threshold: float, patience: int, zero: float
) -> list[Species]:
    """Put each member in the first species near enough, or in a new one. Return those with members, the best first.

    A species that has stagnated for over `patience` generations is dissolved first. A species' score is its mean
    fitness above `zero`, shared among its members.
    """
    species = [Species(old.founder, [], old.record, old.stagnant) for old in species if old.stagnant <= patience]
    for member in members:
        traits = member.genome.traits()
        home = next((group for group in species if distance(traits, group.founder) <= threshold), None)
        if home is None:
            species.append(home := Species(traits))
        home.members.append(member)
    scores = {
        group: sum(max(member.fitness - zero, 0) for member in group.members) / len(group.members) ** 2
        for group in species
        if group.members
    }
    for group, score in scores.items():
        group.members.sort(key=lambda member: -member.fitness)
        group.record, group.stagnant = (score, 0) if score > group.record else (group.record, group.stagnant + 1)
    return sorted(scores, key=lambda group: -scores[group])
