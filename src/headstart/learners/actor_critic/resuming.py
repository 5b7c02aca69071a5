"""The state of the loop between two episodes, as the arrays of a checkpoint."""

import json
from dataclasses import asdict
from typing import Any

import numpy as np

from headstart.learners.actor_critic.agent import Agent, Arrays
from headstart.learners.actor_critic.memory import Memory
from headstart.learners.actor_critic.ranking import Candidate
from headstart.learners.actor_critic.replay import Replay
from headstart.learners.actor_critic.training import WIDTH, Progress, Training
from headstart.reservoir.network import Network, Scaler


def state_of(training: Training) -> Arrays:
    """Arrays that later learning will not change."""
    ranking = training.ranking
    lists = {
        "progress": asdict(training.progress),
        "remembers": training.remembers,
        "start_returns": ranking.start_returns,
        "returns": ranking.returns,
        "kept": [candidate.number for candidate in ranking.kept],
    }
    state = {"lists": np.frombuffer(json.dumps(lists).encode(), np.uint8), "rows": training.replay.rows}
    state |= prefixed("memory_", vars(training.replay.memory))
    state |= prefixed("agent_", {name: array.copy() for name, array in training.agent.arrays().items()})
    for each in ranking.kept:
        state |= prefixed(f"network{each.number}_", _arrays(each.network)) | prefixed(
            f"critic{each.number}_", each.critic
        )
    return state


def restore(training: Training, state: Arrays) -> None:
    """Bring a loop that has just begun to that state."""
    lists, ranking = json.loads(state["lists"].tobytes()), training.ranking
    training.progress, training.remembers = Progress(**lists["progress"]), lists["remembers"]
    ranking.start_returns, ranking.returns = lists["start_returns"], lists["returns"]
    ranking.kept = [
        Candidate(number, _network(under(f"network{number}_", state)), under(f"critic{number}_", state))
        for number in lists["kept"]
    ]
    training.replay = Replay(training.interface, training.replay.scaler, Memory(**under("memory_", state)))
    training.replay.load(state["rows"])
    training.agent = Agent(training.replay, training.units, WIDTH, training.rng)
    for name, array in training.agent.arrays().items():
        array[...] = state[f"agent_{name}"]


def prefixed(prefix: str, arrays: dict[str, Any]) -> Arrays:
    return {prefix + name: np.asarray(array) for name, array in arrays.items() if array is not None}


def under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _arrays(network: Network) -> dict[str, Any]:
    return {"weights": network.weights, "roles": network.roles, "squashed": network.squashed} | vars(network.scaler)


def _network(arrays: Arrays) -> Network:
    scaler = Scaler(arrays["centre"], arrays["gain"])
    return Network(arrays["weights"], scaler, arrays["roles"], squashed=bool(arrays["squashed"]))
