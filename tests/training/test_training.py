"""What a run spends on learning and on testing."""

import pytest
from reservoir.toys import Still

import headstart as hs


@pytest.mark.parametrize("learner", ["cma", "near"])
@pytest.mark.parametrize("length", [1, 30, 10**9])
@pytest.mark.parametrize("budget", [1, 10, 100, 2000])
def test_steps_are_counted_and_testing_takes_at_most_half_the_budget(budget, length, learner):
    taken = []

    class Counted(Still):
        def step(self, action):
            taken.append(action)
            return super().step(action)

    run = hs.train(Counted, env={"actions": 2, "length": length}, steps=budget, learner=learner, workers=1)
    assert len(taken) == run.steps + run.test_steps
    assert run.steps <= budget and run.test_steps <= budget / 2
    assert (run.curve.steps[0], run.curve.steps[-1]) == (0, run.steps)
    assert run.score == min(length, budget // 4)
    assert any("were cut" in note for note in run.notes) == (length >= budget // 4)


def test_an_environment_that_ends_its_own_episodes_gets_all_the_tests_that_fit():
    run = hs.train(Still, env={"actions": 2, "length": 20}, steps=2000, workers=1)
    assert run.test_steps > 900 and not any("half the budget" in note for note in run.notes)


def test_a_score_from_few_episodes_says_so_unless_they_were_asked_for():
    options = {"env": {"actions": 2, "length": 400}, "steps": 2000, "workers": 1}
    assert "the score rests on 1 episode;" in " ".join(hs.train(Still, **options).notes)
    assert not any("half the budget" in note for note in hs.train(Still, test_episodes=1, **options).notes)
