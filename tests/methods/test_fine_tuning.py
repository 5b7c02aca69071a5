"""How the actor-critic goes on from a source: its critic, its guard, and its fall back on a fresh start."""

from dataclasses import replace

import numpy as np
import pytest
from methods.carts import GOOD, Cart, Rewired, score, source, trained, transferred
from reservoir.toys import random_network

from headstart.learners.actor_critic import warm_start
from headstart.learners.actor_critic.guard import START, Guarded
from headstart.learners.actor_critic.ranking import Candidate
from headstart.mappings.mapping import Copy, Link, Mapping

UNDONE = Mapping(
    (Copy((Link("obs[2]", "obs[0]", 1, -5), Link("obs[1]", "obs[1]", 0.01)), (Link("action", "action", 10),)),)
)


def first_layer(policy, inputs, level):
    """The sums of the critics' first layers, at an episode's first step."""
    critic = policy.critic
    return critic["bias"] + critic["inputs"] @ policy.scaler.scaled(np.array(inputs)) + critic["levels"][..., 0] * level


def test_the_critic_is_carried_along_the_mapping():
    old = trained()
    new = transferred(old, Rewired, 400, "actor-critic", method="mapping", mapping=UNDONE).policy
    np.testing.assert_allclose(first_layer(new, [7, -20, 5.5], 0.3), first_layer(old, [0.5, -0.2], 0.3), atol=1e-4)
    assert all(np.array_equal(new.critic[name], old.critic[name]) for name in ("hidden", "value", "scale"))


def test_a_source_without_a_critic_gets_one_before_its_actor_moves(monkeypatch):
    counts, episode = {}, warm_start.FineTuning.episode

    def watched(self, env):
        counts[self.budget.spent] = self.agent.counts.tolist()
        return episode(self, env)

    monkeypatch.setattr(warm_start.FineTuning, "episode", watched)
    monkeypatch.setattr(warm_start, "FRESH_WAIT", 400)
    transferred(source(GOOD), Cart, 1000, "actor-critic")
    critics, actor = counts[max(step for step in counts if step <= 250 + 400)]
    assert critics > 400 and actor == 0 < counts[max(counts)][1]


def test_a_source_that_holds_learning_back_gives_way(monkeypatch):
    monkeypatch.setattr(warm_start, "FRESH_WAIT", 0)
    monkeypatch.setattr(warm_start, "PATIENCE", 600)
    monkeypatch.setattr(warm_start, "TRIES", 3)
    stuck = source([0, 0], bias=1000)  # so far into its limit that no gradient is left
    run = transferred(stuck, Cart, 2400, "actor-critic", method="mapping")
    assert warm_start.ABANDONED in run.notes and score(run.policy) > -10


@pytest.mark.parametrize("method", ["reservoir", "random-reservoir"])
def test_a_reservoir_becomes_the_memory(method):
    old = source(GOOD)
    old = replace(old, network=random_network(old.interface, 3))
    network = transferred(old, Cart, 400, "actor-critic", method=method).policy.network
    assert np.array_equal(network.w[:3, :3], old.network.w) == (method == "reservoir")
    assert np.abs(np.linalg.eigvals(network.w[:3, :3])).max() == pytest.approx(0.8, rel=1e-4)
    assert network.w_in[:3].all() and network.w[3:, :3].all()


def test_a_source_without_a_reservoir_says_so():
    assert any("carries nothing" in note for note in transferred(trained(), steps=400, method="reservoir").notes)


def guarded(start, other, paired=True):
    """After the start and one other have had those returns. Random play scores 0."""
    ranking, candidate = Guarded(Candidate(START, None, {}), [] if paired else start, 0), Candidate(0, None, {})
    for episode, value in enumerate(start * paired):
        ranking.episode = episode
        ranking.tell(ranking.start, value)
    for value in other:
        ranking.tell(candidate, value)
    return ranking


@pytest.mark.parametrize(
    ("start", "other", "paired", "winner"),
    [
        ([100], [200], True, 0),
        ([100], [200], False, START),
        ([100] * 3, [200], False, 0),
        ([100], [110], True, START),
        ([100] * 5, [100] * 5, True, START),
        ([0, 100, 200], [20, 120, 220], True, 0),
        ([0, 100, 200], [20, 120, 220], False, START),
    ],
)
def test_a_smaller_or_noisier_lead_needs_more_episodes_or_the_same_ones(start, other, paired, winner):
    assert guarded(start, other, paired).best().number == winner


def test_the_start_plays_the_episode_of_one_that_is_ahead():
    assert guarded([100], [90], paired=False).doubtful() is None
    ranking = guarded([100], [90, 130])
    assert (ranking.doubtful().number, ranking.episode) == (START, 1)
