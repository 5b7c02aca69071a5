import json

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st

from headstart import HeadstartError
from headstart.tasks.interface import Interface
from headstart.tasks.spaces import interface_of, text_fields

shapes = st.sampled_from([(), (1,), (3,), (2, 3)])
filled = shapes.filter(bool)
leaves = st.one_of(
    st.builds(spaces.Discrete, st.integers(1, 5), start=st.integers(-3, 3)),
    st.builds(
        lambda shape, first: spaces.MultiDiscrete(np.full(shape, 3), start=np.full(shape, first)),
        filled,
        st.integers(-2, 2),
    ),
    st.builds(spaces.MultiBinary, filled),
    st.builds(
        spaces.Box,
        st.sampled_from([-np.inf, -0.1]),
        st.sampled_from([0.3, np.inf]),
        shapes,
        st.sampled_from([np.float16, np.float32, np.float64]),
    ),
    st.builds(spaces.Box, st.just(1), st.just(100), shapes, st.sampled_from([np.uint8, np.int64])),
)
nested = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(st.sampled_from(["a", "b", "c"]), inner, min_size=1).map(spaces.Dict)
    ),
    max_leaves=5,
)
BOX, TWO = spaces.Box(-1, 1, (2,)), spaces.Discrete(2)


def saved_and_loaded(interface):
    return Interface.from_json(json.loads(json.dumps(interface.to_json(), allow_nan=False)))


@settings(derandomize=True, deadline=None, database=None)
@given(nested)
def test_inputs_are_gymnasiums_flattening(space):
    interface = saved_and_loaded(interface_of(space, TWO))
    space.seed(0)
    observation, out = space.sample(), np.full(len(interface.inputs), np.nan)
    interface.write(observation, out)
    assert np.array_equal(out, spaces.flatten(space, observation))
    assert np.all((interface.low <= out) & (out <= interface.high))
    assert interface == interface_of(space, TWO)


@pytest.mark.filterwarnings("error")
@settings(derandomize=True, deadline=None, database=None)
@given(leaves, st.floats(width=32), st.sampled_from([np.float32, np.float64]))
def test_every_action_is_inside_its_space(space, value, precision):
    interface = saved_and_loaded(interface_of(BOX, space))
    raw = [size - 1 for size in interface.groups] or [value] * len(interface.actions)
    action = interface.read(np.array(raw, precision))
    assert action in space
    assert type(action) is int if isinstance(space, spaces.Discrete) else action.dtype == space.dtype


def test_names_come_from_keys_and_text_is_left_out():
    arm = spaces.Dict(angle=spaces.Box(-1, 1, (1,)), gear=spaces.Discrete(2, start=1))
    space = spaces.Dict(arm=arm, lidar=BOX, mission=spaces.Text(9))
    interface = interface_of(space, TWO)
    assert interface.inputs == ("arm.angle", "arm.gear[1]", "arm.gear[2]", "lidar[0]", "lidar[1]")
    assert interface.named_inputs and not interface.named_actions and text_fields(space) == ["mission"]
    assert not interface_of(spaces.Tuple([BOX, TWO]), TWO).named_inputs


def test_masks_of_several_choices_are_joined():
    interface, out = interface_of(BOX, spaces.MultiDiscrete([2, 3])), np.empty(5)
    interface.write_mask((np.array([0, 1]), np.array([1, 0, 1])), out)
    assert out.tolist() == [0, 1, 1, 0, 1]
    with pytest.raises(HeadstartError, match="each of the 5 actions"):
        interface.write_mask([1], out)


def test_a_nested_mask_keeps_its_order_and_a_transposed_one_is_refused():
    space, out = spaces.MultiDiscrete([[2, 2], [2, 2]]), np.empty(8)
    mask = ((np.int8([1, 0]), np.int8([1, 0])), (np.int8([0, 1]), np.int8([1, 0])))
    interface_of(BOX, space).write_mask(mask, out)
    assert out.reshape(2, 2, 2).argmax(2).tolist() == space.sample(mask).tolist() == [[0, 0], [1, 0]]
    with pytest.raises(HeadstartError, match="in their order"):
        interface_of(BOX, spaces.MultiDiscrete([3, 3])).write_mask(np.ones((3, 2)), np.empty(6))


def test_nested_actions_put_their_choices_first():
    arm = spaces.Tuple([spaces.Box(0, 9, (2,), np.int32), spaces.MultiDiscrete([2, 2], start=[3, 0])])
    space = spaces.Dict(arm=arm, brake=spaces.Box(-1, 1, ()), gear=spaces.Discrete(3, start=-1))
    interface = Interface.from_json(interface_of(BOX, space).to_json())
    assert (interface.groups, interface.continuous, interface.actions[4]) == ((2, 2, 3), 3, "gear[-1]")
    action = interface.read(np.array([1, 0, 2, 3.6, 12, 0.5]))
    assert space.contains(action) and action["gear"] == 1 and action["brake"] == 0.5
    assert [part.tolist() for part in action["arm"]] == [[4, 9], [4, 0]]
    assert interface.raw(action).tolist() == [1, 0, 2, 4, 9, 0.5]
    out = np.empty(10)
    for mask in {"gear": [0, 1, 0], "brake": None}, [1, 1, 1, 1, 0, 1, 0]:
        interface.write_mask(mask, out)
        assert out.tolist() == [1, 1, 1, 1, 0, 1, 0, 1, 1, 1]


OLD_BOX = type("Box", (), {"__module__": "gym.spaces.box"})()


@pytest.mark.parametrize(
    ("observations", "actions", "message"),
    [
        (spaces.Text(5), TWO, "Text is not supported"),
        (spaces.Dict(cars=spaces.Sequence(BOX)), TWO, r"Sequence \(at cars\)"),
        (OLD_BOX, TWO, "observation space comes from the old `gym.spaces`.*from gymnasium import spaces"),
        (BOX, OLD_BOX, "action space comes from the old"),
        (spaces.Graph(BOX, None), TWO, "Graph"),
        (spaces.Box(0, 255, (96, 96, 3), np.uint8), TWO, "27,648 inputs.*4,096"),
        (spaces.Discrete(10**12), TWO, "4,096"),
        (BOX, spaces.Dict(a=spaces.Text(5)), r"action space Text \(at a\)"),
        (BOX, spaces.Discrete(10**12), "4,096"),
    ],
)
def test_other_spaces_are_refused_by_name(observations, actions, message):
    with pytest.raises(HeadstartError, match=message):
        interface_of(observations, actions)


@pytest.mark.parametrize(
    ("space", "observation"), [(BOX, np.zeros(3)), (BOX, 0.5), (TWO, 2), (TWO, -1), (spaces.Dict(a=TWO), {})]
)
def test_an_observation_that_does_not_fit_is_refused(space, observation):
    with pytest.raises(HeadstartError, match="does not fit"):
        interface_of(space, TWO).write(observation, np.empty(2))


@pytest.mark.parametrize("damage", [{"inputs": ["a"]}, {"groups": [3]}, {"low": []}, {"action_dtype": "object"}])
def test_a_contradictory_header_is_refused(damage):
    with pytest.raises(ValueError, match="contradict"):
        Interface.from_json(interface_of(BOX, TWO).to_json() | damage)
