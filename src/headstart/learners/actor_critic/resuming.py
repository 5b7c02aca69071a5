"""The state of the loop between two episodes, as the arrays of a checkpoint."""

import copy
import json
from dataclasses import asdict

import numpy as np

from headstart.learners.actor_critic.agent import Agent
from headstart.learners.actor_critic.memory import Memory
from headstart.learners.actor_critic.ranking import Candidate
from headstart.learners.actor_critic.replay import Replay
from headstart.learners.actor_critic.rules import Traits
from headstart.learners.actor_critic.training import WIDTH, Progress, Training
from headstart.learners.state import Arrays, network_arrays, network_from, prefixed, under


def state_of(training: Training) -> Arrays:
    """Arrays that later learning will not change."""
    ranking = training.ranking
    lists = {
        "progress": asdict(training.progress),
        "traits": asdict(training.traits),
        "remembers": training.remembers,
        "ranking": {name: value for name, value in vars(ranking).items() if name.endswith(("returns", "beaten"))},
        "kept": [candidate.number for candidate in ranking.kept],
    }
    state = {"lists": np.frombuffer(json.dumps(lists).encode(), np.uint8), "rows": training.replay.rows}
    if training.agent.replay is not training.replay:
        state["credited"] = training.agent.replay.rows
    state |= prefixed("memory_", vars(training.replay.memory))
    state |= prefixed("agent_", {name: array.copy() for name, array in training.agent.arrays().items()})
    for each in ranking.kept:
        state |= network_arrays(f"network{each.number}_", each.network) | prefixed(f"critic{each.number}_", each.critic)
    return state


def restore(training: Training, state: Arrays) -> None:
    """Bring a loop that has just begun to that state."""
    lists, ranking = json.loads(state["lists"].tobytes()), training.ranking
    training.progress, training.remembers = Progress(**lists["progress"]), lists["remembers"]
    training.traits = Traits(**lists["traits"])
    vars(ranking).update(lists["ranking"])
    ranking.kept = [
        Candidate(number, network_from(f"network{number}_", state), under(f"critic{number}_", state))
        for number in lists["kept"]
    ]
    rehearsed = None if training.progress.abandoned else training.replay.rehearsed
    training.replay = Replay(training.interface, training.replay.scaler, Memory(**under("memory_", state)), rehearsed)
    training.replay.load(state["rows"])
    if training.progress.differs:
        training.replay.mark()
    training.agent = Agent(training.replay, training.units, WIDTH, training.rng)
    if "credited" in state:
        training.agent.replay = copy.copy(training.replay)
        training.agent.replay.load(state["credited"])
    for name, array in training.agent.arrays().items():
        array[...] = state[f"agent_{name}"]
