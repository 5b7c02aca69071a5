import dataclasses

import numpy as np
import pytest
from scipy import ndimage

import headstart as hs
from headstart.grid.methods import METHODS

TARGETS = [hs.Maze.random(30, seed) for seed in range(50, 58)]


@pytest.fixture(scope="module")
def dictionary():
    return hs.train([hs.Maze.random(30, seed) for seed in range(4)]).knowledge


def cost(source, method, learner, targets=TARGETS, episodes=10):
    runs = (
        hs.transfer(source, maze, method=method, learner=learner, episodes=episodes, seed=seed)
        for seed, maze in enumerate(targets)
    )
    return -sum(run.curve.score.sum() for run in runs)


@pytest.mark.parametrize("learner", ["planning", "q"])
@pytest.mark.parametrize("method", sorted(set(METHODS) - {"optimal"}))
def test_cells_that_were_not_seen_change_nothing(dictionary, method, learner):
    maze = hs.Maze(hs.Maze.random(90, 9).costs, (40, 40), (44, 47))
    run = hs.transfer(dictionary, maze, method=method, learner=learner, episodes=2)
    unseen = ~ndimage.maximum_filter(run.policy.visits > 0, 5)
    assert unseen.sum() > 100
    other = np.where(unseen, np.random.default_rng(0).choice([0, 77, np.inf], maze.shape), maze.costs)
    again = hs.transfer(dictionary, hs.Maze(other, *maze.ends), method=method, learner=learner, episodes=2)
    assert np.array_equal(again.curve.score, run.curve.score)
    assert np.array_equal(again.policy.visits, run.policy.visits)
    assert np.array_equal(again.policy.actions, run.policy.actions)


@pytest.mark.parametrize("ends", [((0, 0), (29, 29)), ((29, 3), (2, 28)), ((15, 29), (14, 0))])
def test_patches_beat_the_blind_prior_unless_they_are_shuffled(dictionary, ends):
    targets = [maze.between(*ends) for maze in TARGETS]
    order = np.random.default_rng(0).permutation(len(dictionary))
    shuffled = dataclasses.replace(dictionary, advantages=dictionary.advantages[order])
    best = cost(dictionary, "optimal", "q", targets)
    auto, blind = (cost(dictionary, method, "q", targets) - best for method in ("auto", "blind"))
    assert auto < blind / 1.5
    assert cost(shuffled, "auto", "q", targets) - best > (blind if ends[0] == (0, 0) else 1.5 * auto)


def test_planning_is_near_optimal_whatever_the_dictionary(dictionary):
    unrelated = hs.train(hs.Maze(np.random.default_rng(0).uniform(100, 200, (20, 20)))).knowledge
    best, scratch = (cost(dictionary, method, "planning", episodes=100) for method in ("optimal", "scratch"))
    assert cost(dictionary, "auto", "planning", episodes=100) < 1.03 * best
    assert cost(unrelated, "auto", "planning", episodes=100) == scratch


@pytest.mark.parametrize("learner", ["planning", "q"])
def test_a_map_smaller_than_a_patch_and_a_dictionary_of_one_atom(learner):
    one = hs.train(hs.Maze([[0, 1]]), learner=learner, atoms=1).knowledge
    assert len(one) == 1
    for method in METHODS:
        run = hs.transfer(one, hs.Maze([[0, 0], [3, 1]]), method=method, learner=learner, episodes=500)
        assert run.policy.cost() == 3


@pytest.mark.parametrize("seed", range(20))
def test_any_small_map_with_walls_is_a_source(seed):
    random = np.random.default_rng(seed)
    costs = np.where(random.random(random.integers(2, 12, 2)) < 0.45, np.inf, 0)
    costs[0, :2] = 0
    run = hs.train(hs.Maze(costs), episodes=3, seed=seed)
    assert hs.transfer(run.policy, run.policy.maze, epsilon=0).score == -run.policy.maze.optimal_cost()


def test_every_step_is_counted(dictionary):
    run = hs.transfer(dictionary, hs.Maze(np.zeros((9, 9))), episodes=7)
    assert run.steps == run.policy.visits.sum() == -run.curve.score.sum() == run.curve.steps[-1]
    source = hs.train(TARGETS[0], episodes=1)
    assert source.steps > source.curve.steps[-1] + 100  # exploring the rest of the map


@pytest.mark.parametrize(("method", "learner"), [("auto", "planning"), ("zeros", "q")])
def test_a_saved_policy_scores_in_the_environment_what_evaluate_says(dictionary, tmp_path, method, learner):
    hs.transfer(dictionary, TARGETS[0], method=method, learner=learner, episodes=20, output=tmp_path / "policy.npz")
    policy, env, total, over = hs.load(tmp_path / "policy.npz"), TARGETS[0].env(), 0, False
    observation, _ = env.reset()
    while not over:
        observation, reward, arrived, late, _ = env.step(policy.act(observation))
        total, over = total + reward, arrived or late
    assert arrived == (method == "auto")
    assert hs.evaluate(policy, TARGETS[0], episodes=2).tolist() == [total, total]


def test_a_result_is_a_source_that_remembers_its_own(dictionary):
    first = hs.transfer(dictionary, TARGETS[0], episodes=5)
    second = hs.transfer(first.knowledge, TARGETS[1], episodes=5)
    assert {source.name for source in second.policy.dictionary.sources} == {f"colours-{n}" for n in (0, 1, 2, 3, 50)}


def test_mistakes_are_named(dictionary):
    policy = hs.transfer(dictionary, TARGETS[0], episodes=1).policy
    for message, mistake in {
        "unknown method for maps 'mapping'": lambda: hs.transfer(dictionary, TARGETS[0], method="mapping"),
        "unknown learner": lambda: hs.train(TARGETS[0], learner="cma"),
        "a target is one map": lambda: hs.transfer(dictionary, TARGETS),
        "atoms and add_to are for train": lambda: hs.transfer(dictionary, TARGETS[0], atoms=5),
        "no two free cells": lambda: hs.train(hs.Maze([[0, np.inf, 0]])),
        "for a map of 30 x 30": lambda: hs.evaluate(policy, hs.Maze.random(9)),
        r"leads to \(29, 29\)": lambda: hs.evaluate(policy, TARGETS[0], goal=(3, 3)),
    }.items():
        with pytest.raises(hs.HeadstartError, match=message):
            mistake()


def test_a_saved_source_knows_what_it_cost(tmp_path):
    first = hs.train(hs.Maze.random(6, 0))
    more = hs.train(hs.Maze.random(6, 1), add_to=first.knowledge, output=tmp_path / "more.npz")
    run = hs.transfer(tmp_path / "more.npz", hs.Maze.random(6, 2), output=tmp_path / "policy.npz")
    for file, steps in {
        "more.npz": first.steps + more.steps,
        "policy.npz": first.steps + more.steps + run.steps,
    }.items():
        study = hs.compare(tmp_path / file, hs.Maze.random(6, 3), seeds=1, workers=1)
        assert study.summary()["methods"]["auto"]["source_steps"] == steps


@pytest.mark.parametrize("learner", ["planning", "q"])
def test_a_blank_source_gives_nothing_that_scratch_lacks(learner):
    blank = hs.train(hs.Maze(np.zeros((2, 2))))
    assert cost(blank, "auto", learner) == cost(blank, "scratch", learner)


def test_zeros_is_plain_q_learning(dictionary):
    assert cost(dictionary, "zeros", "q", episodes=1) > 20 * cost(dictionary, "scratch", "q", episodes=1)
