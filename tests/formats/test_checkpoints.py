"""Checkpoints of each format, kept as they were written."""

from pathlib import Path

import numpy as np
import pytest

import headstart as hs
from headstart.core import storage
from headstart.core.problem import Resources
from headstart.learners.budget import Budget, Limits
from headstart.reservoir.network import Network, Scaler
from headstart.rollout.batch import RolloutBatch
from headstart.training.checkpoint import Checkpoint

HERE = Path(__file__).parent


def opened(name, settings):
    """With no task or evaluator behind it, only the file can answer."""
    return Checkpoint(None, None, HERE / name, settings, Budget(Limits(1000), Resources()))


def test_format_1():
    network = Network([[0, 0, 0], [0, 0, 0], [0, 0, 1]], Scaler([0, 0], [1, 14]))
    batch = RolloutBatch.of([network], np.arange(3, dtype=np.uint32))
    assert opened("reservoir.checkpoint", {"seed": 0}).play(batch).returns.tolist() == [[-39.0, -60.0, -27.0]]
    with pytest.raises(hs.HeadstartError, match="seed=0, not 1"):
        opened("reservoir.checkpoint", {"seed": 1})


def test_format_2():
    policy = hs.load(HERE / "reservoir-2.checkpoint")
    policy.reset()
    assert policy.act(np.float32([0, 0, 0.1, 0.5])) == 1
    assert policy.values == pytest.approx([-1.22298, 1.22298], abs=1e-4)

    checkpoint = opened("reservoir-2.checkpoint", storage.load(HERE / "reservoir-2.checkpoint").header["settings"])
    checkpoint._budget.spent = 500  # the warm-up
    assert checkpoint.resume()["rows"].shape == (1041, 11) and checkpoint._budget.spent == 1014
