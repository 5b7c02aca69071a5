"""A vectorised environment's observations and actions: nested like one environment's, with the batch first."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from headstart.tasks.interface import Field


def batch_size(field: Field, observation: Any) -> int:
    """How many observations are stacked in this one, judging by that field; 0 if it stands alone."""
    try:
        for key in field.path:
            observation = observation[key]
        shape = np.shape(observation)
    except (LookupError, TypeError, ValueError):
        return 0  # `act` says what is wrong with it
    axes = int(len(field.choices) != 1) if field.axes is None else field.axes
    count = np.size(observation) // (len(field.choices) or field.size)
    return count if (len(shape) > axes or count > 1) and shape[:1] == (count,) else 0


def pick(batch: Any, index: int) -> Any:
    """One environment's share."""
    if isinstance(batch, Mapping):
        return {key: pick(part, index) for key, part in batch.items()}
    if isinstance(batch, tuple):
        return tuple(pick(part, index) for part in batch)
    return None if batch is None else batch[index]


def stack(shares: Sequence[Any]) -> Any:
    """The inverse of `pick`."""
    if isinstance(shares[0], Mapping):
        return {key: stack([share[key] for share in shares]) for key in shares[0]}
    if isinstance(shares[0], tuple):
        return tuple(map(stack, zip(*shares, strict=True)))
    return np.array(shares)
