"""What Chatzidimitriou, Partalas, Mitkas & Vlahavas ran, and what they found."""

from dataclasses import dataclass
from typing import Any

TITLE = "Transferring evolved reservoir features in reinforcement learning tasks"
TRANSFERS = ("reservoir", "mapping", "doubling")
CONTROL = "random-reservoir"
PAPERS_RUNS = 10
PAPERS_WINS = {"reservoir": 7, "mapping": 6, "doubling": 1}

# NEAR's rates of mutation, which the paper leaves out: those of the first author's parameter files.
MORE_UNITS = {"add_unit": 0.10, "add_link": 0.05, "power": 1.0}
MORE_LINKS = {"add_unit": 0.05, "add_link": 0.10, "power": 1.0}
GENTLE = MORE_LINKS | {"power": 0.25}


@dataclass(frozen=True)
class Protocol:
    """How much is run."""

    runs: int
    population: int
    generations: int
    episodes: int
    test_episodes: int


FULL = Protocol(runs=10, population=100, generations=50, episodes=100, test_episodes=1000)
QUICK = Protocol(runs=3, population=32, generations=6, episodes=5, test_episodes=32)


@dataclass(frozen=True)
class Testbed:
    """A source and a target, each with its rates of mutation, and what the paper found."""

    figure: int
    source: tuple[str, dict[str, Any]]
    target: tuple[str, dict[str, Any]]
    published: dict[str, tuple[float, float]]  # Table 1: mean and standard deviation
    thresholds: tuple[float, ...]  # ours: the paper's text does not give them


TESTBEDS = {
    "MC-M": Testbed(
        figure=4,
        source=("MountainCar2D", MORE_UNITS),
        target=("MountainCar3D", MORE_LINKS),
        published={
            "scratch": (-100.04, 3.51),
            "reservoir": (-96.47, 4.48),
            "mapping": (-97.67, 4.40),
            "doubling": (-97.95, 4.32),
        },
        thresholds=(-200, -150, -125, -115, -110),
    ),
    "MC-NM": Testbed(
        figure=5,
        source=("MountainCar2DNoVel", MORE_UNITS),
        target=("MountainCar3DNoVel", MORE_UNITS),
        published={
            "scratch": (-293.52, 47.86),
            "reservoir": (-288.52, 62.31),
            "mapping": (-261.92, 59.30),
            "doubling": (-279.71, 33.67),
        },
        thresholds=(-1000, -750, -500, -400, -350),
    ),
    "SJS": Testbed(
        figure=6,
        source=("JobScheduling2", GENTLE),
        target=("JobScheduling4", GENTLE),
        published={
            "scratch": (-5243.08, 82.20),
            "reservoir": (-5187.02, 31.24),
            "mapping": (-5176.42, 16.74),
            "doubling": (-5187.17, 30.46),
        },
        thresholds=(-6000, -5750, -5500, -5400, -5300),
    ),
}
