"""What headstart reports is what a plain loop over the user's environment gives."""

import functools
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.classic_control import AcrobotEnv
from rollout.simulators import (
    ENGINE,
    Days,
    OneAtATime,
    Remote,
    SharedWorld,
    Shelves,
    Slide,
    linear_policy,
    plain_loop,
    serving,
)

import headstart as hs
from headstart.rollout.environment import opened
from headstart.rollout.random_play import observed_scaler, warm_up
from headstart.tasks.resolve import resolve

evaluate = functools.partial(hs.evaluate, workers=1)
train = functools.partial(hs.train, learner="cma", workers=1)
STEERING = linear_policy(Slide, [[0, 1], [0.05, 0], [0, -1]])


@pytest.mark.parametrize("kind", [Slide, SharedWorld, OneAtATime, Days])
def test_returns_are_those_of_a_plain_loop(kind):
    returns = evaluate(STEERING, kind, episodes=100)
    assert returns.tolist() == plain_loop(STEERING, kind(), 100)
    assert returns.mean() == pytest.approx(-52.3 if kind is Days else -2.8, abs=0.5)


def test_threads_take_turns():
    with ThreadPoolExecutor(3) as threads:
        task = resolve(OneAtATime)
        results = list(threads.map(lambda _: evaluate(STEERING, task, episodes=300).tolist(), range(3)))
    assert results == [plain_loop(STEERING, Slide(), 300)] * 3 and not ENGINE["open"]


def test_blocks_within_a_block_share_its_instance():
    task = resolve(OneAtATime)
    with opened(task) as outer:
        with opened(task) as inner:
            assert inner is outer
        assert ENGINE["open"]
    assert not ENGINE["open"]


@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_simulator_behind_a_socket_gets_one_connection_at_a_time():
    with serving() as port:
        assert resolve(Remote, {"port": port}).connected and not resolve(Slide).connected
        returns = hs.evaluate(STEERING, Remote, env={"port": port}, episodes=5, workers=2)
    assert returns.tolist() == plain_loop(STEERING, Slide(10), 5)


def heavy_hopper():
    env = gymnasium.make("Hopper-v5")
    env.unwrapped.model.body_mass[:] *= 1.5
    return env


def moon_lander():
    env = gymnasium.make("LunarLander-v3", enable_wind=True)
    env.unwrapped.gravity = -2.0
    return env


@pytest.mark.parametrize(
    ("make", "title"),
    [(heavy_hopper, "Hopper-v5 (edited)"), (moon_lander, "LunarLander-v3 (enable_wind=True, edited)")],
)
def test_an_edited_instance_is_played_as_it_is(make, title):
    env = make()
    policy, stock = linear_policy(env), gymnasium.make(env.spec)
    assert evaluate(policy, env, episodes=2).tolist() == plain_loop(policy, make(), 2) != plain_loop(policy, stock, 2)
    assert resolve(env).title == title
    with pytest.raises(hs.HeadstartError, match="stays in its process"):
        pickle.dumps(resolve(env))


def kept_in_a_dict():
    store = {}
    return lambda: store.get("env") or store.setdefault("env", OneAtATime())


def kept_by_a_cache():
    cached = functools.cache(OneAtATime)
    return lambda: gymnasium.Wrapper(cached())


@pytest.mark.parametrize(
    "given",
    [
        OneAtATime,
        lambda: (lambda env: lambda: gymnasium.Wrapper(env))(OneAtATime()),
        lambda: functools.cache(lambda: OneAtATime()),
        kept_in_a_dict,
        kept_by_a_cache,
    ],
)
def test_an_instance_stays_its_owners(given, monkeypatch):
    monkeypatch.setitem(ENGINE, "open", False)
    returns = evaluate(STEERING, given(), episodes=3)
    assert returns.tolist() == plain_loop(STEERING, Slide(), 3) and ENGINE["open"]
    ENGINE["open"] = False


@pytest.mark.parametrize(
    ("task", "keywords", "title"),
    [
        ("Pendulum-v1", {"g": 5.0}, "Pendulum-v1 (g=5)"),
        (gymnasium.make("Pendulum-v1"), {}, "Pendulum-v1"),
        (
            lambda: gymnasium.wrappers.ClipAction(gymnasium.make("Pendulum-v1", g=3)),
            {},
            "Pendulum-v1 (g=3, ClipAction)",
        ),
        (functools.partial(Slide, length=7), {}, "Slide (length=7)"),
    ],
)
def test_a_title_says_what_was_changed(task, keywords, title):
    assert resolve(task, keywords).title == title


@pytest.mark.parametrize("name", ["CartPole-v1", "headstart/MountainCar2D-v0"])
def test_an_id_registered_anew_gets_no_stand_in(name, monkeypatch):
    wrapper = gymnasium.wrappers.ClipReward.wrapper_spec(min_reward=-0.1, max_reward=0.1)
    policy = linear_policy(name)
    monkeypatch.setitem(gymnasium.registry, name, replace(gymnasium.spec(name), additional_wrappers=(wrapper,)))
    assert evaluate(policy, name, episodes=2).tolist() == plain_loop(policy, gymnasium.make(name), 2)


def test_a_class_with_an_edited_constant_gets_no_stand_in(monkeypatch):
    assert resolve("Acrobot-v1").stand_in
    monkeypatch.setattr(AcrobotEnv, "LINK_MASS_2", 3.0)
    assert not resolve("Acrobot-v1").compiled


@pytest.mark.parametrize("kind", ["info", "late", "method", "observation"])
def test_every_kind_of_mask_binds_policies_and_teachers(kind):
    def teacher(observation, action_masks):
        return 3 if action_masks is None else np.flatnonzero(action_masks)[-1]

    options = {"env": {"kind": kind}, "steps": 400, "workers": 1}
    assert train(Shelves, **options).score == 4
    for one in teacher, lambda observation: 0:
        run = hs.imitate(one, Shelves, **options)
        assert run.score == run.details["teacher"] == 4


@pytest.mark.parametrize("table", [[0, 1, 2, 3], [2, 0, 3, 1], [3, 1]])
def test_a_mask_beneath_a_wrapper_follows_its_actions(table):
    shelves = Shelves("method")
    with opened(
        resolve(gymnasium.wrappers.TransformAction(shelves, table.__getitem__, spaces.Discrete(len(table))))
    ) as env:
        env.reset(0)
        env.step([0])
        assert env.allowed.tolist() == [0] + [1] * (len(table) - 1)


def test_a_mask_is_for_the_actions_of_its_own_layer():
    assert resolve(gymnasium.wrappers.FlattenObservation(Shelves("method"))).masked
    assert not resolve(gymnasium.wrappers.TransformAction(Shelves("method"), int, spaces.Box(0, 3, ()))).masked


class OneNumberReward(Slide):
    def reward(self):
        return np.array([super().reward()])


class NothingAtTheEnd(Slide):
    def observe(self):
        return None if self.clock == self.length else super().observe()

    def action_masks(self):
        return np.ones((self.length, 3))[self.clock]


@pytest.mark.parametrize("kind", [OneNumberReward, NothingAtTheEnd])
def test_harmless_habits_change_nothing(kind):
    assert evaluate(STEERING, kind, episodes=3).tolist() == plain_loop(STEERING, Slide(), 3)


class Pressure(Slide):
    def observe(self):
        return 101_325 + 0.1 * super().observe()


class Gauge(Pressure):
    observation_space = spaces.Box(0, 200_000, (1,), np.float64)


class Geared(Slide):
    action_space = spaces.Dict(throttle=spaces.Box(0, 1, (1,)), gear=spaces.Discrete(3))

    def step(self, action):
        assert self.action_space.contains(action)
        return super().step(1 + (action["gear"] - 1) * float(action["throttle"][0]))


class ResizedAtReset(Slide):
    def reset(self, **options):
        self.observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
        return super().reset(**options)

    def observe(self):
        return np.append(super().observe(), 1.0)


@pytest.mark.parametrize("kind", [Pressure, Gauge, Geared, ResizedAtReset])
def test_it_is_learned(kind):
    assert np.mean(plain_loop(hs.train(kind, steps=3000, workers=1).policy, kind(), 30)) > -5


def test_an_input_that_has_not_varied_yet_is_not_scaled_away():
    task = resolve(Pressure)
    transitions = replace(warm_up(task, 0, 10), inputs=np.full((10, 1), 101_325.1))
    assert observed_scaler(task, transitions).scaled(np.array([[101_326.1]])) == pytest.approx(1)


def test_mixed_actions_are_imitated():
    def teacher(observation):
        return {"gear": 2 * int(observation[0] < 0), "throttle": np.float32([0.7])}

    action = hs.imitate(teacher, Geared, steps=4000, workers=1).policy.act(np.array([0.5]))
    assert action["gear"] == 0 and action["throttle"] == pytest.approx(0.7, abs=0.02)


class Shift(gymnasium.Env):
    """Pays at its end, which comes by the clock or once the work is done. Work is a change of action; 0 idles."""

    observation_space = spaces.Box(0, np.inf, (1,))
    action_space = spaces.Discrete(3)
    max_steps = 24  # hours

    def __init__(self, minutes=np.inf, work=np.inf, fragile=False):
        self.minutes, self.work, self.fragile = minutes, work, fragile

    def reset(self, *, seed=None, options=None):
        self.clock = self.done = self.last = 0
        return np.float32([0]), {}

    def step(self, action):
        useful = action != 0 and action != self.last
        broken = self.fragile and self.clock and action == self.last
        self.clock, self.done, self.last = self.clock + 1, self.done + useful, action
        over = self.clock >= self.minutes or self.done >= self.work
        return np.float32([self.done]), float(over), over or broken, False, {}


@pytest.mark.parametrize("minutes", [1440, 8760, 35_040])
def test_an_environment_that_ends_itself_is_not_cut(minutes):
    task = resolve(Shift, {"minutes": minutes})
    assert evaluate(linear_policy(task), task, episodes=1) == 1


class Timed(Shift):
    def __init__(self, cash=100_000, **config):
        super().__init__()
        self.cash, self.config = cash, config

    def step(self, action):
        observation, *_ = super().step(action)
        over = self.clock * self.config.get("dt", 1) >= self.config.get("duration", np.inf)
        return observation, float(over), over, False, {}


def test_a_time_hints_at_the_end_and_a_sum_of_money_does_not():
    assert resolve(lambda: Timed(duration=3000.0, dt=0.25)).max_steps == 120_000
    assert resolve(Timed).probe_steps < 14_000


def test_nor_is_one_that_ends_sooner_under_a_bad_policy():
    task = resolve(Shift, {"minutes": 5000, "fragile": True})
    with opened(task) as env:
        env.reset(0)
        assert [env.step([step % 2]) for step in range(5000)][-2:] == [(0, False, False), (1, True, False)]
    assert task.probe_steps < 10


def test_a_pit_does_not_pass_for_a_clock():
    assert resolve(lambda: gymnasium.make("FrozenLake-v1", is_slippery=False).unwrapped).max_steps == 1000


def test_one_that_may_never_end_is_capped_beyond_what_its_work_takes():
    assert resolve(Shift, {"work": 1200}).max_steps == 2400


@pytest.mark.parametrize("name", ["CliffWalking-v1", Shift])
def test_one_that_never_ends_is_capped_and_says_so(name):
    task = resolve(name)
    stuck = linear_policy(task, np.zeros((len(task.interface.actions), 1 + len(task.interface.inputs))))
    assert evaluate(stuck, task, episodes=1) == (0 if name is Shift else -1000)
    assert "capped at 1,000 steps" in task.notes[0] and task.probe_steps < 14_000


def test_a_fault_names_the_seed_and_the_step_that_bring_it_back():
    class Brittle(Slide):
        def reward(self):
            return 1 / int(self.position() < 1.2)

    with pytest.raises(hs.HeadstartError, match=r"test_simulators.py, line \d+: ZeroDivisionError") as caught:
        evaluate(linear_policy(Slide, [[0, 0], [0, 0], [1, 0]]), Brittle)
    step, seed = (int(word) for word in str(caught.value).strip(")").split() if word.isdigit())
    env = Brittle()
    env.reset(seed=seed)
    for _ in range(step - 1):
        env.step(2)
    with pytest.raises(ZeroDivisionError):
        env.step(2)


def test_a_warm_up_keeps_what_a_replay_buffer_needs():
    steps = warm_up(resolve(Shelves, {"kind": "late"}), 0, 10)
    assert steps.clock.tolist() == [0, 1, 2, 3, 0, 1, 2, 3, 0, 1] and steps.mean_return() == 4
    assert (steps.next_inputs == steps.inputs + 1).all() and (steps.terminated == (steps.clock == 3)).all()
    assert (steps.allowed.sum(1) == 4 - steps.clock).all() and (steps.next_allowed.sum(1) == 3 - steps.clock).all()
    assert warm_up(resolve(Slide), 0, 100, horizon=20).mean_return() == -np.inf
