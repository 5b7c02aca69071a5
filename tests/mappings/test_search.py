"""Mappings are learned between tasks whose true relation the tests set up themselves."""

import math
from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces

from headstart.mappings.mapping import Mapping
from headstart.mappings.search import match, search
from headstart.tasks.builtin.catalogue import BUILT_IN
from headstart.tasks.builtin.classic_control import CLASSIC_CONTROL
from headstart.tasks.spaces import interface_of
from headstart.tasks.transitions import Transitions

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

TASKS = BUILT_IN | {twin.name: twin for twin in CLASSIC_CONTROL.values()}


def played(name, seed):
    """A task's interface, and 1,000 steps of random play in it."""
    env, rows, clock = replace(TASKS[name], max_steps=200).env(), [], 0
    env.action_space.seed(seed)
    seen, info = env.reset(seed=seed)
    for _ in range(1000):
        action = env.action_space.sample(info["action_mask"]) if info else env.action_space.sample()
        after, reward, terminated, truncated, info = env.step(action)
        rows.append((seen, np.atleast_1d(action), reward, clock))
        seen, clock = after, clock + 1
        if terminated or truncated:
            (seen, info), clock = env.reset(), 0
    return TASKS[name].interface, Transitions(*(np.array(part, np.float32) for part in zip(*rows, strict=True)))


def nameless(inputs, action_space, bounds=(-math.inf, math.inf)):
    return interface_of(spaces.Box(*bounds, (inputs,)), action_space, None, None)


def sensed(side, inputs):
    """The same play through other sensors, which declare no ranges."""
    interface, transitions = side
    return nameless(inputs.shape[1], spaces.Discrete(len(interface.actions))), replace(transitions, inputs=inputs)


def robot(action_space, forces, seed):
    """A point with a position and a velocity on each axis. `forces` turns (T, parts) actions into (T, axes)."""
    action_space.seed(seed)
    actions = np.array([np.atleast_1d(action_space.sample()) for _ in range(1000)])
    pushes, random, rows = forces(actions), np.random.default_rng(seed), []
    for t, push in enumerate(pushes):
        if t % 50 == 0:
            x, v = random.uniform(0, 1, len(push)), np.zeros(len(push))
        rows.append(np.append(x, v))
        x, v = x + 0.1 * v, 0.9 * v + 0.1 * push
    transitions = Transitions(np.array(rows), actions, np.zeros(1000), np.arange(1000) % 50)
    return nameless(2 * pushes.shape[1], action_space), transitions


def pairs(links):
    return {link.target: link.source for link in links}


def fed(copy, source, target, inputs):
    """What a copy's inputs get from those rows of the target's."""
    values = np.zeros((len(inputs), len(source.inputs)))
    for link in copy.inputs:
        column = inputs[:, target.inputs.index(link.target)]
        column = np.diff(column, prepend=column[0]) if link.change else column
        values[:, source.inputs.index(link.source)] += link.scale * column + link.offset
    return values


@pytest.mark.parametrize("name", ["CartPole-v1", "Acrobot-v1", "MountainCar-v0", "Pendulum-v1", "DoublePole"])
def test_a_task_maps_to_itself_exactly(name):
    (copy,) = match(*played(name, 0), *played(name, 1))[0].copies
    assert len(copy.inputs) == len(TASKS[name].inputs)
    assert len(copy.actions) == len(TASKS[name].actions)
    assert all((link.source, link.scale, link.offset) == (link.target, 1, 0) for link in copy.inputs + copy.actions)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize(("name", "odd"), [("CartPole-v1", [1, 1, 1, 1]), ("Acrobot-v1", [0, 1, 0, 1, 1, 1])])
def test_shuffled_rescaled_and_useless_sensors_are_undone_up_to_a_mirror(name, odd, noise, seed):
    random = np.random.default_rng(seed)
    (source, ours), (_, theirs) = played(name, seed), played(name, seed + 10)
    true, count = theirs.inputs, len(source.actions)
    ours, theirs = (
        replace(side, inputs=side.inputs + noise * true.std(0) * random.normal(size=true.shape))
        for side in (ours, theirs)
    )
    inputs = np.column_stack([theirs.inputs, random.normal(size=1000), np.ones(1000), theirs.inputs[:, -1]])
    width, order = inputs.shape[1], random.permutation(count)
    inputs = (inputs + random.normal(size=width)) * random.choice([-7, -0.2, 0.1, 3], width)
    target, theirs = sensed((source, theirs), random.permutation(inputs, axis=1))
    (copy,) = match(source, ours, target, replace(theirs, actions=order[theirs.actions.astype(int)]))[0].copies

    meanings = tuple(pairs(copy.actions)[target.actions[k]] for k in order)
    assert meanings in (source.actions, source.actions[::-1])
    mirror = np.where(odd, 1 if meanings == source.actions else -1, 1)
    errors = fed(copy, source, target, theirs.inputs) - mirror * true
    assert len(copy.inputs) == len(source.inputs)
    assert (np.sqrt((errors**2).mean(0)) < 0.4 * true.std(0)).all()


def test_a_removed_velocity_is_rebuilt_from_the_change_in_position():
    side = played("CartPole-v1", 1)
    (copy,) = match(*played("CartPole-v1", 0), *sensed(side, side[1].inputs[:, ::2]))[0].copies
    changes = [link for link in copy.inputs if link.change]
    assert pairs(changes) == {"obs[0]": "obs[1]", "obs[1]": "obs[3]"}
    assert [link.scale for link in changes] == pytest.approx([1 / 0.02] * 2, rel=0.1)


def test_added_sensors_are_left_unlinked():
    (copy,) = match(*played("MountainCar2DNoVel", 0), *played("MountainCar2D", 1))[0].copies
    assert pairs(copy.inputs) == {"x": "x"}


@pytest.mark.parametrize("kind", ["", "NoVel"])
def test_each_axis_gets_a_copy(kind):
    first, *_ = match(*played(f"MountainCar2D{kind}", 0), *played(f"MountainCar3D{kind}", 1))
    assert {copy.inputs[0].target: pairs(copy.actions) for copy in first.copies} == {
        "x": {"west": "left", "neutral": "neutral", "east": "right"},
        "y": {"south": "left", "neutral": "neutral", "north": "right"},
    }
    assert all((link.scale, link.offset) == (1, 0) for copy in first.copies for link in copy.inputs)


def test_each_part_of_a_multi_discrete_action_goes_with_its_axis():
    source, target = robot(spaces.Discrete(3), lambda a: a - 1, 0), spaces.MultiDiscrete([3, 3])
    target = robot(target, lambda a: np.array([0, 1, -1])[a[:, ::-1]], 1)
    found = {
        copy.inputs[0].target: {
            target[0].actions.index(k): source[0].actions.index(j) for k, j in pairs(copy.actions).items()
        }
        for copy in match(*source, *target)[0].copies
    }
    assert found == {"obs[0]": {3: 1, 4: 2, 5: 0}, "obs[1]": {0: 1, 1: 2, 2: 0}}


def test_continuous_actions_get_their_order_sign_and_scale():
    source = robot(spaces.Box(-1, 1, (1,)), lambda a: a, 0)
    target = robot(spaces.Box(-5, 5, (3,)), lambda a: a[:, [2, 0, 1]] * [0.2, -0.2, 0.2], 1)
    found = {copy.inputs[0].target: copy.actions for copy in match(*source, *target)[0].copies}
    assert {axis: (link.target, round(link.scale, 6)) for axis, (link,) in found.items()} == {
        "obs[0]": ("action[2]", 5),
        "obs[1]": ("action[0]", -5),
        "obs[2]": ("action[1]", 5),
    }


def test_one_hot_inputs_are_told_apart_by_where_actions_lead():
    def corridor(order, seed):
        actions, place, places = np.random.default_rng(seed).integers(2, size=(1000, 1)), 0, []
        for t in range(1000):
            places.append(place := place if t % 40 else 0)
            place = np.clip(place + 2 * actions[t, 0] - 1, 0, 6)
        transitions = Transitions(np.eye(7)[order[places]], actions, np.zeros(1000), np.arange(1000) % 40)
        return nameless(7, spaces.Discrete(2), (0, 1)), transitions

    order = np.array([3, 6, 0, 2, 5, 1, 4])
    (copy,) = match(*corridor(np.arange(7), 0), *corridor(order, 1))[0].copies
    assert pairs(copy.inputs) == {f"obs[{k}]": f"obs[{j}]" for j, k in enumerate(order)}
    assert {(link.scale, link.offset) for link in copy.inputs} == {(1, 0)}


@pytest.mark.parametrize(
    ("source", "target"),
    [("CartPole-v1", "Acrobot-v1"), ("CartPole-v1", "MountainCar-v0"), ("Pendulum-v1", "CartPole-v1")],
)
def test_unrelated_tasks_get_no_mapping(source, target):
    assert match(*played(source, 0), *played(target, 1)) == []


def test_the_answer_is_a_few_distinct_mappings_and_always_the_same():
    sides = *played("MountainCar2D", 2), *played("MountainCar3D", 3)
    found = match(*sides)
    assert 1 < len(set(found)) == len(found) <= 4
    assert match(*sides) == found


@pytest.mark.parametrize("action_space", [spaces.Discrete(1), spaces.Discrete(3), spaces.Box(-np.inf, np.inf, (2,))])
@pytest.mark.parametrize(("steps", "length"), [(0, 1), (3, 3), (30, 1), (60, 2), (25, 25), (300, 4), (300, 300)])
def test_degenerate_play_gives_valid_mappings_or_none(action_space, steps, length):
    random, interface = np.random.default_rng(0), nameless(3, action_space)
    action_space.seed(0)
    actions = np.array([action_space.sample() for _ in range(steps)]).reshape(steps, len(interface.action_low))
    clock, noise = np.arange(steps) % length, random.normal(size=(steps, 3))
    kinds = [0 * noise, noise, 1e30 * noise, 0 * noise + clock[:, None], (noise + actions[:, :1]).cumsum(0)]
    sides = [Transitions(inputs.astype(np.float32), actions, np.ones(steps), clock) for inputs in kinds]
    for ours in sides:
        for theirs in (ours, sides[-1]):
            for mapping in match(interface, ours, interface, theirs):
                mapping.check(interface, interface)


def test_a_huge_task_is_not_searched():
    transitions = Transitions(np.zeros((50, 4096)), np.zeros((50, 1)), np.zeros(50), np.arange(50))
    side = nameless(4096, spaces.Discrete(2)), transitions
    assert match(*side, *side) == [Mapping.identity(side[0], side[0])]


def lander(action_space, thrusts, seed, mass=1.0, wind=0.0):
    """A craft with a main engine, which pushes along its axis, and side engines, which turn it.

    `thrusts` turns (T, parts) actions into (T, 2). The inputs are x, y, angle, and their speeds.
    """
    action_space.seed(seed)
    interface = nameless(6, action_space)
    actions = np.array([interface.raw(action_space.sample()) for _ in range(1000)])
    random, rows, rewards = np.random.default_rng(seed), [], []
    for t, (main, side) in enumerate(thrusts(actions)):
        if t % 50 == 0:
            place, speed = np.array([0, 2.0, 0]), random.normal(0, 0.2, 3)
        rows.append(np.append(place, speed))
        push = np.array([-3 * main * math.sin(place[2]) + 0.3 * side, 3 * main * math.cos(place[2]), -2 * side])
        speed = speed + 0.05 * (push / mass + [wind * math.sin(t / 30), -1.5, 0] + random.normal(0, 0.05, 3))
        place = place + 0.05 * speed
        rewards.append(-place @ place - 0.1 * main)
    transitions = Transitions(np.array(rows), actions, np.array(rewards), np.arange(1000) % 50)
    return interface, transitions


def throttled(seed, **physics):
    return lander(spaces.Box(-1, 1, (2,)), lambda a: np.column_stack([(1 + a[:, 0]) / 2, a[:, 1]]), seed, **physics)


def switched(seed):
    return lander(spaces.Discrete(4), lambda a: np.array([[0, 0], [0, -1], [1, 0], [0, 1]])[a[:, 0].astype(int)], seed)


@pytest.mark.parametrize("seed", range(2))
def test_other_physics_do_not_refute_the_wiring(seed):
    source = throttled(seed)
    dead = lander(spaces.Box(-1, 1, (2,)), lambda a: (1 + a) / 2 * [1, 0], 9)
    for target in throttled(9, mass=1.6), throttled(9, wind=2), dead:
        assert match(*source, *target) == [Mapping.identity(source[0], target[0])]


@pytest.mark.parametrize(
    ("inputs", "actions", "expected"),
    [
        (lambda x: x[:, [0, 1, 2, 4, 3, 5]], lambda a: a, {("obs[3]", "obs[4]", 1), ("obs[4]", "obs[3]", 1)}),
        (lambda x: x, lambda a: a[:, ::-1], {("action[0]", "action[1]", 1), ("action[1]", "action[0]", 1)}),
        (lambda x: x, lambda a: a * [-1, 1], {("action[0]", "action[0]", -1)}),
        (lambda x: x * [1, 1, 1, 1, 1, 0.1], lambda a: a, {("obs[5]", "obs[5]", 10)}),
    ],
)
def test_equal_spaces_that_were_rewired_do(inputs, actions, expected):
    source, (target, theirs) = throttled(0), throttled(1)
    found = match(*source, target, replace(theirs, inputs=inputs(theirs.inputs), actions=actions(theirs.actions)))
    (copy,), identity = found[0].copies, Mapping.identity(source[0], target)
    links = {(link.target, link.source, round(link.scale)) for link in copy.inputs + copy.actions}
    assert {link for link in links if link[0] != link[1] or link[2] != 1} == expected
    assert found[-1] == identity


@pytest.mark.parametrize("seed", range(3))
def test_scales_and_offsets_are_found_to_a_tenth_of_a_spread(seed):
    (source, ours), (_, theirs), random = throttled(seed), throttled(seed + 10), np.random.default_rng(seed)
    inputs = np.column_stack([theirs.inputs, random.normal(size=(1000, 2))]) + random.normal(size=8)
    inputs = random.permutation(inputs * 10 ** random.uniform(-2, 2, 8), axis=1)
    target = nameless(8, spaces.Box(-1, 1, (2,)))
    (copy,) = match(source, ours, target, replace(theirs, inputs=inputs))[0].copies
    errors = np.abs(fed(copy, source, target, inputs)) - np.abs(theirs.inputs)  # up to the mirror
    assert (np.sqrt((errors**2).mean(0)) < 0.1 * theirs.inputs.std(0)).all()


def test_a_small_signal_on_a_large_value_is_linked():
    (source, ours), (target, theirs) = throttled(0), throttled(1)
    inputs = theirs.inputs * [1, 1, 1e-3, 1, 1, 1] + [0, 0, 1e5, 0, 0, 0]
    (copy,) = match(source, ours, target, replace(theirs, inputs=inputs))[0].copies
    np.testing.assert_allclose(fed(copy, source, target, inputs), theirs.inputs, atol=0.1)


def test_an_input_that_random_play_left_constant_keeps_its_link():
    source, target = (
        (
            nameless(7 + added, spaces.Box(-1, 1, (2,))),
            replace(play, inputs=np.pad(play.inputs, ((0, 0), (0, 1 + added)))),
        )
        for added, (_, play) in enumerate([throttled(0), throttled(1)])
    )
    assert match(*source, *target)[0] == Mapping.identity(source[0], target[0])


def test_each_discrete_action_is_the_continuous_setting_that_does_the_same():
    expected = {(0, 0): -1, (1, 0): -1, (2, 0): 1, (3, 0): -1, (1, 1): -1, (3, 1): 1}
    expected = {(f"action[{choice}]", f"action[{knob}]"): level for (choice, knob), level in expected.items()}
    (there,), (back,) = match(*switched(0), *throttled(1))[0].copies, match(*throttled(0), *switched(1))[0].copies
    assert {(link.source, link.target): link.scale for link in there.actions} == pytest.approx(expected, abs=0.15)
    assert {(link.target, link.source): link.scale for link in back.actions} == pytest.approx(expected, abs=0.15)
    assert there.inputs == back.inputs == Mapping.identity(switched(0)[0], throttled(0)[0]).copies[0].inputs


def test_mixed_actions_pair_within_their_kind_and_then_across():
    mixed = spaces.Tuple([spaces.Discrete(2), spaces.Box(-1, 1, (1,))])
    target = lander(mixed, lambda a: a, 1)
    off, on, side = target[0].actions
    (copy,) = match(*throttled(0), *target)[0].copies
    expected = {(off, "action[0]"): -1, (on, "action[0]"): 1, (side, "action[1]"): 1}
    assert {(link.target, link.source): link.scale for link in copy.actions} == pytest.approx(expected, abs=0.15)


def test_likeness_falls_with_other_dynamics_and_with_other_rewards():
    source, (target, theirs) = throttled(0), throttled(1)
    same, windy = search(*source, target, theirs), search(*source, *throttled(1, wind=5))
    opposite = search(*source, target, replace(theirs, rewards=-theirs.rewards))
    assert same.dynamics > max(0.9, windy.dynamics) and same.rewards > 0.6 and opposite.rewards < 0.2
    assert search(*played("CartPole-v1", 0), target, theirs).dynamics == 0
