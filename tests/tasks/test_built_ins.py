import math
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.integrate import solve_ivp

from headstart.tasks.builtin import keepaway
from headstart.tasks.builtin.catalogue import BUILT_IN
from headstart.tasks.builtin.classic_control import CLASSIC_CONTROL
from headstart.tasks.resolve import resolve


@pytest.mark.filterwarnings("ignore:.*symmetric and normalized")
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", BUILT_IN)
def test_registered_environments_pass_gymnasiums_check(name):
    check_env(gymnasium.make(f"headstart/{name}-v0").unwrapped)


@pytest.mark.parametrize("name", BUILT_IN)
def test_observations_stay_inside_their_space_and_pictures_move(name):
    env = gymnasium.make(f"headstart/{name}-v0", render_mode="rgb_array")
    env.reset(seed=0)
    env.action_space.seed(0)
    before = env.render()
    for _ in range(500):
        observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
        assert observation in env.observation_space
        if terminated or truncated:
            env.reset()
    env.step(env.action_space.sample())
    after = env.render()
    assert before.dtype == np.uint8 and before.shape[2] == 3 and (before != after).any()


def test_gymnasium_finds_them_by_module_name():
    code = (
        "import gymnasium, sys; gymnasium.make('headstart:headstart/MountainCar2D-v0'); print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def step_from(name, state, action):
    env = BUILT_IN[name].env()
    env.reset(seed=0)
    env.state[:] = state
    _, reward, terminated, *_ = env.step(action)
    return env.state, reward, terminated


def test_mountain_car_by_hand():
    assert step_from("MountainCar2D", [0, 0], 2) == (pytest.approx([-0.0015, -0.0015]), -1, False)
    assert step_from("MountainCar2D", [-1.19, -0.07], 0) == ([-1.2, 0], -1, False)
    assert step_from("MountainCar2D", [0.49, 0.07], 2) == ([0.5, 0.07], 0, True)
    south = step_from("MountainCar3D", [0, 0, 0, 0], 3)
    assert south == (pytest.approx([-0.0025, -0.0035, -0.0025, -0.0035]), -1, False)
    assert step_from("MountainCar3D", [0.59, 0, 0.07, 0], 0)[0][::2] == [0.6, 0]
    assert step_from("MountainCar3D", [0.55, 0.49, 0, 0.05], 0)[1:] == (0, True)


class Queue:
    """Job scheduling as a plain list of [type, age]."""

    def __init__(self, counts):
        self.jobs = [[kind, 0] for kind in range(len(counts) // 4) for _ in range(int(counts[4 * kind]))]

    def buckets(self):
        return [4 * kind + age // 50 for kind, age in self.jobs]

    def serve(self, bucket):
        served = self.jobs.pop(self.buckets().index(bucket))
        for job in self.jobs:
            job[1] += 1
        return served


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("name", "types"), [("JobScheduling2", [1, 3]), ("JobScheduling4", [1, 2, 3, 4])])
def test_scheduling_agrees_with_a_plain_queue(name, types, seed):
    curves = {1: [0, 0, 0, 50, 150], 2: [0, 0, 0, 100, 150], 3: [0, 50, 150, 150, 150], 4: [0, 100, 150, 150, 150]}
    env, random = BUILT_IN[name].env(), np.random.default_rng(seed)
    counts, info = env.reset(seed=seed)
    queue, taste = Queue(counts), random.random(len(counts)) * seed
    for step in range(1, 201):
        action = np.argmax(info["action_mask"] * (taste + 1 + random.random(len(counts))))
        counts, reward, terminated, _, info = env.step(action)
        kind, age = queue.serve(action)
        if step <= 100:
            arrived = counts - np.bincount(queue.buckets(), minlength=len(counts))
            queue.jobs.append([arrived.argmax() // 4, 0])
        assert reward == pytest.approx(-np.interp(age, [0, 50, 100, 150, 200], curves[types[kind]]))
        assert counts.tolist() == np.bincount(queue.buckets(), minlength=len(counts)).tolist()
        assert terminated == (step == 200)


PRIORITY = [4 * (int(b[0]) - 1) + "abcd".index(b[1]) for b in "4a 4b 3a 1d 2c 1c 2b 1b 2d 2a 1a 3d 4d 3b 3c 4c".split()]  # noqa: SIM905


@pytest.mark.parametrize(
    ("choose", "expected"),
    [
        (lambda counts, random: np.searchsorted(counts.cumsum(), random.random() * counts.sum(), "right"), -11_140),
        (lambda counts, random: next(bucket for bucket in PRIORITY if counts[bucket]), -5_184),
        (lambda counts, random: counts.argmin(), -11_118),
    ],
    ids=["a random job", "a fixed priority list", "an empty bucket, which serves the head of the queue"],
)
def test_schedulers_score_as_in_independent_simulations(choose, expected):
    env, random, returns = BUILT_IN["JobScheduling4"].env(), np.random.default_rng(0), np.zeros(200)
    for episode in range(len(returns)):
        counts, _ = env.reset(seed=episode)
        for _ in range(200):
            counts, reward, *_ = env.step(choose(counts, random))
            returns[episode] += reward
    assert returns.mean() == pytest.approx(expected, abs=3 * returns.std() / math.sqrt(len(returns)))


def lagrange(_, state, force):
    """The double pole's motion from its mass matrix: uniform rods, hinged on a cart."""
    angle, speed, spin = state[1:3], state[3], state[4:]
    mass, half = np.array([0.1, 0.01]), np.array([0.5, 0.05])
    inertia = np.diag([1 + mass.sum(), *(4 / 3 * mass * half**2)])
    inertia[0, 1:] = inertia[1:, 0] = mass * half * np.cos(angle)
    on_cart = force - 0.0005 * np.sign(speed) + np.sum(mass * half * spin**2 * np.sin(angle))
    return [*state[3:], *np.linalg.solve(inertia, [on_cart, *(9.8 * mass * half * np.sin(angle) - 2e-6 * spin)])]


@pytest.mark.parametrize(("asked", "force"), [(7.0, 7.0), (-30.0, -10.0), (0.001, 10 / 256)])
def test_double_pole_agrees_with_lagranges_equations(asked, force):
    start = [0.3, 0.1, -0.2, 0.8, -0.5, 1.0]
    expected = solve_ivp(lagrange, (0, 0.02), start, args=(force,), rtol=1e-11, atol=1e-12).y[:, -1]
    assert step_from("DoublePole", start, [asked]) == (pytest.approx(expected, abs=2e-5), 1, False)


def test_double_pole_stays_inside_its_bounds_under_full_force():
    env, random = BUILT_IN["DoublePole"].env(), np.random.default_rng(0)
    for _ in range(300):
        env.reset()
        force, fallen = random.choice([-10.0, 10.0]), False
        while not fallen:
            force *= random.choice([1, -1], p=[0.7, 0.3])
            observation, _, fallen, _, _ = env.step([force])
            assert observation in env.observation_space


def test_double_pole_starts_at_four_degrees_and_falls():
    env = BUILT_IN["DoublePoleNoVel"].env()
    assert env.reset(seed=0)[0] == pytest.approx([0, math.radians(4), 0])
    assert any(env.step([0.0])[2] for _ in range(60))


def seconds_kept(choose, episodes):
    env, cycles = BUILT_IN["Keepaway3v2"].env(), 0
    for episode in range(episodes):
        inputs, ended = env.reset(seed=episode)[0], False
        while not ended:
            inputs, reward, terminated, truncated, _ = env.step(choose(dict(zip(env.input_names, inputs, strict=True))))
            cycles, ended = cycles + reward, terminated or truncated
    return cycles / 10 / episodes


def hand_coded_keeper(seen):
    openness = [4 * seen[f"{mate}_to_taker"] + seen[f"{mate}_angle"] for mate in ("mate1", "mate2")]
    return 0 if seen["holder_to_taker1"] > 5 or max(openness) <= 90 else 1 + np.argmax(openness)


def test_keepaway_lasts_as_long_as_in_the_robocup_server():
    random = np.random.default_rng(0)
    assert 2.5 < seconds_kept(lambda seen: 0, 10) < 3.5
    assert 4.5 < seconds_kept(lambda seen: random.integers(3), 40) < 8
    assert seconds_kept(hand_coded_keeper, 5) > 12


def test_takers_do_not_turn_to_and_fro_beside_a_shielded_ball():
    task, random = BUILT_IN["Keepaway3v2"], np.random.default_rng(0)
    state = np.zeros(task.state_size)
    for body, point in enumerate([(-0.04, 0.7), (0, 0), (9, 0), (-9, 4), (0.03, -0.64), (-0.23, -0.61)]):
        state[keepaway.BODY * body : keepaway.BODY * body + 2] = point
    state[keepaway.VELOCITY] = -0.27
    assert any(task.step(state, 0, random)[1] for _ in range(30))


def test_keepaway_inputs_by_hand():
    task = BUILT_IN["Keepaway3v2"]
    state, inputs = [0.0] * task.state_size, [0.0] * 13
    for body, point in enumerate([(3, 4), (3, 4), (3, -1), (-9, 4), (0, 4), (6, 0)]):
        state[keepaway.BODY * body : keepaway.BODY * body + 2] = point
    task.observe(state, inputs, None)
    distances = [5, 5, 12, 3, 5, math.sqrt(10), math.sqrt(97), 4, 6, math.sqrt(10), 9]
    assert inputs == pytest.approx([*distances, math.degrees(math.atan(3 / 4)), 0], abs=0.02)


@pytest.mark.parametrize(("small", "large", "inputs"), [("3v2", "4v3", 19), ("4v3", "5v4", 25)])
def test_a_larger_keepaway_extends_the_smaller_and_numbers_players_from_the_nearest(small, large, inputs):
    small, large = BUILT_IN[f"Keepaway{small}"], BUILT_IN[f"Keepaway{large}"]
    assert set(small.inputs) < set(large.inputs) and set(small.actions) < set(large.actions)
    env = large.env()
    env.reset(seed=0)
    seen = env.step(1)[0]
    mates, takers = np.split(seen[1 : 2 * len(large.actions) - 1], 2)
    assert len(seen) == inputs and (np.diff(mates) >= 0).all() and (np.diff(takers) >= 0).all()


@pytest.mark.parametrize("twin", CLASSIC_CONTROL.values(), ids=lambda twin: twin.name)
def test_twins_follow_gymnasium_step_by_step(twin):
    real, env = gymnasium.make(twin.name, disable_env_checker=True), twin.env()
    real.action_space.seed(0)
    endings = 0
    for episode in range(6):
        observation = real.reset(seed=episode)[0]
        assert env.reset(seed=episode)[0] == pytest.approx(observation, abs=1e-6)
        ended = False
        while not ended:
            action = real.action_space.sample()
            if episode % 2 and twin.name in ("MountainCar-v0", "Acrobot-v1"):
                action = 2 * int(observation[-1] > 0)  # pump energy in, so as to reach the walls and the goal
            env.state[:] = [float(x) for x in real.unwrapped.state]
            if twin.name == "Pendulum-v1":
                env.state[0] = math.remainder(env.state[0], math.tau)
            observation, reward, terminated, truncated, _ = real.step(action)
            expected = pytest.approx(observation, abs=1e-5), pytest.approx(reward, abs=1e-6), terminated, truncated
            assert env.step(action)[:4] == expected
            ended, endings = terminated or truncated, endings + terminated
    assert endings or twin.name == "Pendulum-v1"


@pytest.mark.parametrize("twin", CLASSIC_CONTROL.values(), ids=lambda twin: twin.name)
def test_a_twin_stands_in_only_for_the_plain_id(twin):
    task = resolve(twin.name)
    assert task.compiled is twin and "twin" in task.notes[0]
    assert task.make().spec.id == twin.name
    assert (twin.interface.inputs, twin.interface.actions) == (task.interface.inputs, task.interface.actions)
    assert np.array_equal(twin.interface.high, task.interface.high)
    for real in resolve(lambda: gymnasium.make(twin.name)), resolve(twin.name, {"max_episode_steps": 50}):
        assert real.compiled is None and not real.notes and real.interface == task.interface
