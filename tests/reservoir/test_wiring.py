"""A wired network must compute what its mapping says: the source's values, of the linked inputs, summed over copies."""

import json
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from reservoir.plain import values_of
from reservoir.toys import Drift, policy_of, random_network

import headstart as hs
from headstart.mappings.mapping import Copy, Link, Mapping
from headstart.methods import METHODS
from headstart.methods.context import TransferContext
from headstart.reservoir.network import ACTION, MEMORY, Network, Scaler, spectral_radius
from headstart.reservoir.wiring import wire
from headstart.tasks.resolve import resolve
from headstart.tasks.spaces import interface_of
from headstart.tasks.transitions import Transitions

CARS = "MountainCar2D", "MountainCar3D"
BUCKETS = [0, 1, 2, 3] * 2 + [4, 5, 6, 7] * 2
PAIRS = [(*CARS, [0, 0, 1, 1], [1, 0, 2, 0, 2]), ("JobScheduling2", "JobScheduling4", BUCKETS, BUCKETS)]
quick = settings(max_examples=100, deadline=None, derandomize=True)


def named(inputs, actions):
    space = spaces.Box(*np.float32(list(actions.values())).T) if isinstance(actions, dict) else None
    return interface_of(spaces.Box(-9, 9, (len(inputs),)), space or spaces.Discrete(len(actions)), inputs, actions)


def transferred(method, source, target, units=3, seed=0):
    source, target = resolve(source), resolve(target)
    network = random_network(source.interface, units, scaler=Scaler.declared(source))
    policy = policy_of(source.interface, network)
    context = TransferContext(policy, target, seed, None, Scaler.declared(target), policy.transitions)
    return network, METHODS[method](context)[0].network


def wired(network, source, target, *copies):
    return wire(network, source, target, Mapping(copies), random_network(target, 0, seed=5).scaler)


def links(names):
    return tuple(Link(name, name) for name in names)


def sequence(inputs):
    return np.random.default_rng(1).uniform(-1, 1, (30, inputs))


@pytest.mark.parametrize(("source", "target", "inputs", "actions"), PAIRS)
@pytest.mark.parametrize(("method", "copies"), [("mapping", 1), ("doubling", 2)])
def test_the_papers_index_formulas(source, target, inputs, actions, method, copies):
    old, new = transferred(method, source, target)
    columns, units = [0, *np.add(inputs, 1)], np.arange(3 * copies) % 3
    np.testing.assert_allclose(new.w_in, old.w_in[np.ix_(units, columns)], atol=1e-6)
    np.testing.assert_allclose(new.w, np.kron(np.eye(copies), old.w), atol=1e-6)
    np.testing.assert_allclose(new.w_out, old.w_out[np.ix_(actions, [*columns, *1 + old.inputs + units])], atol=1e-6)


def test_reservoir_copies_only_the_reservoir():
    old, new = transferred("reservoir", *CARS)
    np.testing.assert_array_equal(new.w, old.w)
    assert not np.isin(new.w_in, old.w_in).any() and not new.w_out.any() and (new.inputs, new.outputs) == (4, 5)


@pytest.mark.parametrize("units", [1, 2, 6])
def test_a_random_reservoir_shares_only_size_density_and_radius(units):
    old, new = transferred("random-reservoir", *CARS, units=units)
    assert (new.units, np.count_nonzero(new.w)) == (units, np.count_nonzero(old.w))
    assert spectral_radius(new.w) == pytest.approx(spectral_radius(old.w), rel=1e-4)
    assert units == 1 or not np.allclose(new.w, transferred("random-reservoir", *CARS, units=units, seed=1)[1].w)


def test_composed_is_the_sum_of_a_copy_for_each_axis():
    old, new = transferred("composed", *CARS)
    seen = sequence(4) * [1, 1, 0.07, 0.07]
    x, y = values_of(old, seen[:, [0, 2]]), values_of(old, seen[:, [1, 3]])
    np.testing.assert_allclose(values_of(new, seen), x[:, [1, 0, 2, 1, 1]] + y[:, [1, 1, 1, 0, 2]], atol=1e-4)


names = st.lists(st.sampled_from("abcdef"), min_size=1, unique=True)


@quick
@given(names, names, names, names, st.integers(0, 4), st.integers(0, 99))
def test_added_removed_reordered_and_rescaled_parts_keep_the_values(ins, new_ins, acts, new_acts, units, seed):
    source, target, random = named(ins, acts), named(new_ins, new_acts), np.random.default_rng(seed)
    network, seen = random_network(source, units, seed), sequence(len(new_ins))
    as_source, feeds = np.tile(network.scaler.centre, (len(seen), 1)).astype(float), []
    for name in sorted({*ins} & {*new_ins}):
        scale, offset = float(random.choice([1, -1, 0.01, -300])), random.uniform(-2, 2)
        as_source[:, ins.index(name)] = seen[:, new_ins.index(name)]
        seen[:, new_ins.index(name)] = (seen[:, new_ins.index(name)] - offset) / scale
        feeds.append(Link(name, name, scale, offset))
    kept = [name for name in new_acts if name in acts]
    values = values_of(wired(network, source, target, Copy(tuple(feeds), links(kept))), seen)
    expected = values_of(network, as_source)[:, [acts.index(name) for name in kept]]
    np.testing.assert_allclose(values[:, [new_acts.index(name) for name in kept]], expected, atol=1e-4)
    assert not kept or (values.max(1) <= expected.max(1) + 1e-4).all()  # a new action does not take over


def test_the_scaler_follows_its_inputs_and_a_new_input_starts_at_zero_weight():
    source, target = named("ab", "lr"), named("bca", "lr")
    old = random_network(source, 2)
    new = wired(old, source, target, Copy(links("ab"), links("lr")))
    np.testing.assert_array_equal(new.scaler.gain[[2, 0]], old.scaler.gain)
    np.testing.assert_array_equal(new.scaler.centre[[2, 0]], old.scaler.centre)
    assert not new.weights[:, 2].any()


def test_links_to_one_input_add_up_and_one_input_may_feed_two():
    source, target = named("ab", "lr"), named("xy", "lr")
    network, seen = random_network(source, 3), sequence(2)
    new = wired(
        network, source, target, Copy((Link("x", "a", 2), Link("y", "a", -1), Link("x", "b", 0.5, 1)), links("lr"))
    )
    as_source = np.column_stack([2 * seen[:, 0] - seen[:, 1] - network.scaler.centre[0], 0.5 * seen[:, 0] + 1])
    np.testing.assert_allclose(values_of(new, seen), values_of(network, as_source), atol=1e-4)


@pytest.mark.parametrize("units", [0, 3])
def test_a_change_link_feeds_a_velocity_from_a_position(units):
    source, target = named("xv", "lr"), named("x", "lr")
    network = random_network(source, units, scaler=Scaler([0.2, 0.01], [1, 14]))
    new = wired(network, source, target, Copy((Link("x", "x"), Link("x", "v", change=True)), links("lr")))
    velocity = 0.07 * sequence(1)
    position = 0.2 + velocity.cumsum(0)
    expected = values_of(network, np.hstack([position, velocity]))
    np.testing.assert_allclose(values_of(new, position), expected, atol=0.01)
    policy = policy_of(target, new)
    np.testing.assert_allclose([(policy.act(x), policy.values)[1] for x in position], expected, atol=0.01)

    again = wired(new, target, named("yx", "rl"), Copy(links("x"), links("lr")))
    np.testing.assert_array_equal(again.roles, new.roles)
    np.testing.assert_allclose(values_of(again, np.hstack([velocity, position]))[:, ::-1], expected, atol=0.01)


def test_a_continuous_action_is_mapped_in_the_tasks_own_units():
    source, target = named("ab", {"push": (0, 4)}), named("ab", {"spare": (1, 3), "pull": (-50, 30)})
    network = random_network(source, 2)
    network.w_out[:] *= 0.2
    new = wired(network, source, target, Copy(links("ab"), (Link("pull", "push", -3, 1),)))
    old_policy, new_policy = policy_of(source, network), policy_of(target, new)
    for seen in sequence(2):
        np.testing.assert_allclose(new_policy.act(seen), [2, 1 - 3 * old_policy.act(seen)[0]], atol=1e-4)


def test_padding_rescaling_and_measuring_change_keep_the_behaviour():
    network, seen = random_network(named("ab", "lr"), 3), sequence(2)
    for same in network.padded(7), network.rescaled(Scaler([3, -1], [0.1, 7])), network.with_change(1, 5):
        np.testing.assert_allclose(values_of(same, seen), values_of(network, seen), atol=1e-4)


@pytest.mark.parametrize("learner", ["cma", hs.Near(population=10, episodes=2, champion_episodes=5)])
def test_a_chain_of_tasks_grows_shrinks_and_records_its_lineage(learner):
    options = {"steps": 2000, "learner": learner, "workers": 1}
    first = hs.train(Drift, **options)
    second = hs.transfer(first, lambda: Drift(spaces.Discrete(5), pay=500), **options)
    third = hs.transfer(second, lambda: Drift(spaces.Discrete(2)), method="reservoir", **options)
    assert [entry["method"] for entry in third.policy.lineage] == ["scratch", "auto", "reservoir"]
    assert third.policy.lineage[2]["source"] == second.policy.stored().digest()
    assert np.isfinite(second.curve.score).all() and third.policy.network.outputs == 2


def test_a_transfer_is_the_same_when_rewards_are_hundreds_of_times_larger():
    options = {"learner": "cma", "workers": 1}
    source = hs.train(Drift, steps=2000, **options)
    small, large = (hs.transfer(source, Drift, env={"pay": pay}, steps=8000, **options) for pay in (1, 512))
    np.testing.assert_allclose(large.curve.score, 512 * small.curve.score, rtol=1e-4)


MAPPING = Mapping((Copy((Link("x", "x", -2.5, 1), Link("y", "vx", change=True)), (Link("east", "right"),), False),))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_mapping_survives_its_file_as_editors_save_it(tmp_path, encoding):
    MAPPING.save(path := tmp_path / "mapping.json")
    path.write_text(path.read_text(), encoding, newline="\r\n")
    assert Mapping.load(path) == MAPPING
    assert str(MAPPING).splitlines()[1:3] == ["  its input x <- -2.5 * x + 1", "  its input vx <- change in y"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"y"', '"z"', "unknown target input 'z'"),
        ('"right"', '"rihgt"', "unknown source action 'rihgt'; choose from right"),
        ("-2.5", "NaN", "finite numbers"),
        ("-2.5", '"-2.5"', "finite numbers"),
        ("-2.5", "1e300", "too large|finite"),
        ("-2.5", "1e-300", "too large|finite"),
        ('"change": true', '"change": "no"', "true or false"),
        ('"scale"', '"scael"', "scael"),
        ('"format": 2', '"format": 3', "newer"),
        ('"direct"', '"dierct"', "unknown key in a copy: 'dierct'; choose from direct"),
        ('"copies"', '"copy"', "unknown key in a mapping: 'copy'"),
        ('"target": "east", ', "", "lacks the key 'target'"),
        ("}]}", "}]", "mapping.json"),
    ],
)
def test_a_wrong_edit_to_a_mapping_is_named(tmp_path, old, new, message):
    (path := tmp_path / "mapping.json").write_text(json.dumps(MAPPING.to_json()).replace(old, new))
    interface = resolve(CARS[0]).interface
    with pytest.raises(hs.HeadstartError, match=message):
        hs.plan(policy_of(interface, random_network(interface, 1)), CARS[1], method="mapping", mapping=path)


def test_too_many_copies_are_refused():
    interface = named("a", "l")
    with pytest.raises(hs.HeadstartError, match="fewer copies"):
        wired(random_network(interface, 10), interface, interface, *[Copy((), ())] * 101)


def heard_by(network, interface):
    """The same network, with units before its own that hold the last action, and that its own hear."""
    ears, seen = network.outputs, 1 + network.inputs
    weights = np.insert(np.insert(network.weights, [ears] * ears, 0, axis=0), [seen] * ears, 0, axis=1)
    weights[2 * ears :, seen : seen + ears] = np.random.default_rng(2).normal(size=(network.units, ears))
    return policy_of(interface, Network(weights, network.scaler, [ACTION] * ears + [MEMORY], squashed=True))


def test_units_that_hear_the_last_action_hear_it_along_the_mapping():
    source, target = named("ab", "lmr"), named("ba", "rlm")
    old = heard_by(random_network(source, 3), source)
    new = policy_of(target, wired(old.network, source, target, Copy(links("ab"), links("lmr"))))
    assert list(new.network.roles) == list(old.network.roles)
    for seen in sequence(2):
        assert source.actions[old.act(seen)] == target.actions[new.act(seen[::-1])]
        np.testing.assert_allclose(new.values[[1, 2, 0]], old.values, atol=1e-4)


def test_a_squashed_action_stays_squashed_and_is_heard_with_its_sign():
    source, target = named("ab", {"push": (-1, 1)}), named("ab", {"spare": (-1, 1), "pull": (-5, 5)})
    old = heard_by(random_network(source, 3), source)
    new = policy_of(target, wired(old.network, source, target, Copy(links("ab"), (Link("pull", "push", -5),))))
    for seen in sequence(2):
        np.testing.assert_allclose(new.act(seen), [0, -5 * old.act(seen)[0]], atol=1e-4)


def test_a_discrete_action_is_chosen_where_its_setting_is_the_nearest():
    source, target = named("ab", {"main": (0, 2), "side": (-1, 1)}), named("ab", ["idle", "left", "up", "right"])
    network = Network(np.array([[0, 1, 0], [0, 0, 1]]), Scaler([0, 0], [1, 1]))
    actions = Link("up", "main", 2), Link("left", "side", -1), Link("right", "side", 1)
    policy = policy_of(target, wired(network, source, target, Copy(links("ab"), actions)))
    levels = {"idle": [-0.8, 0.4], "left": [-0.5, -0.6], "up": [0.4, 0.6], "right": [0.1, 0.9]}
    assert {target.actions[policy.act(np.array(seen))]: seen for seen in levels.values()} == levels


def test_a_continuous_action_follows_the_sources_choice():
    source, target = named("ab", ["idle", "back", "on"]), named("ab", {"push": (-2, 2)})
    network = Network(np.array([[0, 0, 0], [-1, -3, 0], [-1, 3, 0]]), Scaler([0, 0], [1, 1]))
    seen = np.random.default_rng(0).uniform(-1, 1, (300, 2))
    sample = Transitions(seen, np.zeros((300, 1)), np.zeros(300), np.arange(300))
    mapping = Mapping((Copy(links("ab"), (Link("push", "back", -2), Link("push", "on", 2))),))
    policy = policy_of(target, wire(network, source, target, mapping, network.scaler, sample))
    assert [policy.act(np.array([a, 0.5]))[0] for a in (-0.9, 0, 0.9)] == pytest.approx([-2, 0, 2])


def test_only_links_between_kinds_may_share_a_target():
    twice = Mapping((Copy((), (Link("x", "l"), Link("x", "r", -1))),))
    twice.check(named("a", "lr"), named("a", {"x": (-1, 1)}))
    with pytest.raises(hs.HeadstartError, match="'x' twice"):
        twice.check(named("a", "lr"), named("a", "xy"))


def test_a_mapping_of_the_second_format_opens():
    actions = Link("action[0]", "action[2]"), Link("action[1]", "action[1]", -1), Link("action[1]", "action[3]")
    (copy,) = Mapping.load(Path(__file__).parents[1] / "formats" / "mapping-2.json").copies
    assert copy == Copy(links(["obs[0]"]), actions)
