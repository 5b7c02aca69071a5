"""Carries a readout along a copy's action links, also between discrete and continuous actions."""

import numpy as np

from headstart.mappings.mapping import Copy
from headstart.reservoir.actions import action_ranges
from headstart.reservoir.network import Network
from headstart.tasks.interface import Interface


class ActionLinks:
    """One copy's links as arrays, with a row for each target action and a column for each of the source's."""

    def __init__(self, source: Interface, target: Interface, copy: Copy) -> None:
        self._source, self._target = source, target
        self._linked = np.zeros((len(target.actions), len(source.actions)), bool)
        self._scales, self._offsets = np.zeros((2, *self._linked.shape))
        rows, columns = ({name: place for place, name in enumerate(side.actions)} for side in (target, source))
        for link in copy.actions:
            place = rows[link.target], columns[link.source]
            self._linked[place], self._scales[place], self._offsets[place] = True, link.scale, link.offset
        self._old, self._new = _ranges(source), _ranges(target)
        ours, theirs = (np.arange(len(side.actions)) < sum(side.groups) for side in (source, target))
        self._chosen, self._set = self._linked & np.outer(theirs, ours), self._linked & np.outer(~theirs, ~ours)
        self._steered, self._picked = self._linked & np.outer(~theirs, ours), self._linked & np.outer(theirs, ~ours)

    @property
    def steers(self) -> bool:
        """Do discrete actions of the source set continuous ones of the target?"""
        return bool(self._steered.any())

    @property
    def cross(self) -> bool:
        """Does any link join a discrete action to a continuous one?"""
        return self.steers or bool(self._picked.any())

    def readout(self, network: Network, features: np.ndarray | None) -> np.ndarray:
        """The copy's value of each target action, in terms of the source's features, of which there may be a sample."""
        return self._carried(network.w_out.astype(float), features)

    def taken(self, levels: np.ndarray) -> np.ndarray:
        """The target's levels that stand for each row of the source's. For a choice without a link, all are 0."""
        rows = self._carried(np.eye(levels.shape[1], 1 + levels.shape[1], 1), None)
        values = rows[:, 0] + levels @ rows[:, 1:].T
        steered = self._steered.any(1)
        amounts = levels @ ((self._scales + self._offsets) * self._steered)[steered].T
        values[:, steered] = (amounts - self._new[0, steered]) / self._new[1, steered]
        for group in _groups(self._target, np.ones_like(self._linked)):
            if self._chosen[group].any():
                votes = levels @ self._chosen[group].T
                values[:, group] = np.eye(len(group))[votes.argmax(1)] * votes.any(1, keepdims=True)
            else:
                values[:, group] = np.eye(len(group))[values[:, group].argmax(1)]
        return values

    def allowed(self, allowed: np.ndarray) -> np.ndarray:
        """Which discrete actions the target allows, for each row of the source's. Each group allows at least one."""
        barred = (allowed == 0) @ self._chosen[: sum(self._target.groups), : allowed.shape[1]].T
        for group in _groups(self._target, np.ones_like(self._linked)):
            barred[:, group] &= ~barred[:, group].all(1, keepdims=True)
        return ~barred

    def _carried(self, values: np.ndarray, features: np.ndarray | None) -> np.ndarray:
        (centre, half), (new_centre, new_half) = self._old, self._new
        rows, alike = np.zeros((len(self._linked), values.shape[1])), self._chosen | self._set
        if self._chosen.any():
            rows[: sum(self._target.groups)] = values[self._chosen.any(0)].mean(0)
        for k, j in np.argwhere(alike):
            scale = self._scales[k, j]
            rows[k] = values[j] * (scale * half[j] / new_half[k])
            rows[k, 0] += (scale * centre[j] + self._offsets[k, j] - new_centre[k]) / new_half[k]
        for group in _groups(self._target, self._picked):  # the nearest setting has the largest value
            settings = self._settings()[group]
            rows[group] = settings @ values
            rows[group, 0] -= (settings**2).sum(1) / 2
        for k in np.flatnonzero(self._steered.any(1)).tolist():
            rows[k] = self._steering(k, values, features)
        return rows

    def levels(self) -> np.ndarray:
        """(source actions, 1 + target actions): the levels that the source would hear, from 1 and the target's."""
        (centre, half), (new_centre, new_half) = self._old, self._new
        heard = np.zeros((len(centre), 1 + len(new_centre)))
        heard[:, 1:] = self._chosen.T
        for k, j in np.argwhere(self._set & (self._scales != 0)):
            share = 1 / (self._scales[k, j] * half[j] * self._set[:, j].sum())
            heard[j, 1 + k] = share * new_half[k]
            heard[j, 0] += share * (new_centre[k] - self._offsets[k, j] - self._scales[k, j] * centre[j])
        for group in _groups(self._target, self._picked):
            heard[:, 1 + group] += self._settings()[group].T
        for group in _groups(self._source, self._steered.T):  # exact at the settings, if they are independent
            knobs = np.flatnonzero(self._steered[:, group].any(1))
            amounts = ((self._scales + self._offsets) * self._steered)[np.ix_(knobs, group)].T
            settings = np.column_stack([np.ones(len(group)), (amounts - new_centre[knobs]) / new_half[knobs]])
            heard[np.ix_(group, np.append(0, 1 + knobs))] = np.linalg.pinv(settings).T
        return heard

    def _settings(self) -> np.ndarray:
        """The levels of the source's continuous actions that each discrete target action stands for."""
        settings = np.zeros(self._linked.shape)
        for group in _groups(self._target, self._picked):
            amounts = ((self._scales + self._offsets) * self._picked)[group]
            settings[group] = ((amounts - self._old[0]) / self._old[1]).clip(-1, 1) * self._picked[group].any(0)
        return settings

    def _steering(self, k: int, values: np.ndarray, features: np.ndarray | None) -> np.ndarray:
        """A row that leans toward the settings of the actions with the larger values. No linear one is exact."""
        amounts, row = (self._scales + self._offsets)[k] * self._steered[k], np.zeros(values.shape[1])
        for group in _groups(self._source, self._steered[k]):
            usual = 1 if features is None else np.median((features @ values[group].T).std(1)) or 1
            row += (amounts[group] - amounts[group].mean()) @ values[group] / usual
            row[0] += amounts[group].mean()
        row[0] -= self._new[0, k]
        return row / self._new[1, k]


def _ranges(interface: Interface) -> np.ndarray:
    """(2, actions): each one's centre and half-width, which are 0 and 1 for a discrete action."""
    return np.vstack([np.tile([0, 1], (sum(interface.groups), 1)), action_ranges(interface)[:, :2]]).T


def _groups(interface: Interface, linked: np.ndarray) -> list[np.ndarray]:
    """The rows of each group that has a link. `linked` has a row for each of the interface's actions."""
    ends = np.cumsum(interface.groups, dtype=int)
    return [rows for rows in np.split(np.arange(len(linked)), ends)[:-1] if linked[rows].any()]
