"""Gives an off-policy model the steps that were played before it began to learn."""

from typing import Any

import numpy as np
from gymnasium.spaces import unflatten

from headstart.sb3.view import View
from headstart.tasks.transitions import Transitions


def remember(model: Any, played: Transitions, view: View) -> int:
    """Add them to its replay buffer, as one unbroken stretch for each of its environments. Returns how many."""
    assert played.next_inputs is not None and played.terminated is not None
    count, space = model.n_envs, view.spaces.observations
    rows = np.arange(len(played.clock) // count * count).reshape(count, -1).T
    ends = np.append(played.clock[1:] == 0, True)
    ends[rows[-1:]] = True
    actions = played.actions
    if view.spaces.continuous:
        middle, half = view.spaces.action_range()
        actions = (actions - middle) / np.where(half > 0, half, 1)

    def observations(inputs: np.ndarray) -> Any:
        each = [unflatten(space, view.gain * one + view.shift) for one in inputs]
        return (
            {key: np.stack([one[key] for one in each]) for key in each[0]}
            if isinstance(each[0], dict)
            else np.stack(each)
        )

    for row in rows:
        infos = [{"TimeLimit.truncated": ends[t] and not played.terminated[t]} for t in row]
        seen, next_seen = observations(played.inputs[row]), observations(played.next_inputs[row])
        model.replay_buffer.add(seen, next_seen, actions[row], played.rewards[row], ends[row], infos)
    return rows.size
