"""What a user sees of `transfer`, on a task whose good and bad policies are known."""

from dataclasses import replace

import numpy as np
import pytest
from methods.carts import GOOD, HARMFUL, WEAK, Cart, Rewired, Switched, score, source, transferred
from reservoir.plain import values_of
from reservoir.toys import random_network

import headstart as hs
from headstart.mappings.mapping import Copy, Link, Mapping
from headstart.methods.pruning import pruned
from headstart.reservoir.wiring import wire
from headstart.rollout.random_play import warm_up
from headstart.tasks.resolve import resolve

both = pytest.mark.parametrize("learner", ["actor-critic", "cma"])


@both
def test_a_useful_source_is_kept_and_a_harmful_one_is_dropped(learner):
    good, harmful = (transferred(source(weights), steps=800, learner=learner) for weights in (GOOD, HARMFUL))
    assert (good.details["source"], harmful.details["source"]) == (0, None)
    assert any("kept in their order" in note for note in good.notes)
    assert any("better than random" in note for note in harmful.notes)
    assert [len(run.policy.lineage) for run in (good, harmful)] == [2, 1]


@both
def test_a_source_that_cannot_be_beaten_comes_back_as_it_was(learner):
    def near():
        return Cart(goal=3)

    flat_out = source([0, 0], near, bias=5)
    run = transferred(flat_out, near, steps=2600, learner=learner)
    np.testing.assert_array_equal(run.policy.network.weights, flat_out.network.weights)
    assert any("the policy is the source as it was mapped" in note for note in run.notes)


@pytest.mark.parametrize(("learner", "steps"), [("actor-critic", 3500), ("cma", 10_000)])
def test_a_weak_source_is_improved_on_other_physics(learner, steps):
    weak, run = source(WEAK), transferred(source(WEAK), steps=steps, learner=learner, env={"gravity": -5})
    assert run.details["source"] == 0 and not any("as it was mapped" in note for note in run.notes)
    assert score(run.policy, env={"gravity": -5}) > score(weak, env={"gravity": -5}) / 2
    assert "gravity=-5" in run.policy.lineage[-1]["task"] and "gravity" not in run.policy.lineage[0]["task"]
    assert bool(run.policy.critic) == (learner == "actor-critic")


@both
def test_shuffled_sensors_and_other_units_are_undone(learner):
    run = transferred(source(GOOD), Rewired, learner=learner, until=-10)
    assert run.steps < 2500 and score(run.policy, Rewired) > 2 * score(source(GOOD))


@both
def test_discrete_and_continuous_actions_map_both_ways(learner):
    switching = source([[0, 0], [-1, -1], [1, 1]], Switched)
    for policy, target in (switching, Cart), (source(GOOD), Switched):
        run = transferred(policy, target, learner=learner, until=-12)
        assert run.details["source"] == 0 and score(run.policy, target) > -8


def test_a_mapping_between_the_kinds_can_be_given():
    run = transferred(source(GOOD), Switched, 1, action={"action[1]": "action", "action[2]": "-action"})
    assert [run.policy.act(np.array([x, 0.0])) for x in (-1, 0, 1)] == [1, 0, 2]


def test_an_unrelated_source_costs_no_step():
    scratch = hs.train(Cart, learner="cma", steps=4000, test_episodes=1, workers=1)
    run = transferred(source([1, 1, 1], "Pendulum-v1"))
    assert run.details["source"] is None
    np.testing.assert_array_equal(run.policy.network.weights, scratch.policy.network.weights)


def test_a_source_that_arrives_after_the_warm_ups_horizon_still_beats_random_play():
    def far():
        return Cart(length=1000, goal=60)

    assert transferred(source([0, 0], far, bias=1), far).details["source"] == 0
    assert transferred(source([0, 0], far, bias=-1), far, steps=6000).details["source"] is None


@both
def test_the_one_useful_source_of_several_is_ranked_first_and_chosen(learner):
    sources = [source(HARMFUL), source([1, 1, 1], "Pendulum-v1"), source([0, 0], bias=1), source(GOOD)]
    plan = hs.plan(sources, Cart, learner=learner)
    assert plan["candidates"][0]["source"] == 3 and 1 not in [each["source"] for each in plan["candidates"]]
    assert "1            no mapping found  no     Pendulum-v1" in plan["text"]
    run = transferred(sources, steps=1600, learner=learner)
    assert run.details["source"] == 3 and run.notes[0].startswith("Of 4 sources")


def test_play_overrules_the_ranking(monkeypatch):
    monkeypatch.setattr("headstart.methods.sources.WEIGHTS", (0, 0, -1e-3))
    assert transferred([source([-0.1, 0]), source(HARMFUL), source(GOOD)]).details["source"] == 2


def test_pruning_keeps_the_values_where_units_repeat_each_other():
    task = resolve(Cart)
    play, network = warm_up(task, 0, 400), random_network(task.interface, 3)
    copy = Mapping.identity(task.interface, task.interface).copies[0]
    doubled = wire(network, task.interface, task.interface, Mapping((copy, copy)), network.scaler)
    small = pruned(doubled, 3, task.interface, play)
    assert (doubled.units, small.units) == (6, 3)
    np.testing.assert_allclose(values_of(small, play.inputs[:40]), values_of(doubled, play.inputs[:40]), atol=0.05)


@pytest.mark.parametrize("method", ["auto", "mapping"])
def test_units_gives_every_method_the_same_size(method):
    policy = source(GOOD)
    policy = replace(policy, network=policy.network.padded(4))
    copy = Copy((Link("obs[0]", "obs[0]"), Link("obs[1]", "obs[1]")), (Link("action", "action"),))
    run = transferred(policy, steps=2000, units=4, method=method, mapping=Mapping((copy, copy)))
    assert run.policy.network.units == 4
