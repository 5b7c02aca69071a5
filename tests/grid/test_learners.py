from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage

from headstart import Maze
from headstart.grid import paths
from headstart.grid.learners import coverage, planning, qlearning
from headstart.grid.learners.walk import Walk, choose, draw

HOPEFUL = SimpleNamespace(slope=lambda trail: 1.0, expected=lambda cells, slope: None)


def walled(seed, side):
    random = np.random.default_rng(seed)
    costs = np.where(random.random((side, side)) < 0.25, np.inf, random.exponential(2, (side, side)))
    costs[-1] = costs[:, 0] = 30
    return Maze(costs, (0, 0), (side - 1, side - 1))


def test_epsilon_greedy_shares_ties_evenly():
    picks = np.bincount([choose(1.0, 0.0, 1.0, 1.0, 0.2, draw(7, 0, step)) for step in range(20_000)]) / 20_000
    assert picks == pytest.approx([0.05 + 0.8 / 3, 0.05, 0.05 + 0.8 / 3, 0.05 + 0.8 / 3], abs=0.01)


def test_the_papers_update_by_hand():
    walk = Walk.begin(Maze([[0, 2, 5]]), 1, 0.0, 0)
    values = walk.grid(qlearning.learn(walk, lambda cell: np.array([0, 0, 0, 10.0]), qlearning.PAPERS))
    assert values[0, :2, 3] == pytest.approx([10 + 0.1 * (-2 + 0.9 * 10 - 10), 10 + 0.1 * (100 - 5 - 10)])
    assert (walk.steps[0], walk.returns[0]) == (2, -9)


def test_q_learning_converges_to_the_exact_values():
    maze = walled(0, 5)
    walk = Walk.begin(maze, 5000, 1.0, 0)
    values, visited = walk.grid(qlearning.learn(walk, None)), walk.grid(walk.visits) > 0
    exact = paths.action_values(maze.costs, paths.cost_to_go(maze.costs, maze.goal))
    assert values[visited] == pytest.approx(exact[visited])
    assert values[0, 0].max() == pytest.approx(-maze.optimal_cost())


def test_values_are_asked_for_once_and_pausing_changes_nothing():
    paused, unbroken, asked = Walk.begin(walled(1, 8), 20, 0.2, 3), Walk.begin(walled(1, 8), 20, 0.2, 3), []
    values = qlearning.learn(paused, lambda cell: asked.append(cell) or np.zeros(4))
    assert np.array_equal(values, qlearning.learn(unbroken, None))
    assert sorted(asked) == np.flatnonzero(unbroken.visits).tolist()


@pytest.mark.parametrize(("seed", "side"), [(0, 6), (1, 20), (2, 45), (3, 70)])
def test_an_optimistic_planner_ends_on_the_optimum(seed, side):
    maze = walled(seed, side)
    walk = Walk.begin(maze, 150, 0.0, seed)
    planning.learn(walk, HOPEFUL)
    assert walk.returns[-1] == pytest.approx(-maze.optimal_cost())
    assert walk.visits.sum() == walk.steps.sum()


def test_a_planner_leaves_a_dead_end_deeper_than_its_blocks():
    costs = np.zeros((90, 90))
    costs[80, 5:81] = costs[5:81, 80] = np.inf
    walk = Walk.begin(Maze(costs, (40, 40), (89, 89)), 3, 0.0, 0)
    planning.learn(walk, HOPEFUL)
    assert walk.steps[0] < 600
    assert walk.steps[-1] < walk.steps[0]


@pytest.mark.parametrize("seed", range(3))
def test_a_planner_that_expects_the_true_costs_walks_a_cheapest_route(seed):
    maze = walled(seed, 40)
    walk = Walk.begin(maze, 1, 0.0, seed)
    planning.learn(walk, SimpleNamespace(slope=lambda trail: 1.0, expected=lambda cells, slope: maze.costs))
    assert walk.returns[0] == pytest.approx(-maze.optimal_cost(), rel=0.002)


def test_covering_sees_all_that_is_in_sight_of_a_reachable_cell():
    maze = walled(0, 40)
    costs = np.where(np.arange(40) == 20, np.inf, maze.costs)
    regions = Maze(costs).regions()
    seen, _ = coverage.cover(costs, (0, 0))
    assert np.array_equal(seen, ndimage.maximum_filter(regions == regions[0, 0], 5))
    assert coverage.cover(np.zeros((1, 10)), (0, 3))[1] == 1 + 5  # to column 2, then to column 7
