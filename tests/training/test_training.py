"""What a run spends on learning and on testing, and when it stops."""

import numpy as np
import pytest
from reservoir.toys import Drift, Still

import headstart as hs
from headstart.core.problem import Resources
from headstart.learners.budget import Budget, Limits
from headstart.tasks.resolve import resolve
from headstart.training.testing import held_out
from headstart.training.until import checker

LEARNERS = ["actor-critic", "cma", "near"]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("length", [1, 30])
@pytest.mark.parametrize("budget", [1, 10, 1200])
def test_steps_are_counted_and_testing_adds_a_quarter_or_two_whole_episodes(budget, length, learner):
    taken = []

    class Counted(Still):
        def step(self, action):
            taken.append(action)
            return super().step(action)

    keywords = {"actions": 2, "length": length, "max_episode_steps": 1000}
    run = hs.train(Counted, env=keywords, steps=budget, learner=learner, workers=1)
    assert len(taken) == run.steps + run.test_steps
    assert run.steps == budget and run.test_steps <= max(budget / 4, 2 * length)
    assert (run.curve.steps[0], run.curve.steps[-1]) == (0, run.steps)
    assert run.score == length


def test_a_score_from_few_episodes_says_so_unless_they_were_asked_for():
    options = {"env": {"actions": 2, "length": 400}, "steps": 2000, "learner": "cma", "workers": 1}
    assert "the score rests on 1 episode;" in " ".join(hs.train(Still, **options).notes)
    assert not any("rests on" in note for note in hs.train(Still, test_episodes=1, **options).notes)


def test_a_point_has_the_policy_that_was_offered_by_then():
    budget = Budget(Limits(2000), Resources())
    for policy, steps in ("a", 300), ("b", 700), ("c", 500), ("d", 500):
        budget.offer(policy)
        if policy == "b":
            budget.mark()
        budget.spend(steps)
    assert budget.policies == {0: "a", 300: "b", 1000: "c", 1250: "c", 1600: "d"}
    assert budget.over


def test_one_policy_has_one_score_along_its_curve():
    def play(policy, keys, allowance):
        return policy[0] + keys % 100, 10 * len(keys)

    task, first, second = resolve(Still, {"max_episode_steps": 10}), [0.0], [1000.0]
    tests = held_out(play, {0: first, 1000: second, 2000: second, 4000: second}, task, seed=0)
    assert tests.curve.score[0] < 100 and len(set(tests.curve.score[1:])) == 1 and tests.steps == 1000


@pytest.mark.parametrize(
    ("mean", "reached", "episodes"), [(9, True, 5), (5.2, True, 10), (4.8, False, 10), (1, False, 2)]
)
def test_until_plays_only_as_many_episodes_as_the_doubt_needs(mean, reached, episodes):
    luck = iter([1, -1, 1, -1, 0] * 2)

    def play(policy, keys, allowance):
        return np.array([policy + next(luck) for _ in keys]), len(keys)

    budget = Budget(Limits(100, until=5), Resources(), checker(play, 5, seed=0, compiled=False))
    budget.offer(mean, score=6)
    assert (budget.over, budget.spent) == (reached, episodes)


@pytest.mark.parametrize("learner", ["actor-critic", "cma", hs.Near(population=20, episodes=2, champion_episodes=10)])
def test_until_stops_early_with_a_policy_that_holds_its_score(learner):
    scores = []
    run = hs.train(
        "CartPole-v1", env={"max_episode_steps": 60}, learner=learner, until=45, workers=1, on_score=scores.append
    )
    assert run.steps < 30_000 and scores[-1] >= 45 and "reached 45" in " ".join(run.notes)
    assert hs.evaluate(run, "CartPole-v1", env={"max_episode_steps": 60}, workers=1).mean() > 40


@pytest.mark.parametrize("learner", LEARNERS)
def test_minutes_end_a_run_that_has_no_limit_on_steps(learner):
    run = hs.train(Drift, learner=learner, minutes=0.002, until=1e9, workers=1)
    assert "The time limit (minutes=0.002) ended the run before the policy was shown to reach 1e+09." in run.notes
