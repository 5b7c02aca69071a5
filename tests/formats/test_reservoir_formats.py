"""Files of format 1, kept as headstart 0.1 wrote them. Every later version must open them."""

import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import headstart as hs
from headstart.reservoir.network import Network, Scaler
from headstart.rollout.batch import RolloutBatch
from headstart.training.checkpoint import journalled

HERE = Path(__file__).parent


def test_a_policy():
    policy = hs.load(HERE / "reservoir-policy.npz")
    assert (policy.interface.inputs, policy.network.units) == (("x", "vx"), 2)
    assert policy.lineage[-1]["task"] == "MountainCar2D"
    assert hs.evaluate(policy, lambda: gymnasium.make("headstart/MountainCar2D-v0"), episodes=20).mean() > -70


def test_a_mapping():
    mapping, source = hs.Mapping.load(HERE / "mapping.json"), HERE / "reservoir-policy.npz"
    assert [[link.target for link in copy.inputs] for copy in mapping.copies] == [["x", "vx"], ["y", "vy"]]
    assert hs.transfer(source, "MountainCar3D", method="mapping", mapping=mapping, steps=1000).curve.score[0] > -600


def test_a_checkpoint(tmp_path):
    path = Path(shutil.copy(HERE / "reservoir.checkpoint", tmp_path))
    batch = RolloutBatch.of(
        [Network([[0, 0, 0], [0, 0, 0], [0, 0, 1]], Scaler([0, 0], [1, 14]))], np.arange(3, dtype=np.uint32)
    )
    with pytest.raises(hs.HeadstartError, match="another seed"), journalled(None, path, {"seed": 1}):
        pass
    with journalled(None, path, {"seed": 0}) as evaluator:  # with no evaluator behind it, only the file can answer
        assert evaluator.play(batch).returns.tolist() == [[-39.0, -60.0, -27.0]]
