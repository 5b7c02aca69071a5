"""NeuroEvolution of Augmented Reservoirs, the reservoir paper's learner."""

from dataclasses import dataclass
from typing import ClassVar

from headstart.core.errors import between, whole
from headstart.learners.base import Learned, Setting, WarmStart
from headstart.learners.budget import Budget
from headstart.learners.evolution import evolve
from headstart.learners.near.evolution import Evolution
from headstart.reservoir.network import Scaler
from headstart.rollout.random_play import STEPS, observed_scaler
from headstart.tasks.task import Task
from headstart.tasks.transitions import Transitions


@dataclass(frozen=True)
class Near:
    """NEAR's settings. The defaults are those of the paper's 3D mountain car."""

    PAPER_GENERATIONS: ClassVar[int] = 50

    population: int = 100
    generations: int | None = None  # by default the paper's 50, or as many as `steps` pays for
    episodes: int = 100  # of learning, for each genome in each generation
    champion_episodes: int = 1000  # that test each generation's champion; the best champion is the policy
    add_unit: float = 0.05  # chances in a mutation
    add_link: float = 0.10
    power: float = 1.0  # the largest perturbation of a weight
    survival: float = 0.3  # the share of a species that may breed
    threshold: float = 1.0  # the distance within which a genome joins a species
    patience: int = 15  # generations that a species may stagnate
    lamarckian: bool = True  # do children inherit the readout that their parents learned?
    rate: float = 1e-5  # SARSA's; it is divided by the warm-up's mean squared reward, where that is above 1
    discount: float = 1.0
    epsilon: float = 0.01
    noise: float = 0.0  # the width of the uniform noise inside each unit, while learning

    def __post_init__(self) -> None:
        counts = {"population": 10**4, "episodes": 10**4, "champion_episodes": 10**6, "patience": 10**6}
        for name, most in (counts | ({} if self.generations is None else {"generations": 10**6})).items():
            object.__setattr__(self, name, whole(name, getattr(self, name), most=most))
        for name in "add_unit", "add_link", "survival", "rate", "discount", "epsilon":
            object.__setattr__(self, name, between(name, getattr(self, name), 0, 1))
        for name in "power", "threshold", "noise":
            object.__setattr__(self, name, between(name, getattr(self, name), 0, 100))

    def budget(self, task: Task) -> int:
        """Enough for its generations, even if every episode runs to the limit."""
        episodes = self.population * self.episodes + self.champion_episodes
        return 4 * STEPS + (self.generations or self.PAPER_GENERATIONS) * episodes * task.max_steps

    def warm_up(self, task: Task) -> int:
        return STEPS

    def scaler(self, task: Task, transitions: Transitions) -> Scaler:
        return Scaler.declared(task, otherwise=observed_scaler(task, transitions))

    def learn(self, setting: Setting, start: WarmStart, budget: Budget) -> Learned:
        return evolve(Evolution(self, setting, start), setting, start, budget)
