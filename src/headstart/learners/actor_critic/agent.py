"""The actor and the critics as they learn, and their translation to and from a saved policy."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from headstart.core.streams import stream
from headstart.learners.actor_critic.kernel import acting
from headstart.learners.actor_critic.kernel.actor import Actor
from headstart.learners.actor_critic.kernel.critic import LOUDNESS, TWINS, Critics
from headstart.learners.actor_critic.kernel.layers import BATCH, padded
from headstart.learners.actor_critic.kernel.update import CENTRE, RETURN, REWARD, SCALE, Batch, Rules, update
from headstart.learners.actor_critic.memory import Memory, fixed_units, read_units
from headstart.learners.actor_critic.replay import Replay
from headstart.reservoir.network import Network
from headstart.reservoir.workspaces import aligned_zeros

WEIGHTS, GRADIENT, SLOW = range(3)  # the first rows of Adam's state
FIRST_LOG_SPREAD = -0.5
FIRST_TEMPERATURE = 0.01
FIRST_SCALE = 30.0  # of values, in the rewards' root mean square
FOLLOW = 0.002  # how far each update moves the centre and the scale of values towards those of its targets
UNHEARD = 1e-12  # the gain of a feature that has never varied
UNCLIPPED = 1.25  # tanh of this times a readout is about the readout, clipped
BURST = 100  # updates
NORMALS = 1021  # rows of ready-made noise
TAIL = 0.1  # the share of a feature's largest deviation that is added to its spread

Arrays = dict[str, np.ndarray]


class Agent:
    """Its networks see the buffer's features, normalised by `scaling`. Values are normalised by `unit`."""

    def __init__(self, replay: Replay, units: int, width: int, rng: np.random.Generator) -> None:
        """A fresh one, with that many free units in the actor and that many in each layer of a critic."""
        self.replay, self.shape = replay, replay.shape
        inputs, features, discrete, continuous = self.shape
        columns, outputs = padded(features + continuous), discrete + 2 * continuous
        self._actor_state, self.actors = _parameters(
            Actor, (units, columns), (outputs, padded(max(units, 1))), (outputs, padded(1 + inputs))
        )
        self._critic_state, self.critics = _parameters(
            Critics, (TWINS, width, columns), (TWINS, width, width), (TWINS, 1 + discrete, width)
        )
        self.scaling = np.array([np.zeros(features), np.r_[1, np.full(features - 1, UNHEARD)]], np.float32)
        self.unit, self.reward_size = np.array([0.0, 1.0]), np.ones(())
        self.temperatures = np.full(2, FIRST_TEMPERATURE)
        self.counts = np.zeros(2, np.int64)  # the critics' updates, and the actor's
        self.action = np.zeros(len(replay.ends) + continuous, np.float32)

        self.normals = _zeros(NORMALS + 2 * continuous, BATCH)
        self.normals[:] = stream(0, "normals").standard_normal(self.normals.shape)
        self._batch = Batch(
            samples=_zeros(2, BATCH, columns),
            now=_zeros(columns, BATCH),
            later=_zeros(columns, BATCH),
            levels=_zeros(max(continuous, 1), BATCH),
            chosen=_zeros(discrete, BATCH),
            allowed=_zeros(2, discrete, BATCH),
            chances=_zeros(2, discrete, BATCH),
            sums=_zeros(3, BATCH),
            actor=_zeros(3, padded(max(units, outputs)), BATCH),
            critics=_zeros(TWINS, 5, 1 + max(width, discrete), BATCH),
            deltas=_zeros(2, max(width, continuous), BATCH),
        )
        # `explore(row, noise)` leaves an action for that row of the buffer in `action`.
        self.explore: Callable[[np.ndarray, np.ndarray], None] = functools.partial(
            acting.explore, self.actors[WEIGHTS], self.shape, replay.ends, replay.ranges, self.scaling,
            self._batch.later, self._batch.actor, self.action,
        )  # fmt: skip
        self.normalise()
        self.unit[SCALE] = FIRST_SCALE * self.reward_size
        self._randomise(rng)

    def update(self, rules: Rules, count: int, rng: np.random.Generator) -> None:
        """Make that many updates. Between bursts of them, the values' centre and scale follow the targets'."""
        targets, size = self._batch.sums[RETURN], float(self.reward_size)
        for done in range(0, count, BURST):
            (centre, scale), burst = self.unit.tolist(), min(BURST, count - done)
            scaled = rules._replace(effort=rules.effort / scale, curiosity=rules.curiosity * size / scale)
            self.learn(scaled, self.replay.sample(rng, (burst, BATCH)))
            shift, spread, share = scale * float(targets.mean()), scale * float(targets.std()), FOLLOW * burst
            self._revalue(centre + share * shift, scale + share * (max(spread, size) - scale))

    def learn(self, rules: Rules, picks: np.ndarray) -> None:
        """Make one update for each row of `picks`, on those rows of the table. Its rules are in the values' scale."""
        update(
            self._batch, self.shape, self.replay.ends, rules, self.replay.table, picks, self.scaling, self.unit,
            self.normals, self.actors, self.critics, self._actor_state, self._critic_state, self.temperatures,
            self.counts,
        )  # fmt: skip

    def _revalue(self, centre: float, scale: float) -> None:
        """Change the values' unit, but not the values (van Hasselt et al., 2016)."""
        for copy in WEIGHTS, SLOW:
            head = self.critics[copy].head
            head[:, 0, 0] += (self.unit[CENTRE] - centre) / self.unit[SCALE]
            head *= self.unit[SCALE] / scale
        self.temperatures *= self.unit[SCALE] / scale
        self.unit[:] = centre, scale

    def normalise(self) -> None:
        """Scale the features as the buffer now has them, and correct the weights so that nothing changes."""
        replay, scaling = self.replay, self.scaling.astype(float)
        rows = replay.table[:: 1 + len(replay.table) // 20_000 | 1]
        if not len(replay.steps):
            return
        features = rows[:, : self.shape.features]
        centre, low, high = features.mean(axis=0, dtype=float), features.min(axis=0), features.max(axis=0)
        spread = features.std(axis=0) + TAIL * np.maximum(high - centre, centre - low)
        scaling[0, 1:], scaling[1, high > low] = centre[1:], 1 / spread[high > low]
        scaling = scaling.astype(np.float32)
        for copy in WEIGHTS, SLOW:
            for matrix, count in self._first_layers(copy):
                matrix[..., :count] = _rescaled(matrix[..., :count], self.scaling[:, :count], scaling[:, :count])
        self.scaling[:] = scaling
        self.reward_size[()] = math.sqrt(np.square(replay.rows[:, REWARD], dtype=float).sum() / len(replay.steps)) or 1

    def network(self) -> Network:
        """The slow copy of the actor, which plays better than the latest, with the memory's units first."""
        actor, memory, seen = self.actors[SLOW], self.replay.memory, 1 + self.shape.inputs
        outputs, fixed, free = self.shape.discrete + self.shape.continuous, memory.units, len(actor.hidden)
        weights = np.zeros((outputs + fixed + free, seen + fixed + free), np.float32)
        weights[:outputs, :seen] = self._unscaled(actor.direct[:outputs, :seen])
        weights[:outputs, seen + fixed :] = actor.readout[:outputs, :free]
        weights[outputs : outputs + fixed, : seen + fixed] = memory.weights
        weights[outputs + fixed :, self._columns] = self._heard(actor.hidden)
        return Network(weights, self.replay.scaler, memory.roles, squashed=bool(self.shape.continuous))

    def critic(self, discount: float) -> Arrays:
        """The slow critics, as a policy keeps them beside `network()`. docs/formats.md has the arrays."""
        (first, second, head), (inputs, features, _, continuous) = self.critics[SLOW], self.shape
        units, (centre, scale) = self.replay.memory.units + len(self.actors[SLOW].hidden), self.unit
        heard = np.zeros((*first.shape[:2], 1 + inputs + units), np.float32)
        heard[..., self._columns] = self._heard(first)
        arrays = {
            "bias": heard[..., 0],
            "inputs": heard[..., 1 : 1 + inputs],
            "units": heard[..., 1 + inputs :],
            "levels": first[..., features : features + continuous] * LOUDNESS,
            "hidden": second,
            "value": head[:, 0] + np.eye(1, head.shape[2], dtype=np.float32) * np.float32(centre / scale),
            "advantages": head[:, 1:],
            "spread": self._log_spreads(),
            "scale": scale,
            "temperature": self.temperatures,
            "discount": discount,
        }
        return {name: np.array(array) for name, array in arrays.items()}

    def adopt(self, network: Network, critic: Arrays) -> None:
        """Act as the network does, and judge as its critic does, if it has one.

        The buffer must have the network's scaler, and its memory must begin by showing what the network's does.
        """
        (inputs, features, discrete, _), actor = self.shape, self.actors[WEIGHTS]
        self.scaling[1, self.scaling[1] == UNHEARD] = 1  # the network may know what these features mean
        read, shown = read_units(network), fixed_units(network)[Memory.of(network).shown]
        readout = network.w_out.copy()
        readout[discrete:] *= 1 if network.squashed else UNCLIPPED
        actor.hidden[: len(read), :features] = self._scaled(
            np.hstack([network.w_in, network.w[:, shown]])[read], features
        )
        actor.readout[: len(readout), : len(read)] = readout[:, 1 + inputs + read]
        actor.direct[: len(readout), : 1 + inputs] = self._scaled(readout[:, : 1 + inputs], 1 + inputs)
        if critic:
            self._adopt_critic(critic, shown)
        for state in self._actor_state, self._critic_state:
            state[SLOW] = state[WEIGHTS]

    def _adopt_critic(self, critic: Arrays, shown: np.ndarray) -> None:
        (first, second, head), (_, features, discrete, continuous) = self.critics[WEIGHTS], self.shape
        heard = np.concatenate([critic["bias"][..., None], critic["inputs"], critic["units"][..., shown]], axis=-1)
        first[..., :features] = self._scaled(heard, features)
        first[..., features : features + continuous] = critic["levels"] / LOUDNESS
        second[:], head[:, 0], head[:, 1:] = critic["hidden"], critic["value"], critic["advantages"]
        self.unit[:] = critic["scale"] * head[:, 0, 0].mean(), critic["scale"]
        head[:, 0, 0] -= head[:, 0, 0].mean()
        self.temperatures[:] = critic["temperature"]
        self.actors[WEIGHTS].direct[discrete + continuous :, 0] = critic["spread"]

    def arrays(self) -> Arrays:
        """All that changes as it learns. These are its own arrays: copy from them to save, and into them to resume."""
        return {
            "actor": self._actor_state,
            "critics": self._critic_state,
            "scaling": self.scaling,
            "unit": self.unit,
            "reward_size": self.reward_size,
            "temperatures": self.temperatures,
            "counts": self.counts,
        }

    @functools.cached_property
    def _columns(self) -> np.ndarray:
        """Where a network has the features."""
        return np.r_[: 1 + self.shape.inputs, 1 + self.shape.inputs + self.replay.memory.shown]

    def _first_layers(self, copy: int) -> list[tuple[np.ndarray, int]]:
        """The matrices that multiply the features, and how many of them."""
        actor, features = self.actors[copy], self.shape.features
        return [(actor.hidden, features), (actor.direct, 1 + self.shape.inputs), (self.critics[copy].first, features)]

    def _heard(self, weights: np.ndarray) -> np.ndarray:
        """A first layer's weights for `_columns`. The mark of a source's rows is 0 in play, so it has none."""
        return self._unscaled(weights[..., : self.shape.features])[..., : len(self._columns)]

    def _unscaled(self, weights: np.ndarray) -> np.ndarray:
        return _rescaled(weights, self.scaling[:, : weights.shape[-1]], _identity(weights))

    def _scaled(self, weights: np.ndarray, count: int) -> np.ndarray:
        """Weights for the first `count` features, from those for the buffer's own. Missing ones are 0."""
        weights = np.concatenate([weights, np.zeros((*weights.shape[:-1], count - weights.shape[-1]))], axis=-1)
        return _rescaled(weights, _identity(weights), self.scaling[:, :count])

    def _log_spreads(self) -> np.ndarray:
        """Their means over the latest steps."""
        actor, (inputs, features, discrete, continuous) = self.actors[SLOW], self.shape
        x = (self.replay.rows[-BATCH:, :features] - self.scaling[0]) * self.scaling[1]
        hidden, seen = np.tanh(x @ actor.hidden[:, :features].T).mean(axis=0), x[:, : 1 + inputs].mean(axis=0)
        outputs = actor.readout[:, : len(hidden)] @ hidden + actor.direct[:, : len(seen)] @ seen
        return outputs[discrete + continuous :]

    def _randomise(self, rng: np.random.Generator) -> None:
        actor, critics, (_, features, discrete, continuous) = self.actors[WEIGHTS], self.critics[WEIGHTS], self.shape
        varied, width = max(1, int(np.count_nonzero(self.scaling[1, 1:] > UNHEARD))), critics.second.shape[1]

        def fill(weights: np.ndarray, spread: float) -> None:
            weights[:] = rng.normal(0, spread, weights.shape)

        fill(actor.hidden[:, 0], 0.5)
        fill(actor.hidden[:, 1:features], 0.7 / math.sqrt(varied))
        actor.direct[discrete + continuous :, 0] = FIRST_LOG_SPREAD
        fill(critics.first[..., : features + continuous], 1 / math.sqrt(varied + continuous))
        fill(critics.second, 1 / math.sqrt(width))
        for state in self._actor_state, self._critic_state:
            state[SLOW] = state[WEIGHTS]


def _zeros(*shape: int) -> np.ndarray:
    return aligned_zeros(math.prod(shape[:-1]), shape[-1]).reshape(shape)


def _parameters(kind: Any, *shapes: tuple[int, ...]) -> tuple[np.ndarray, tuple[Any, Any, Any]]:
    """Adam's state for arrays of those shapes, and views of its weights, gradient and slow copy."""
    ends = np.cumsum([math.prod(shape) for shape in shapes])
    state = _zeros(5, ends[-1])
    weights, gradient, slow = (kind(*map(np.reshape, np.split(row, ends[:-1]), shapes)) for row in state[:3])
    return state, (weights, gradient, slow)


def _identity(weights: np.ndarray) -> np.ndarray:
    return np.array([np.zeros(weights.shape[-1]), np.ones(weights.shape[-1])])


def _rescaled(weights: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Weights that give the same sums when the features' centres and gains are `new`. The first feature is 1."""
    result = weights * (old[1] / new[1].astype(float))
    result[..., 0] += weights @ ((new[0].astype(float) - old[0]) * old[1])
    return result
