"""Nested state as the flat, named arrays that a checkpoint holds."""

from typing import Any

import numpy as np

from headstart.reservoir.network import Network, Scaler

Arrays = dict[str, np.ndarray]


def prefixed(prefix: str, arrays: dict[str, Any]) -> Arrays:
    """Under longer names, and without those that are None."""
    return {prefix + name: np.asarray(array) for name, array in arrays.items() if array is not None}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `prefixed`."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def network_arrays(prefix: str, network: Network) -> Arrays:
    parts = {"weights": network.weights, "roles": network.roles, "squashed": network.squashed}
    return prefixed(prefix, parts | vars(network.scaler))


def network_from(prefix: str, arrays: Arrays) -> Network:
    parts = under(prefix, arrays)
    scaler = Scaler(parts["centre"], parts["gain"])
    return Network(parts["weights"], scaler, parts["roles"], squashed=bool(parts["squashed"]))
