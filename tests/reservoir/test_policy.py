"""The ways out: `act`, Stable-Baselines3's `predict`, files and ONNX."""

import copy
import functools
import pickle
import random
import subprocess
import sys
from dataclasses import replace

import gymnasium
import numpy as np
import onnx
import onnxruntime
import pytest
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array
from reservoir.toys import PLANE, THREE, Drift, hearing, random_policy

import headstart as hs
from headstart.reservoir.export import to_onnx
from headstart.reservoir.network import Scaler
from headstart.reservoir.practice import Practice

OBSERVATIONS = [
    PLANE,
    spaces.Box(-1, 1, (1,)),
    spaces.Box(-1, 1, ()),
    spaces.Box(-1, 1, (1, 3)),
    spaces.Box(-1, 1, (1, 1)),
    spaces.MultiDiscrete([3]),
    spaces.MultiDiscrete([[2, 3]]),
    spaces.Box(0, 3, (2, 3), np.uint8),
    spaces.Discrete(5, start=-2),
    spaces.MultiDiscrete([2, 3]),
    spaces.MultiBinary(3),
    spaces.Tuple([spaces.Discrete(3), PLANE]),
    spaces.Dict(gear=spaces.Discrete(3), arm=spaces.Dict(angle=spaces.Box(-1, 1, (1,)), grip=spaces.MultiBinary(2))),
]
ACTIONS = [
    spaces.Discrete(4, start=-1),
    spaces.MultiDiscrete([[2, 4], [3, 1]], start=[[0, 1], [-1, 5]]),
    spaces.MultiBinary(3),
    spaces.Box(np.float32([-2, 0, -np.inf]), np.float32([2, np.inf, np.inf])),
    spaces.Box(0.1, 0.3, (2, 1), np.float64),
    spaces.Box(-3, 7, (2,), np.int16),
]
SPACES = [(space, THREE) for space in OBSERVATIONS] + [(PLANE, space) for space in ACTIONS]
NESTED = spaces.Dict(
    arm=spaces.Tuple([spaces.Box(0.1, 0.3, (2,), np.float64), spaces.MultiBinary(2)]),
    gear=spaces.Discrete(3, start=1),
    throttle=spaces.Box(-2, 2, (1,)),
)


def samples(space, count):
    space.seed(0)
    return [space.sample() for _ in range(count)]


def episode(policy, observations):
    policy.reset()
    return [policy.act(observation) for observation in observations]


@pytest.mark.parametrize(("observations", "actions"), SPACES)
def test_a_policy_acts_alike_after_saving_pickling_and_copying(tmp_path, observations, actions):
    policy, seen = random_policy(observations, actions), samples(observations, 20)
    expected = episode(policy, seen)
    assert all(actions.contains(action) for action in expected)
    policy.save(tmp_path / "policy.npz")
    for other in policy, hs.load(tmp_path / "policy.npz"), pickle.loads(pickle.dumps(policy)), copy.deepcopy(policy):
        np.testing.assert_array_equal(episode(other, seen), expected)


@pytest.mark.parametrize(("observations", "actions"), SPACES)
@pytest.mark.parametrize(("count", "units"), [(1, 4), (2, 0), (3, 4)])
def test_predict_keeps_each_environments_memory_apart(observations, actions, count, units):
    policy, seen = random_policy(observations, actions, units), samples(observations, 12 * count)
    taken, state = [], None
    for t in range(12):
        batch = concatenate(observations, seen[t::12], create_empty_array(observations, count))
        action, state = policy.predict(batch, state=state, episode_start=np.arange(count) + 5 == t)
        assert action.shape == (count, *actions.shape)
        taken.append(action)
    for i in range(count):
        own = seen[12 * i : 12 * i + 12]
        np.testing.assert_array_equal(
            np.array(taken)[:, i], episode(policy, own[: i + 5]) + episode(policy, own[i + 5 :])
        )


@pytest.mark.parametrize("space", OBSERVATIONS)
def test_predict_takes_one_observation_too(space):
    policy, seen = random_policy(space), samples(space, 20)
    expected = episode(policy, seen)
    assert [policy.predict(observation)[0] for observation in seen] == expected
    again = [policy.predict(observation, episode_start=np.array([t == 0]))[0] for t, observation in enumerate(seen)]
    assert again == expected and np.ndim(again) == 1


def test_predict_nests_a_batch_of_actions_as_a_vector_environment_does():
    policy, seen = random_policy(actions=NESTED), samples(PLANE, 3)
    expected = concatenate(NESTED, [episode(policy, [one])[0] for one in seen], create_empty_array(NESTED, 3))
    np.testing.assert_equal(policy.predict(np.array(seen))[0], expected)


def test_predict_heeds_masks_and_refuses_anothers_state():
    policy = random_policy()
    assert policy.predict(np.zeros((3, 2)), action_masks=np.eye(3, dtype=bool))[0].tolist() == [0, 1, 2]
    with pytest.raises(hs.HeadstartError, match="state"):
        policy.predict(np.zeros((3, 2)), state=np.zeros((2, 3)))


@pytest.mark.parametrize(
    ("observation", "mask", "message"),
    [
        (np.array([0, np.nan]), None, r"NaN in the input obs\[1\]"),
        (np.array([np.inf, 0]), None, "infinite"),
        (np.zeros(3), None, "does not fit"),
        ((np.zeros(2), {}), None, "does not fit"),
        (np.zeros(2), [1, 0], "one entry for each of the 3"),
    ],
)
def test_a_bad_observation_is_named_and_the_next_episode_is_sound(observation, mask, message):
    policy, seen = random_policy(), samples(PLANE, 10)
    expected = episode(policy, seen)
    with pytest.raises(hs.HeadstartError, match=message):
        policy.act(observation, mask)
    assert episode(policy, seen) == expected


def test_act_earns_what_evaluate_reports_and_changes_nothing():
    class Fixed(Drift):
        def reset(self, **_):
            return super().reset(seed=3)

    policy, env = random_policy(), Fixed()
    before = policy.stored().digest()
    observation, total, over = env.reset()[0], 0, False
    while not over:
        observation, reward, *ends, _ = env.step(policy.act(observation))
        total, over = total + reward, any(ends)
    np.testing.assert_allclose(hs.evaluate(policy, Fixed, episodes=20), total)
    assert policy.stored().digest() == before


def test_a_policy_that_does_not_fit_is_refused():
    with pytest.raises(hs.HeadstartError, match="2 inputs and 3 actions, and the task 4 and 5; use transfer"):
        hs.evaluate(random_policy(), "MountainCar3D")


def test_a_saved_policy_needs_neither_pickle_nor_the_environments_module(tmp_path):
    policy = hs.train(Drift, learner="cma", steps=500, workers=1, output=tmp_path / "policy.npz").policy
    with np.load(tmp_path / "policy.npz", allow_pickle=False) as archive:
        assert all(archive[name].dtype.kind in "fiS" for name in archive)
    code = "import headstart as hs; print(hs.load('policy.npz').act([0.5, -0.5]))"
    assert int(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)) == policy.act([0.5, -0.5])


@pytest.mark.parametrize("learner", ["cma", hs.Near(population=5, episodes=2, champion_episodes=2)])
def test_global_random_state_is_left_alone(learner):
    def state():
        return pickle.dumps([random.getstate(), np.random.get_state()])  # noqa: NPY002

    before, options = state(), {"steps": 3000, "workers": 1}
    hs.transfer(hs.imitate(lambda seen: int(seen[0] > 0), Drift, **options), Drift, learner=learner, **options)
    assert state() == before


def test_a_critic_is_kept_as_it_is(tmp_path):
    critic = {"hidden": np.float32([[1, 2]]), "discount": np.array(0.1), "steps": np.array([2**40 + 1])}
    replace(random_policy(), critic=critic).save(tmp_path / "policy.npz")
    np.testing.assert_equal(pickle.loads(pickle.dumps(hs.load(tmp_path / "policy.npz"))).critic, critic)


@pytest.mark.parametrize(
    "fault", [None, {"status": np.int8([1, 1])}, {"rewards": np.float32([np.nan, 0])}, {"levels": np.zeros((2, 99))}]
)
def test_practice_is_kept_as_it_is_unless_it_is_damaged(tmp_path, fault):
    policy = random_policy()
    sizes = policy.network.inputs, policy.network.outputs, sum(policy.interface.groups)
    practice = Practice(*(np.ones((2, size)) for size in sizes), np.r_[3, 0], np.r_[1, 1]).compact()
    replace(policy, practice=practice._replace(**fault or {})).save(tmp_path / "policy.npz")
    if fault:
        with pytest.raises(hs.HeadstartError, match="its practice"):
            hs.load(tmp_path / "policy.npz")
    else:
        np.testing.assert_equal(pickle.loads(pickle.dumps(hs.load(tmp_path / "policy.npz"))).practice, practice)


def session_of(policy):
    model = to_onnx(policy)
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


TYPES = {"tensor(int64)": np.int64, "tensor(float)": np.float32, "tensor(double)": np.float64}


def feed(session, observations):
    """The model's observation inputs for a batch, found from their names and types alone."""
    inputs = {}
    for slot in session.get_inputs():
        if slot.name.startswith("observation"):
            parts = observations
            for key in slot.name.split(".")[1:]:
                parts = [part[int(key) if key.isdigit() else key] for part in parts]
            inputs[slot.name] = np.array(parts, TYPES[slot.type]).reshape(len(parts), -1)
    return inputs


@pytest.mark.parametrize(("observations", "actions"), SPACES)
@pytest.mark.parametrize("units", [0, 5])
def test_onnx_acts_as_the_policy_does(observations, actions, units):
    policy, seen = random_policy(observations, actions, units), samples(observations, 100)
    session, state, taken = session_of(policy), np.zeros((2, units), np.float32), []
    for t in range(50):
        action, state = session.run(["action", "next_state"], feed(session, seen[t::50]) | {"state": state})
        assert actions.contains(action[0])
        taken.append(action)
    np.testing.assert_allclose(
        np.swapaxes(taken, 0, 1), [episode(policy, seen[:50]), episode(policy, seen[50:])], atol=1e-4
    )


def test_onnx_hears_and_gives_each_piece_of_a_nested_action():
    policy = random_policy(actions=NESTED, units=14)
    policy = replace(policy, network=hearing(policy.network))
    session, state = session_of(policy), np.zeros((1, 14), np.float32)
    names = ["action.arm.0", "action.arm.1", "action.gear", "action.throttle", "next_state"]
    for observation in samples(PLANE, 30):
        *pieces, state = session.run(names, {"observation": observation[None], "state": state})
        own = policy.act(observation)
        for piece, expected in zip(pieces, [*own["arm"], own["gear"], own["throttle"]], strict=True):
            assert piece.dtype == np.asarray(expected).dtype
            np.testing.assert_allclose(piece[0], expected, atol=1e-4)


def test_a_mask_in_the_observation_is_heeded():
    space = spaces.Dict(action_mask=spaces.MultiBinary(3), seen=PLANE)
    policy, seen = random_policy(space), [{"action_mask": mask, "seen": np.ones(2)} for mask in np.eye(3, dtype=int)]
    session = session_of(policy)
    assert episode(policy, seen) == [0, 1, 2]
    assert policy.predict(concatenate(space, seen, create_empty_array(space, 3)))[0].tolist() == [0, 1, 2]
    (actions,) = session.run(["action"], feed(session, seen) | {"state": np.zeros((3, 3), np.float32)})
    assert actions.tolist() == [0, 1, 2]


def test_a_small_signal_on_a_large_value_acts_as_the_signal_does(tmp_path):
    plain, seen = random_policy(actions=PLANE, units=0), np.array(samples(PLANE, 20), float)
    large, scaler = 101_325 + 0.1 * seen, Scaler(101_325 + 0.1 * plain.scaler.centre, 10 * plain.scaler.gain)
    sample = replace(plain.transitions, inputs=large[:1])
    replace(plain, network=replace(plain.network, scaler=scaler), transitions=sample).save(tmp_path / "policy.npz")
    policy = hs.load(tmp_path / "policy.npz")
    session = session_of(policy)
    exported = session.run(["action"], feed(session, large) | {"state": np.zeros((20, 0), np.float32)})[0]
    np.testing.assert_allclose([episode(policy, large), exported], [episode(plain, seen)] * 2, atol=1e-5)
    np.testing.assert_array_equal(policy.transitions.inputs, large[:1])


@pytest.mark.filterwarnings("ignore:.*latest versioned")
@pytest.mark.parametrize("task", ["Taxi", "headstart/MountainCar2DNoVel-v0", "headstart/JobScheduling2-v0"])
def test_onnx_follows_whole_episodes_with_masks_and_change_units(task):
    env = gymnasium.make(task)
    observation, info = env.reset(seed=0)
    policy = random_policy(env.observation_space, env.action_space, 4, masked="action_mask" in info)
    network = policy.network.with_change(0, 20)
    network.w_out[:, -1] = np.linspace(-2, 2, network.outputs)
    policy = replace(policy, network=network)
    session, state, over = session_of(policy), np.zeros((1, 6), np.float32), False
    while not over:
        masks = {"mask": info["action_mask"][None] > 0} if "action_mask" in info else {}
        (action,), state, values = session.run(None, feed(session, [observation]) | masks | {"state": state})
        own = policy.act(observation, info.get("action_mask"))
        np.testing.assert_allclose(values[0], policy.values, atol=2e-3)
        assert action == own or abs(values[0, action] - values[0, own]) < 1e-4
        observation, _, *ends, info = env.step(own)
        over = any(ends)


@pytest.mark.parametrize("masked", [False, True])
def test_the_model_takes_a_mask_only_if_its_task_gave_one(masked):
    for run in (
        functools.partial(hs.train, learner="cma"),
        lambda task, **options: hs.imitate(lambda seen, mask: 1 if mask is None else mask.argmax(), task, **options),
    ):
        session = session_of(run(lambda: Drift(masked=masked), steps=300, workers=1).policy)
        assert [slot.name for slot in session.get_inputs()] == ["observation", "state"] + ["mask"] * masked
