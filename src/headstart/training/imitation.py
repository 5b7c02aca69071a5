"""A run whose learner copies a teacher."""

from typing import Any

from headstart.core.errors import whole
from headstart.core.problem import Resources
from headstart.core.run import Run
from headstart.learners.budget import Limits
from headstart.learners.imitation.dagger import LEAST_STEPS, Imitation
from headstart.learners.imitation.teacher import Teacher
from headstart.reservoir.network import MAX_UNITS
from headstart.tasks.task import Task
from headstart.training.run import Origin, Runner


def imitation(teacher: Any, task: Task, steps: int, units: int | None, seed: int, resources: Resources) -> Run:
    """Learn to act like the teacher, within `steps` environment steps. `units` fixes the reservoir's size."""
    learner, limits = Imitation(Teacher(teacher, task.interface)), Limits(whole("steps", steps, LEAST_STEPS))
    size = None if units is None else whole("units", units, 0, MAX_UNITS)
    return Runner(task, learner, "imitation", limits, size).run(Origin("imitate"), seed, resources, {})
