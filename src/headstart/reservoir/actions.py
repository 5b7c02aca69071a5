"""Between a task's raw actions and a network's levels, which lie in [-1, 1] and number one for each readout."""

import numpy as np

from headstart.tasks.interface import Interface, has_range

LARGEST = float(np.finfo(np.float32).max)


def action_ranges(interface: Interface) -> np.ndarray:
    """(continuous actions, 4): the centre, half-width, low and high of each. A level of 1 is centre + half."""
    low, high = np.clip([interface.action_low, interface.action_high], -LARGEST, LARGEST)[:, len(interface.groups) :]
    known = has_range(low, high)
    centre = np.where(known, (low + high) / 2, np.clip(0, np.minimum(low + 1, high), np.maximum(high - 1, low)))
    return np.column_stack([centre, np.where(known, (high - low) / 2, 1), low, high])


def action_levels(interface: Interface, actions: np.ndarray) -> np.ndarray:
    """(T, L), from raw actions of shape (T, parts): each choice one-hot, then each continuous action's level."""
    choices = [actions[:, [part]] == np.arange(size) for part, size in enumerate(interface.groups)]
    centre, half, _, _ = action_ranges(interface).T
    return np.hstack([*choices, np.clip((actions[:, len(choices) :] - centre) / half, -1, 1)])
