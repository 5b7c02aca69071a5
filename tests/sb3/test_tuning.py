import functools
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from sb3_toys import CONTINUOUS, Puck, Rewired, algorithm, choice, expert, model, true_mapping
from stable_baselines3 import HerReplayBuffer

import headstart as hs
from headstart import sb3
from headstart.sb3.keeper import Keeper

GOOD = -2  # the expert scores about -1.2, and random play about -17


def weights(run):
    return [array.tolist() for array in run.policy.weights.values()]


@pytest.mark.parametrize("name", ["PPO", "SAC"])
def test_a_mapping_is_learned_and_its_steps_are_reported(name):
    source, before = expert(name), Puck.steps_taken
    run = hs.transfer(source, Rewired, source_task=Puck, steps=0)
    assert run.score > GOOD
    assert run.details["mapping_steps"] == run.steps + run.details["source_task_steps"]
    assert Puck.steps_taken - before == pytest.approx(run.details["mapping_steps"] + run.test_steps, abs=100)
    assert any(f"{run.steps:,} steps" in note for note in run.notes)


@pytest.mark.parametrize(("task", "steps"), [(Puck, 400), (Rewired, 1200)])
def test_random_play_ends_once_the_wiring_stands(task, steps):
    run = hs.transfer(expert(), task, source_task=Puck, until=GOOD, test_episodes=5)
    assert run.details["warm_up"] == steps
    assert run.curve.score[run.curve.steps == 400] > GOOD


def test_a_planned_mapping_can_be_given_back(tmp_path):
    hs.plan(expert(), Rewired, source_task=Puck, save_mapping=tmp_path / "mapping.json")
    run = hs.transfer(expert(), Rewired, mapping=tmp_path / "mapping.json", steps=0)
    assert (run.steps, run.score > GOOD) == (0, True)


def test_the_better_of_two_sources_is_chosen():
    assert hs.transfer([model("SAC", Puck), expert()], Puck, steps=0).details["source"] == 1


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        (Rewired, {}, "source_task"),
        (Puck, {"source_task": Rewired}, "does not fit its source_task"),
        (functools.partial(Puck, True), {"source_task": Puck}, "continuous actions.*imitate"),
        (Puck, {"method": "doubling"}, "auto"),
    ],
)
def test_what_cannot_be_done_is_said_at_once(task, options, message):
    with pytest.raises(hs.HeadstartError, match=message):
        hs.transfer(expert(), task, **options)


@pytest.mark.parametrize("name", [*CONTINUOUS, "DQN", "MaskablePPO"])
def test_every_step_is_counted_within_the_budget(name):
    discrete = name not in CONTINUOUS
    source = model(name, functools.partial(Puck, discrete), normalised=True, steps=0, environments=2)
    target, mapping = functools.partial(Rewired, discrete), true_mapping(discrete)
    checks = set()  # the steps of the checks on the environment, which no run is charged for
    for steps in 1, 160:
        before = Puck.steps_taken
        run = hs.transfer(source, target, mapping=mapping, steps=steps, test_episodes=1)
        checks.add(Puck.steps_taken - before - run.steps - run.test_steps)
    assert len(checks) == 1
    assert 100 < run.steps <= 160
    assert (run.knowledge.n_envs, run.knowledge.learning_rate) == (2, source.learning_rate)


def test_fine_tuning_learns_new_physics_in_any_units_and_repeats():
    source = expert(n_steps=100, batch_size=50, n_epochs=4, learning_rate=0.03, gamma=0.8)
    source.policy.log_std.data[:] = -1
    source.policy.action_net.weight.data /= 5
    options = {"mapping": true_mapping(False), "steps": 1500, "test_episodes": 10}
    run, again = (hs.transfer(source, functools.partial(Rewired, drift=0.08), **options) for _ in range(2))
    assert run.curve.score[0] < -12 < -8 < run.score
    assert weights(run) == weights(again)


@pytest.mark.parametrize(("name", "rate"), [("PPO", 3.0), ("SAC", 1.0), ("SAC", 1e30)])
def test_learning_that_wrecks_the_policy_hands_back_the_source(name, rate):
    source = expert(name, learning_rate=rate)
    run = hs.transfer(source, Puck, steps=300, test_episodes=5)
    assert choice(run.knowledge, np.ones(3) / 9).tolist() == choice(source, np.ones(3) / 9).tolist()
    assert any("nothing better" in note for note in run.notes)


@pytest.mark.parametrize(("ending", "kept"), [([-400, -100, -700], "latest"), ([-3000] * 3, "earlier")])
def test_an_earlier_snapshot_stands_after_a_collapse_but_not_after_luck(ending, kept):
    keeper = Keeper("start", warm=True)
    for snapshot, returns in [
        ("first", [-900, -300]),
        ("earlier", [-100, -800, -200]),
        ("lucky", [-10, -11, -12]),
        ("latest", ending),
    ]:
        keeper.returns += returns
        chosen = keeper.review(snapshot)
    assert chosen == kept


def test_until_and_minutes_end_a_run():
    assert hs.transfer(expert(), Puck, until=GOOD).steps <= 200
    run = hs.transfer(model("A2C", Puck), Puck, minutes=0.005)
    assert 0 < run.steps < 50_000


class Shared(Puck):
    """Every instance drives one puck."""

    state = property(lambda self: Shared.one, lambda self, state: setattr(Shared, "one", state))


def test_instances_that_share_a_simulator_are_not_run_side_by_side():
    run = hs.transfer(model("PPO", Puck, environments=4, steps=0), Shared, steps=0)
    assert (run.knowledge.n_envs, run.knowledge.n_steps) == (1, 64)


class Goal(gym.ObservationWrapper):
    def __init__(self):
        super().__init__(Puck())
        box = spaces.Box(-9, 9, (3,), np.float64)
        self.observation_space = spaces.Dict(observation=box, achieved_goal=box, desired_goal=box)

    def observation(self, state):
        return {"observation": state, "achieved_goal": state, "desired_goal": np.zeros(3)}

    def compute_reward(self, achieved, desired, info):
        return -np.abs(achieved - desired).sum(-1)


def test_hindsight_replay_reaches_the_environment():
    run = hs.transfer(model("SAC", Goal, replay_buffer_class=HerReplayBuffer), Goal, steps=120)
    assert isinstance(run.knowledge.learn(48).replay_buffer, HerReplayBuffer)


def test_a_chain_keeps_its_lineage():
    first = hs.transfer(expert(), Rewired, mapping=true_mapping(False), steps=0)
    first.knowledge.learn(16)
    assert [entry["steps"] for entry in hs.transfer(first, Rewired, steps=0).policy.lineage] == [0, 0, 16, 0]


def test_evaluate_gives_what_a_plain_loop_does():
    class Fixed(Puck):
        def reset(self, *, seed=None, options=None):
            return super().reset(seed=3)

    built, env, total = model("TD3", Puck, normalised=True), Fixed(), 0
    seen = env.reset()[0]
    for _ in range(20):
        seen, reward, *_ = env.step(choice(built, seen))
        total += reward
    assert hs.evaluate(built, Fixed, episodes=2) == pytest.approx([total] * 2, abs=1e-4)


@pytest.mark.parametrize("name", ["SAC", "DDPG"])
def test_a_teacher_heeds_its_vec_normalize(name):
    built, state = model(name, Puck, normalised=True), np.array([0.3, -0.2, 0.1])
    teacher = sb3.teacher(built)
    answer = teacher.act(state) if name == "SAC" else teacher(state, deterministic=True)[0]
    assert answer == pytest.approx(choice(built, state), abs=1e-5)


def test_an_interrupted_run_leaves_its_best_model(tmp_path):
    def interrupt(done, total):
        if done > 500:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hs.transfer(expert(), Rewired, mapping=true_mapping(False), output=tmp_path / "new.zip", progress=interrupt)
    assert [path.name for path in tmp_path.iterdir()] == ["new.zip"]
    assert hs.evaluate(tmp_path / "new.zip", Rewired, episodes=5).mean() > GOOD


class Remote(ThreadPoolExecutor):
    """Its jobs and their results travel as they would to a cluster."""

    def submit(self, *call):
        return super().submit(*cloudpickle.loads(cloudpickle.dumps(call)))


def test_a_study_resumes_and_travels(tmp_path):
    source = expert(learning_rate=lambda progress: 1e-3 * progress)
    options = {"mapping": true_mapping(False), "steps": 100, "test_episodes": 3}
    hs.compare(source, Rewired, seeds=2, output=tmp_path, workers=1, **options)
    resumed = hs.compare(source, Rewired, seeds=3, output=tmp_path, workers=1, **options)
    with Remote(2) as executor:
        whole = hs.compare(source, Rewired, seeds=3, executor=executor, **options)
    for method, least, most in ("scratch", -30, -8), ("auto", GOOD, 0):
        ours, theirs = ([one.curve.score[-1] for one in report.study.trials[method]] for report in (resumed, whole))
        assert ours == theirs
        assert least < np.mean(ours) < most
    hs.load(tmp_path / "auto.npz").save(tmp_path / "auto.zip")
    assert algorithm("PPO").load(tmp_path / "auto.zip").lr_schedule(0.25) == pytest.approx(2.5e-4)
