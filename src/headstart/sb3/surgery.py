"""Carries an agent to other spaces along a mapping, by rewriting the layers that touch inputs or actions.

A first layer's weights are multiplied by the map from the new inputs to the old, and a head's by the map from the old
actions to the new, so the hidden layers compute just what they did.
"""

import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from headstart.mappings.mapping import Copy
from headstart.sb3.agents import Agent
from headstart.sb3.algorithms import SPREAD, VALUE, critic_layers, layers
from headstart.sb3.normaliser import Normaliser
from headstart.sb3.spaces import Spaces
from headstart.tasks.transitions import Transitions

LOGIT_MARGIN, VALUE_MARGIN = 1.0, 1e-3  # by which a new choice trails the mean of the old ones
NEW_LOG_STD = -1.0  # of a new action's noise before the tanh, in SAC and TQC
LEVELS = np.linspace(-2, 2, 41)  # before the tanh: where a squashed action is fitted to a range that is not its own


class Affine(NamedTuple):
    """The map from x to `matrix @ x + offset`."""

    matrix: np.ndarray
    offset: np.ndarray


class Spread(NamedTuple):
    """The mean and variance of each of a task's inputs."""

    mean: np.ndarray
    variance: np.ndarray

    @classmethod
    def of(cls, inputs: np.ndarray) -> "Spread":
        """An input that never moved is taken to vary as much as its size."""
        mean, variance = inputs.mean(0, dtype=float), inputs.var(0, dtype=float)
        return cls(mean, np.where(variance > 1e-24 * mean**2, variance, np.maximum(mean**2, 1)))


def rewired(agent: Agent, links: Copy, target: Spaces, old: Spread | None = None, new: Spread | None = None) -> Agent:
    """The agent in the target's spaces. `old` and `new` are needed for inputs that the mapping drops and adds."""
    sensed = _input_map(agent, links, target, old)
    normaliser = agent.normaliser and _normaliser(agent.normaliser, sensed, target, new)
    result = replace(agent, spaces=target, normaliser=normaliser, timesteps=0)
    heard = _between(sensed, normaliser, agent.normaliser)
    acted = _continuous_map(agent, links, target) if target.continuous else _discrete_map(agent, links, target)
    edit = _Edit(agent)

    paths = (*agent.algorithm.actors, VALUE, SPREAD)
    for name in {found[0] for path in paths if (found := layers(agent.weights, path))}:
        edit.hear(name, heard)
    head = _before_tanh(acted) if agent.squashed else acted
    for path in agent.algorithm.actors:
        edit.emit(layers(agent.weights, path)[-1], _between_rows(head, agent, result))
    if target.continuous:
        _carry_exploration(edit, head, agent, target)
        if critics := critic_layers(agent.weights):
            undone = _undone(acted, agent.spaces)
            both = Affine(block_diag(heard.matrix, undone.matrix), np.append(heard.offset, undone.offset))
            for name in critics:
                edit.hear(name, both)
    return replace(result, weights=edit.weights, moments=edit.moments, settings=_settings(agent, acted))


def held_back(agent: Agent, links: Copy, played: Transitions) -> Agent:
    """With new choices lowered until, in those steps, no mask leaves one ahead of the old ones that it allows."""
    old = np.isin(agent.interface.actions, [link.target for link in links.actions])
    values = [agent.actor.values(inputs) for inputs in played.inputs]
    allowed, lowered = np.where(np.asarray(played.allowed), values, -np.inf), np.zeros(len(old), np.float32)
    for group in _groups(agent.spaces):
        added, rival = group[~old[group]], allowed[:, group[old[group]]].max(1, initial=-np.inf)
        contested = np.isfinite(rival)
        lowered[added] = (allowed[contested][:, added] - rival[contested, None] + LOGIT_MARGIN).max(0, initial=0)
    return replace(agent, weights=agent.weights | {"action_net.bias": agent.weights["action_net.bias"] - lowered})


def is_exact(agent: Agent, links: Copy, target: Spaces) -> bool:
    """Not if a squashed action's range falls elsewhere than on the range of the action that stands for it."""
    if not agent.squashed:
        return True
    matrix, offset = _continuous_map(agent, links, target)
    linked = matrix.any(1)
    return np.allclose(np.abs(matrix[linked]).sum(1), 1, atol=1e-5) and np.allclose(offset[linked], 0, atol=1e-5)


class _Edit:
    """An agent's weights, and the optimisers' mean squared gradients, which follow them."""

    def __init__(self, agent: Agent) -> None:
        self.weights, self.moments = dict(agent.weights), dict(agent.moments)

    def hear(self, layer: str, inputs: Affine) -> None:
        """The layer takes x where it took `inputs(x)`."""
        weight, bias = (self.weights[f"{layer}.{part}"] for part in ("weight", "bias"))
        self.put(f"{layer}.weight", weight @ inputs.matrix, inputs.matrix.T, axis=1)
        self.weights[f"{layer}.bias"] = (bias + weight @ inputs.offset).astype(np.float32)

    def emit(self, layer: str, outputs: Affine) -> None:
        """The layer gives `outputs(y)` where it gave y."""
        for name, offset in (f"{layer}.weight", 0), (f"{layer}.bias", outputs.offset):
            self.put(name, outputs.matrix @ self.weights[name] + offset, outputs.matrix, axis=0)

    def put(self, name: str, array: np.ndarray, mix: np.ndarray, axis: int) -> None:
        """Replace a weight. Along the axis, its entry i is the old entries times `mix[i]`."""
        self.weights[name] = array.astype(np.float32)
        main, factor = np.abs(mix).argmax(1), np.abs(mix).max(1)
        for key in {f"exp_avg_sq/{name}", f"square_avg/{name}"} & self.moments.keys():
            old = np.moveaxis(self.moments[key], axis, -1)
            moved = np.where(factor > 0, old[..., main] / np.where(factor > 0, factor, 1) ** 2, old.mean(-1)[..., None])
            self.moments[key] = np.moveaxis(moved, -1, axis).clip(max=1e30).astype(np.float32)


def _places(names: tuple[str, ...]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


def _groups(spaces: Spaces) -> list[np.ndarray]:
    return np.split(np.arange(len(spaces.interface.actions)), np.cumsum(spaces.interface.groups)[:-1])


def _input_map(agent: Agent, links: Copy, target: Spaces, old: Spread | None) -> Affine:
    """From the target's inputs to the source's, in the tasks' own units. One without a link stays at its centre."""
    rows, columns = _places(agent.interface.inputs), _places(target.interface.inputs)
    matrix, offset = np.zeros((len(rows), len(columns))), np.zeros(len(rows))
    for link in links.inputs:
        matrix[rows[link.source], columns[link.target]] += link.scale
        offset[rows[link.source]] += link.offset
    centre = np.clip(0, agent.interface.low, agent.interface.high) if old is None else old.mean
    if agent.normaliser:
        centre = np.where(agent.normaliser.covered, agent.normaliser.mean, centre)
    linked = {link.source for link in links.inputs}
    return Affine(matrix, np.where([name in linked for name in rows], offset, centre))


def _normaliser(old: Normaliser, sensed: Affine, target: Spaces, new: Spread | None) -> Normaliser:
    """An input that alone feeds one of the source's takes its statistics, so that the two are clipped alike."""
    matrix, offset = sensed
    size, epsilon = matrix.shape[1], old.options["epsilon"]
    mean, variance = (np.zeros(size), np.ones(size)) if new is None else (new.mean.copy(), new.variance.copy())
    for row in np.flatnonzero(old.covered & (np.count_nonzero(matrix, axis=1) == 1))[::-1]:
        scale = matrix[row, column := np.flatnonzero(matrix[row])[0]]
        mean[column] = (old.mean[row] - offset[row]) / scale
        variance[column] = max((old.variance[row] + epsilon) / scale**2 - epsilon, 0)
    covered = np.zeros(size, bool)
    for _, _, share in target.parts():
        feeds = matrix[:, share].any(1)
        covered[share] = old.covered[feeds].any() if feeds.any() else old.covered.any()
    covered &= target.numeric
    return replace(old, covered=covered, mean=np.where(covered, mean, 0), variance=np.where(covered, variance, 1))


def _between(sensed: Affine, new: Normaliser | None, old: Normaliser | None) -> Affine:
    """The same map, from what the new network hears to what the old one did."""
    if new is None or old is None:
        return sensed
    (new_centre, new_spread, _), (centre, spread, _) = new.scaling(), old.scaling()
    offset = sensed.matrix @ new_centre + sensed.offset - centre
    return Affine(sensed.matrix * new_spread / spread[:, None], offset / spread)


def _action_links(agent: Agent, links: Copy, target: Spaces) -> Affine:
    rows, columns = _places(target.interface.actions), _places(agent.interface.actions)
    matrix, offset = np.zeros((len(rows), len(columns))), np.zeros(len(rows))
    for link in links.actions:
        matrix[rows[link.target], columns[link.source]], offset[rows[link.target]] = link.scale, link.offset
    return Affine(matrix, offset)


def _discrete_map(agent: Agent, links: Copy, target: Spaces) -> Affine:
    """A new choice is worth a little less than the mean of its group: never the best, but soon tried.

    In a group that is all new, the first choice leads.
    """
    matrix, offset = _action_links(agent, links, target)
    margin = LOGIT_MARGIN if agent.algorithm.on_policy else VALUE_MARGIN
    for group in _groups(target):
        linked = matrix[group].any(1)
        known = group[linked] if linked.any() else group[:1]
        added = np.setdiff1d(group, known)
        matrix[added], offset[added] = matrix[known].mean(0), offset[known].mean() - margin
    return Affine(matrix, offset)


def _continuous_map(agent: Agent, links: Copy, target: Spaces) -> Affine:
    """From the source's actions to the target's, with squashed ones from -1 to 1. A new action rests."""
    matrix, offset = _action_links(agent, links, target)
    offset = np.where(matrix.any(1), offset, _rest(target, agent.squashed))
    if not agent.squashed:
        return Affine(matrix, offset)
    (middle, half), (new_middle, new_half) = agent.spaces.action_range(), target.action_range()
    new_half = np.where(new_half > 0, new_half, 1)
    return Affine(matrix * half / new_half[:, None], (matrix @ middle + offset - new_middle) / new_half)


def _rest(spaces: Spaces, squashed: bool) -> np.ndarray:
    """Each action's level nearest 0. A tanh never reaches the ends of its range, and learns nothing near them."""
    middle, half = spaces.action_range()
    reach = half * (np.tanh(LEVELS[-1]) if squashed else 1)
    return np.clip(0, middle - reach, middle + reach)


def _before_tanh(acted: Affine) -> Affine:
    """The linear map before the tanh that comes nearest to this one after it: the same, if ranges fall on ranges."""
    scale = acted.matrix.sum(1)
    reach = np.tanh(LEVELS[-1] + 1)
    wanted = np.arctanh((np.tanh(LEVELS)[:, None] * scale + acted.offset).clip(-reach, reach))
    fits = [np.polyfit(LEVELS, column, 1, w=1.01 - np.tanh(column) ** 2) for column in wanted.T]
    slope, intercept = np.transpose(fits)
    return Affine((acted.matrix != 0) * slope[:, None], intercept)


def _between_rows(head: Affine, old: Agent, new: Agent) -> Affine:
    """The same map between the rows of their heads. A bit's one row is the difference of its two values."""
    matrix, offset = head.matrix @ old.rows() if old.bitwise else head.matrix, head.offset
    return Affine(matrix[1::2] - matrix[::2], offset[1::2] - offset[::2]) if new.bitwise else Affine(matrix, offset)


def _undone(acted: Affine, source: Spaces) -> Affine:
    """From the target's squashed actions back to the source's, for the critics. A lost action rests."""
    linked = acted.matrix != 0
    matrix = (np.divide(1, acted.matrix, where=linked, out=np.zeros(linked.shape)) / linked.sum(0).clip(1)).T
    middle, half = source.action_range()
    resting = (_rest(source, squashed=False) - middle) / np.where(half > 0, half, 1)
    return Affine(matrix, np.where(linked.any(0), -matrix @ acted.offset, resting))


def _carry_exploration(edit: _Edit, head: Affine, agent: Agent, target: Spaces) -> None:
    """Each action's noise is scaled as the action is. A new one gets the others' mean, for the width of its range."""
    picks, scale = (head.matrix != 0).astype(float), np.abs(head.matrix).sum(1)
    linked = scale > 0
    shift = np.log(np.where(linked, scale, 1))
    if "actor.log_std.weight" in edit.weights:
        edit.emit("actor.log_std", Affine(picks, np.where(linked, shift, NEW_LOG_STD)))
    for name in {"log_std", "actor.log_std"} & edit.weights.keys():
        old = edit.weights[name]
        if agent.settings["policy_kwargs"].get("full_std", True) or old.ndim == 1:  # else all actions share one
            picks[~linked] = 1 / picks.shape[1]
            if not agent.squashed:
                halves = [np.log(spaces.action_range()[1].clip(1e-12)) for spaces in (agent.spaces, target)]
                shift = np.where(linked, shift, halves[1] - halves[0].mean())
            edit.put(name, old @ picks.T + shift, head.matrix != 0, axis=-1)


def _settings(agent: Agent, acted: Affine) -> dict[str, Any]:
    """With the action noise carried over, and the usual target entropy if the source had its own usual one."""
    settings, (count, old_count) = dict(agent.settings), acted.matrix.shape
    if settings.get("target_entropy") == -old_count:
        settings["target_entropy"] = -float(count)
    if (noise := settings.get("action_noise")) is not None and hasattr(noise, "_sigma"):
        mean, sigma = (np.broadcast_to(np.ravel(part), old_count) for part in (noise._mu, noise._sigma))
        noise = settings["action_noise"] = copy.deepcopy(noise)
        noise._mu = acted.matrix @ mean
        noise._sigma = np.where(acted.matrix.any(1), np.abs(acted.matrix) @ sigma, sigma.mean())
        noise.reset()
    return settings
