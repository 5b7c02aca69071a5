"""Files of each format, kept as they were first written. Every later version must open them."""

from pathlib import Path

import gymnasium
import numpy as np

import headstart as hs

HERE = Path(__file__).parent


def test_a_policy():
    policy = hs.load(HERE / "reservoir-policy.npz")
    assert (policy.interface.inputs, policy.network.units) == (("x", "vx"), 2)
    assert policy.lineage[-1]["task"] == "MountainCar2D"
    assert hs.evaluate(policy, lambda: gymnasium.make("headstart/MountainCar2D-v0"), episodes=20).mean() > -70


def pendulum_without_speed():
    positions = gymnasium.spaces.Box(-1, 1, (2,))
    return gymnasium.wrappers.TransformObservation(gymnasium.make("Pendulum-v1"), lambda seen: seen[:2], positions)


def test_a_policy_that_hears_its_actions_acts_as_recorded_and_as_the_format_says():
    path, angles = HERE / "reservoir-policy-2.npz", np.linspace(0.3, -0.1, 8)
    recorded = [-1.8534, -0.7949, 1.0222, 0.9028, 1.6121, 1.8292, 1.9253, 1.955]
    policy, file = hs.load(path), dict(np.load(path))
    units = np.zeros(len(file["roles"]))
    for seen, action in zip(np.column_stack([np.cos(angles), np.sin(angles)]), recorded, strict=True):
        first = np.append(1, (seen - file["centre"]) * file["gain"])
        units = np.tanh(file["weights"][1:] @ np.append(first, units))
        units[0] = np.tanh(file["weights"][0] @ np.append(first, units))
        np.testing.assert_allclose([policy.act(seen)[0], 2 * units[0]], action, atol=2e-3)


def test_a_policy_with_a_critic_learns_on():
    policy = hs.load(HERE / "reservoir-policy-2.npz")
    assert policy.critic["hidden"].shape == (2, 64, 64)
    run = hs.transfer(policy, pendulum_without_speed, method="mapping", steps=1200, test_episodes=5, workers=1)
    assert run.policy.critic and run.score > -500  # random play gets -1,200


def test_a_policy_keeps_the_steps_that_it_practised():
    policy = hs.load(HERE / "reservoir-policy-2-practice.npz")
    practice, acted = policy.practice, policy.practice.status == 1
    cosine, sine, speed = (practice.inputs / policy.scaler.gain + policy.scaler.centre).T
    costs = np.arctan2(sine, cosine) ** 2 + 0.1 * speed**2 + 0.004 * practice.levels[:, 0] ** 2  # Pendulum's
    assert acted.sum() == 400
    np.testing.assert_allclose(practice.rewards[acted], -costs[acted], atol=0.03)


def test_a_mapping():
    mapping, source = hs.Mapping.load(HERE / "mapping.json"), HERE / "reservoir-policy.npz"
    assert [[link.target for link in copy.inputs] for copy in mapping.copies] == [["x", "vx"], ["y", "vy"]]
    assert hs.transfer(source, "MountainCar3D", method="mapping", mapping=mapping, steps=1000).curve.score[0] > -600
