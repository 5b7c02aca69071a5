"""A trained echo state network that acts in its environment's own terms, and its file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.core.run import Savable
from headstart.core.storage import Stored
from headstart.reservoir.agent import Agent
from headstart.reservoir.batches import batch_size, pick, stack
from headstart.reservoir.network import ACTION, FREE, MAX_UNITS, ROLES, Genes, Network, Scaler, spectral_radius
from headstart.reservoir.practice import Practice
from headstart.tasks.diagnostics import check_inputs
from headstart.tasks.interface import MASK_KEY, Interface
from headstart.tasks.transitions import Transitions

KIND = "reservoir-policy"


class _Episode:
    """What `act` keeps between calls."""

    def __init__(self, interface: Interface, network: Network) -> None:
        self.agent = Agent(interface, network)
        self.inputs = np.zeros(network.inputs)
        self.everything, self.allowed = np.ones((2, network.outputs), np.float32)
        self.batch = np.zeros((0, network.units), np.float32)  # the units' states after the last `predict`


@dataclass(frozen=True, eq=False, repr=False)
class ReservoirPolicy(Savable):
    """Call `reset` at the start of each episode, then `act` at each step."""

    interface: Interface
    network: Network
    transitions: Transitions  # a sample of its task, for learning mappings from it
    lineage: tuple[dict[str, Any], ...]  # each task that it learned on, the latest last
    critic: dict[str, np.ndarray] = field(default_factory=dict)  # the actor-critic's, for learning on
    practice: Practice | None = None  # and likewise

    @property
    def scaler(self) -> Scaler:
        return self.network.scaler

    @property
    def values(self) -> np.ndarray:
        """The readout at the last `act`: one value for each action."""
        return self._episode.agent.values.copy()

    def reset(self) -> None:
        """Clear the reservoir's memory."""
        self._episode.agent.reset()
        self._episode.batch[:] = 0

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The greedy action. `mask` says which are allowed, unless the observation does under its key "action_mask"."""
        episode, interface = self._episode, self.interface
        interface.write(observation, episode.inputs)
        if mask is None and type(observation) is not np.ndarray and isinstance(observation, Mapping):
            mask = observation.get(MASK_KEY) if interface.groups else None
        if mask is not None:
            interface.write_mask(mask, episode.allowed)
        if not episode.agent.step(episode.inputs, episode.everything if mask is None else episode.allowed, 0.0):
            check_inputs("the environment", interface, episode.inputs)
            raise HeadstartError("the observation is too large for float32")
        return interface.read(episode.agent.action)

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
        episode, count = self._episode, batch_size(self.interface.fields[0], observation)
        shape = count or 1, self.network.units
        if state is not None:
            if np.shape(state) != shape:
                raise HeadstartError("state must be None, or what predict last gave for as many environments")
            episode.batch = np.array(state, np.float32)
        elif episode.batch.shape != shape:
            episode.batch = np.zeros(shape, np.float32)
        if episode_start is not None:
            episode.batch[np.asarray(episode_start, bool).reshape(-1)] = 0
        actions = []
        for i, units in enumerate(episode.batch):
            episode.agent.units[:] = units
            actions.append(self.act(*(pick(part, i) if count else part for part in (observation, action_masks))))
            units[:] = episode.agent.units
        return stack(actions) if count else actions[0], episode.batch.copy()

    @cached_property
    def _episode(self) -> _Episode:
        return _Episode(self.interface, self.network)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.interface, self.network, self.transitions, self.lineage, self.critic, self.practice)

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
            "memory_units": int(np.count_nonzero(~free)),
            "critic": bool(self.critic),
            "lineage": list(self.lineage),
        }

    def stored(self) -> Stored:
        network = self.network
        genes = network.genes and network.genes._asdict()
        header: dict[str, Any] = {"interface": self.interface.to_json(), "lineage": list(self.lineage), "genes": genes}
        header |= {"squashed": True} if network.squashed else {}
        sample = self.transitions.arrays()
        arrays = {"weights": network.weights, "roles": network.roles, "gain": self.scaler.gain}
        arrays |= {f"sample_{name}": array for name, array in sample.items()}
        arrays |= {"centre": _narrowed(self.scaler.centre), "sample_inputs": _narrowed(sample["inputs"])}
        arrays |= {f"practice_{name}": a for name, a in self.practice._asdict().items()} if self.practice else {}
        return Stored(KIND, header, arrays | {f"critic_{name}": array for name, array in self.critic.items()})

    @classmethod
    def from_stored(cls, stored: Stored) -> "ReservoirPolicy":
        """The inverse of `stored`. The kernel trusts these shapes, so every one is checked."""
        header, interface = stored.header, Interface.from_json(stored.header["interface"])
        with np.errstate(over="raise"):
            arrays = {name: array.astype(np.float32, casting="same_kind") for name, array in stored.arrays.items()}
        arrays |= {name: stored.arrays[name].astype(float) for name in ("centre", "sample_inputs")}
        critic = {name.removeprefix("critic_"): a for name, a in stored.arrays.items() if name.startswith("critic_")}
        if not all(np.isfinite(array).all() for array in critic.values()):
            raise ValueError("its critic must be finite numbers")
        inputs, units, steps = len(interface.inputs), len(arrays["roles"]), len(arrays["sample_clock"])
        shapes = {
            "weights": (len(interface.actions) + units, 1 + inputs + units),
            "roles": (min(units, MAX_UNITS),),
            "centre": (inputs,),
            "gain": (inputs,),
            "sample_inputs": (steps, inputs),
            "sample_actions": (steps, len(interface.action_low)),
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
        clock, actions = arrays["sample_clock"], arrays["sample_actions"][:, : len(interface.groups)]
        known = ((actions >= 0) & (actions < interface.groups)).all()
        if not (known and steps and ((clock == 0) | (np.diff(clock, prepend=-1) == 1)).all()):
            raise ValueError("its sample of steps makes no sense")
        scaler = Scaler(arrays["centre"], arrays["gain"])
        network = Network(arrays["weights"], scaler, arrays["roles"], genes, bool(header.get("squashed")))
        if np.flatnonzero(network.roles == ACTION).tolist() not in ([], list(range(network.outputs))):
            raise ValueError("its first units must hear one action each, or none")
        sample = {name.removeprefix("sample_"): arrays[name] for name in shapes if name.startswith("sample_")}
        practice = None
        if "practice_status" in arrays:
            practice = Practice(*(stored.arrays[f"practice_{name}"] for name in Practice._fields))
            practice.check(inputs, network.outputs, sum(interface.groups))
        return cls(interface, network, Transitions(**sample), lineage, critic, practice)


def _narrowed(array: np.ndarray) -> np.ndarray:
    """As float32, if that loses nothing."""
    narrow = array.astype(np.float32)
    return narrow if np.array_equal(narrow, array) else array
