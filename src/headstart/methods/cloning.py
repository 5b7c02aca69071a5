"""Fits a continuous readout to a discrete source's choices, on the states that the readout itself leads to (DAgger).

A choice is the largest of several values, which no linear readout gives everywhere. One can, near the usual states.
"""

from dataclasses import dataclass, replace

import numpy as np

from headstart.learners.base import WarmStart
from headstart.mappings.mapping import Copy, Link, Mapping
from headstart.reservoir.actions import action_levels
from headstart.reservoir.agent import Agent
from headstart.reservoir.readouts import ActionLinks
from headstart.reservoir.wiring import wire
from headstart.tasks.interface import Interface
from headstart.tasks.transitions import Transitions

ROUNDS, RIDGE = 30, 1e-3
NEAR = 0.1  # a level this near the lowest or the highest counts as that end


@dataclass(frozen=True, eq=False)
class Cloning:
    start: WarmStart
    interface: Interface  # the target's
    links: ActionLinks
    teacher: Agent  # the source, with the target's inputs and its own actions
    taught: Interface  # the teacher's

    @classmethod
    def of(cls, start: WarmStart, target: Interface) -> "Cloning | None":
        """None unless discrete actions of one copy set continuous ones."""
        if not (start.source and start.mapping and len(start.mapping.copies) == 1):
            return None
        source, (copy,) = start.source.interface, start.mapping.copies
        if not (links := ActionLinks(source, target, copy)).steers:
            return None
        taught = replace(source, inputs=target.inputs, low=target.low, high=target.high, fields=target.fields)
        mapping = Mapping((Copy(copy.inputs, tuple(map(Link, source.actions, source.actions))),))
        network = wire(start.source.network, source, taught, mapping, start.network.scaler)
        return cls(start, target, links, Agent(taught, network), taught)

    def fitted(self, steps: Transitions) -> WarmStart:
        """The start, with the readout that is nearest to the source's choices in those steps' states."""
        choices, allowed = [], np.ones(len(self.taught.actions), np.float32)
        for inputs, clock in zip(np.ascontiguousarray(steps.inputs), steps.clock, strict=True):
            if not clock:
                self.teacher.reset()
            self.teacher.step(inputs, allowed, 0.0)
            choices.append(self.teacher.action.copy())
        rows, levels = self.links.steered(action_levels(self.taught, np.array(choices)))
        network = replace(self.start.network, weights=self.start.network.weights.copy())
        features = network.features(steps.inputs, steps.clock, action_levels(self.interface, steps.actions))
        network.w_out[rows] = _regressed(features, levels).T
        return replace(self.start, network=network)


def _regressed(features: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Least squares in which passing the lowest or the highest level costs nothing."""
    gram = features.T @ features + RIDGE * len(features) * np.eye(features.shape[1])
    solver, wanted = np.linalg.solve(gram, features.T), levels
    lowest, highest = levels < levels.min(0) + NEAR, levels > levels.max(0) - NEAR
    for _ in range(ROUNDS):
        fitted = features @ (solver @ wanted)
        wanted = np.where(lowest & ~highest & (fitted < levels) | highest & ~lowest & (fitted > levels), fitted, levels)
    return solver @ wanted
