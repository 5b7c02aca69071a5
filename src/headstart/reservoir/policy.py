"""A trained echo state network that acts in its environment's own terms, and its file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.core.run import Savable
from headstart.core.storage import Stored
from headstart.reservoir.kernel import stepwise
from headstart.reservoir.kernel.workspace import FAULT
from headstart.reservoir.network import FREE, MAX_UNITS, ROLES, Genes, Network, Scaler, spectral_radius
from headstart.reservoir.workspaces import new_workspace, shape_of
from headstart.rollout.batch import RolloutBatch
from headstart.rollout.transitions import Transitions
from headstart.tasks.diagnostics import check_inputs
from headstart.tasks.interface import Interface

KIND = "reservoir-policy"


class _Lane:
    """A workspace of one lane, with a view of each section that `act` touches."""

    def __init__(self, interface: Interface, network: Network) -> None:
        shape = shape_of(interface, masked=True)
        self.cells, workspace = new_workspace(interface, shape, RolloutBatch.of([network], np.zeros(1, np.uint32)), 1)
        workspace.weights[:, 0] = network.weights.ravel()
        self.plan = stepwise.plan_of(shape, network.units)
        self.inputs, self.action, self.allowed = workspace.inputs[:, 0], workspace.action[:, 0], workspace.allowed[:, 0]
        self.units, self.values = workspace.features[1 + network.inputs :, 0], workspace.values[:, 0]
        self.masked = False
        self.batch = np.zeros((0, network.units), np.float32)  # the units' states after the last `predict`


@dataclass(frozen=True, eq=False, repr=False)
class ReservoirPolicy(Savable):
    """Call `reset` at the start of each episode, then `act` at each step."""

    interface: Interface
    network: Network
    transitions: Transitions  # a sample of its task, for learning mappings from it
    lineage: tuple[dict[str, Any], ...]  # each task that it learned on, the latest last

    @property
    def scaler(self) -> Scaler:
        return self.network.scaler

    @property
    def values(self) -> np.ndarray:
        """The readout at the last `act`: one value for each action."""
        return self._lane.values.copy()

    def reset(self) -> None:
        """Clear the reservoir's memory."""
        self._lane.units[:] = self._lane.batch[:] = 0

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The greedy action. `mask` is the environment's `info["action_mask"]`, if it gives one."""
        lane = self._lane
        self.interface.write(observation, lane.inputs)
        if mask is not None or lane.masked:
            self.interface.write_mask(np.ones_like(lane.allowed) if mask is None else mask, lane.allowed)
            lane.masked = mask is not None
        if stepwise.think_alone(lane.cells, lane.plan):
            lane.cells[FAULT] = 0
            check_inputs("the environment", self.interface, lane.inputs)
            raise HeadstartError("the observation is too large for float32")
        return self.interface.read(lane.action)

    def predict(
        self,
        observation: Any,
        state: np.ndarray | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, np.ndarray]:
        """Stable-Baselines3's call: `(actions, state)` for one observation, or for a vectorised environment's batch.

        Without `state`, it goes on from the last call.
        """
        lane, count = self._lane, self._batch_size(observation)
        if state is not None:
            if np.shape(state) != (count or 1, self.network.units):
                raise HeadstartError("state must be None, or what predict last gave for as many environments")
            lane.batch = np.array(state, np.float32)
        elif len(lane.batch) != (count or 1):
            lane.batch = np.zeros((count or 1, self.network.units), np.float32)
        if episode_start is not None:
            lane.batch[np.asarray(episode_start, bool).reshape(-1)] = 0
        actions = []
        for i, units in enumerate(lane.batch):
            lane.units[:] = units
            actions.append(self.act(*(_pick(part, i) if count else part for part in (observation, action_masks))))
            units[:] = lane.units
        return np.array(actions) if count else actions[0], lane.batch.copy()

    def _batch_size(self, observation: Any) -> int:
        """How many observations are stacked in this one; 0 if it stands alone."""
        field = self.interface.fields[0]
        for key in field.path:
            observation = observation[key]
        size = len(field.choices) or field.size
        stacked = np.ndim(observation) > (0 if len(field.choices) == 1 else 1)
        count = np.size(observation) // size
        return count if (stacked or count > 1) and np.shape(observation)[:1] == (count,) else 0

    @cached_property
    def _lane(self) -> _Lane:
        return _Lane(self.interface, self.network)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.interface, self.network, self.transitions, self.lineage)

    def __repr__(self) -> str:
        return f"<ReservoirPolicy for {self.lineage[-1]['task']}, {self.network.units} units>"

    def describe(self) -> dict[str, Any]:
        network, free = self.network, self.network.roles == FREE
        return {
            "kind": KIND,
            "task": self.lineage[-1]["task"],
            "inputs": list(self.interface.inputs),
            "actions": list(self.interface.actions),
            "units": network.units,
            "links": int(np.count_nonzero(network.w)),
            "spectral_radius": spectral_radius(network.w[np.ix_(free, free)]),
            "lineage": list(self.lineage),
        }

    def stored(self) -> Stored:
        network = self.network
        genes = network.genes and network.genes._asdict()
        header = {"interface": self.interface.to_json(), "lineage": list(self.lineage), "genes": genes}
        arrays = {"weights": network.weights, "roles": network.roles} | vars(self.scaler)
        return Stored(KIND, header, arrays | {f"sample_{k}": array for k, array in self.transitions.arrays().items()})

    @classmethod
    def from_stored(cls, stored: Stored) -> "ReservoirPolicy":
        """The inverse of `stored`. The kernel trusts these shapes, so every one is checked."""
        header, interface = stored.header, Interface.from_json(stored.header["interface"])
        with np.errstate(over="raise"):
            arrays = {name: array.astype(np.float32, casting="same_kind") for name, array in stored.arrays.items()}
        inputs, units, steps = len(interface.inputs), len(arrays["roles"]), len(arrays["sample_clock"])
        shapes = {
            "weights": (len(interface.actions) + units, 1 + inputs + units),
            "roles": (min(units, MAX_UNITS),),
            "centre": (inputs,),
            "gain": (inputs,),
            "sample_inputs": (steps, inputs),
            "sample_actions": (steps, len(interface.groups or interface.actions)),
            "sample_rewards": (steps,),
            "sample_clock": (steps,),
        }
        for name, shape in shapes.items():
            if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
                raise ValueError(f"{name} must be {shape} finite numbers")
        genes = header["genes"] and Genes(**{name: float(value) for name, value in header["genes"].items()})
        lineage = tuple(dict(entry, task=str(entry["task"])) for entry in header["lineage"])
        if not lineage or (arrays["gain"] <= 0).any() or not np.isin(arrays["roles"], ROLES).all():
            raise ValueError("its lineage, scaler or roles make no sense")
        clock, actions = arrays["sample_clock"], arrays["sample_actions"]
        known = not interface.groups or ((actions >= 0) & (actions < interface.groups)).all()
        if not (known and steps and ((clock == 0) | (np.diff(clock, prepend=-1) == 1)).all()):
            raise ValueError("its sample of steps makes no sense")
        network = Network(arrays["weights"], Scaler(arrays["centre"], arrays["gain"]), arrays["roles"], genes)
        sample = {name.removeprefix("sample_"): arrays[name] for name in shapes if name.startswith("sample_")}
        return cls(interface, network, Transitions(**sample), lineage)


def _pick(batch: Any, i: int) -> Any:
    """One environment's share of a vectorised environment's nested arrays."""
    if isinstance(batch, Mapping):
        return {key: _pick(part, i) for key, part in batch.items()}
    if isinstance(batch, tuple):
        return tuple(_pick(part, i) for part in batch)
    return None if batch is None else batch[i]
