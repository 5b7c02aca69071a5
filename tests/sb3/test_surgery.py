"""Stable-Baselines3's own forward passes are the oracle."""

import copy
import functools
import random

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_toys import CONTINUOUS, DISCRETE, Puck, Rewired, choice, heard, model, true_mapping
from stable_baselines3.common.noise import NormalActionNoise, OrnsteinUhlenbeckActionNoise

import headstart as hs

STATES = np.random.default_rng(0).normal(0, 1, (12, 3))
CASES = [(name, False) for name in CONTINUOUS] + [(name, True) for name in DISCRETE]


def moved(source, discrete=False):
    target = functools.partial(Rewired, discrete)
    return hs.transfer(source, target, mapping=true_mapping(discrete), steps=0, test_episodes=1)


@torch.no_grad()
def values(built, observation, action):
    """Every critic's and target network's, or the state's value."""
    policy, tensor = built.policy, built.policy.obs_to_tensor(heard(built, observation))[0]
    if hasattr(policy, "q_net"):
        return [net(tensor)[0, action].item() for net in (policy.q_net, policy.q_net_target)]
    if hasattr(policy, "critic"):
        actions = [torch.tensor(policy.scale_action(action))[None].float()]
        actions += [policy.actor_target(tensor)] if hasattr(policy, "actor_target") else []
        critics = policy.critic, policy.critic_target
        return np.concatenate([torch.cat([*net(tensor, one)]).numpy().ravel() for net in critics for one in actions])
    return policy.predict_values(tensor).item()


def assert_alike(source, run, discrete=False):
    for state in STATES:
        seen = Rewired.seen(state, noise=55.0)
        old, new = choice(source, state), choice(run.knowledge, seen)
        assert Rewired(discrete).meant(new) == pytest.approx(old, abs=1e-5)
        assert run.policy.act(seen) == pytest.approx(new, abs=1e-5)
        assert new != 2 if discrete else new[1] == pytest.approx(0, abs=1e-6)
        assert values(run.knowledge, seen, new) == pytest.approx(values(source, state, old), abs=1e-5)


@pytest.mark.parametrize("normalised", [False, True])
@pytest.mark.parametrize(("name", "discrete"), CASES)
def test_actions_and_values_are_the_sources_and_learning_goes_on(name, discrete, normalised):
    source = model(name, functools.partial(Puck, discrete), normalised)
    before = copy.deepcopy(source.policy.state_dict())
    run = moved(source, discrete)
    assert type(run.knowledge) is type(source)
    assert (run.knowledge.get_vec_normalize_env() is not None) == normalised
    assert_alike(source, run, discrete)
    assert run.knowledge.learn(48).num_timesteps == 48
    assert all(weight.isfinite().all() for weight in run.knowledge.policy.parameters())
    assert all(torch.equal(weight, before[key]) for key, weight in source.policy.state_dict().items())


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("PPO", {"use_sde": True, "policy_kwargs": {"squash_output": True}}),
        ("PPO", {"use_sde": True, "policy_kwargs": {"full_std": False}}),
        ("PPO", {"policy_kwargs": {"net_arch": {"pi": [], "vf": [4, 4]}, "share_features_extractor": False}}),
        ("A2C", {"policy_kwargs": {"activation_fn": torch.nn.PReLU}}),
        ("SAC", {"use_sde": True, "ent_coef": 0.1, "policy_kwargs": {"clip_mean": 0.5, "n_critics": 3}}),
        ("TD3", {"n_steps": 3, "policy_kwargs": {"activation_fn": torch.nn.ELU}}),
    ],
)
def test_less_usual_networks(name, settings):
    source = model(name, Puck, **settings)
    run = moved(source)
    assert_alike(source, run)
    run.knowledge.learn(48)


def test_exploration_follows_its_action():
    source = model("PPO", Puck)
    old, new = (one.policy.log_std.detach().exp().numpy() for one in (source, moved(source).knowledge))
    assert new[[0, 2]] == pytest.approx([10 * old[1], old[0] / 2], rel=1e-5)

    for noise in NormalActionNoise, OrnsteinUhlenbeckActionNoise:
        source = model("TD3", Puck, action_noise=noise(np.array([0.1, 0.2]), np.array([0.3, 0.5])), environments=2)
        new = moved(source).knowledge.action_noise
        assert type(new) is noise
        assert [*new._mu, *new._sigma] == pytest.approx([0.2, 0, -0.1, 0.5, 0.4, 0.3])

    source = model("SAC", Puck)
    new = moved(source).knowledge
    assert (new.target_entropy, new.log_ent_coef.item()) == (-3, source.log_ent_coef.item())


def test_a_new_choice_is_tried():
    new = moved(model("PPO", functools.partial(Puck, True)), discrete=True).knowledge
    chances = new.policy.get_distribution(new.policy.obs_to_tensor(Rewired.seen(STATES[0]))[0]).distribution.probs
    assert 0.01 < chances[0, 2] < 0.1


def test_the_optimiser_keeps_each_weights_scale():
    source = model("A2C", Puck)
    policies = source.policy, moved(source).knowledge.policy
    old, new = (one.optimizer.state[one.mlp_extractor.policy_net[0].weight]["square_avg"].numpy() for one in policies)
    assert new[:, 0] == pytest.approx(900 * old[:, 1], rel=1e-4)


def test_a_lost_sensor_stays_at_its_mean():
    def blind():
        return gym.wrappers.TransformObservation(Puck(), lambda seen: seen[:2], spaces.Box(-9, 9, (2,), np.float64))

    source = model("SAC", Puck, normalised=True)
    new = hs.transfer(source, blind, input={"obs[0]": "obs[0]", "obs[1]": "obs[1]"}, steps=0).knowledge
    state = np.append(STATES[0, :2], source.get_vec_normalize_env().obs_rms.mean[2])
    assert choice(new, state[:2]) == pytest.approx(choice(source, state), abs=1e-5)


def test_a_wider_range_is_approximated_and_said_so():
    def strong():
        env = Puck()
        env.action_space = spaces.Box(np.float32([-1.5, -2]), np.float32([1.5, 2]))
        return env

    source = model("SAC", Puck)
    run = hs.transfer(source, strong, action={"action[0]": "action[0]", "action[1]": "action[1]"}, steps=0)
    assert any("only near" in note for note in run.notes)
    assert choice(run.knowledge, STATES / 3) == pytest.approx(choice(source, STATES / 3), abs=0.2)


class Panel(gym.Env):
    """Only its spaces matter."""

    def __init__(self, actions, **parts):
        self.observation_space, self.action_space = spaces.Dict(list(parts.items())), actions

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        self.clock = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        self.clock += 1
        return self.observation_space.sample(), 1.0, self.clock == 5, False, {}

    def action_masks(self):
        return np.ones(6, bool)


@pytest.mark.parametrize("name", ["PPO", "MaskablePPO"])
@pytest.mark.parametrize("actions", [spaces.MultiBinary(3), spaces.MultiDiscrete([2, 4])])
def test_dict_observations_link_by_their_keys(name, actions):
    parts = {"speed": spaces.Box(-3, 3, (2, 2)), "gear": spaces.Discrete(3), "dials": spaces.MultiDiscrete([2, 3])}
    source = model(name, lambda: Panel(actions, **parts))
    target = Panel(actions, heat=spaces.Box(0, 9, (2,)), **dict(reversed(parts.items())))
    run = hs.transfer(source, target, steps=0)
    for seed in range(12):
        seen = target.reset(seed=seed)[0]
        expected = choice(source, {key: seen[key] for key in parts})
        assert choice(run.knowledge, seen).tolist() == run.policy.act(seen).tolist() == expected.tolist()
    run.knowledge.learn(16)


def test_a_mask_is_heeded():
    source = model("MaskablePPO", functools.partial(Puck, True))
    policy = hs.transfer(source, functools.partial(Puck, True), steps=0).policy
    mask = np.arange(5) != policy.act(STATES[0])
    assert policy.act(STATES[0], mask) == choice(source, STATES[0], action_masks=mask)


def test_a_mask_does_not_leave_a_new_choice_in_the_lead():
    class Restricted(Rewired):
        def action_masks(self):
            return np.arange(6) // 2 == 1

    source = model("MaskablePPO", functools.partial(Puck, True))
    source.policy.action_net.bias.data[4] -= 9
    env = Restricted(discrete=True)
    policy = hs.transfer(source, env, mapping=true_mapping(True), steps=0).policy
    assert {policy.act(env.reset(seed=seed)[0], env.action_masks()) for seed in range(20)} == {3}


def test_global_random_state_is_left_alone():
    source = model("SAC", Puck)

    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    before = states()
    hs.transfer(source, Puck, steps=40)
    assert states() == before
