"""Files of format 1, kept as headstart 0.1 wrote them. Every later version must open them."""

from pathlib import Path

import gymnasium

import headstart as hs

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
