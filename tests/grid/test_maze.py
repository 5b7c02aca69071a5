import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.sparse import csgraph, lil_array

from headstart import HeadstartError, Maze

WALL = np.inf
SMALL = [[0, 9, 0], [1, WALL, 0], [2, 0, 3]]


def test_the_optimum_by_hand():
    maze = Maze(SMALL)
    assert maze.optimal_route().tolist() == [[0, 0], [1, 0], [2, 0], [2, 1], [2, 2]]
    assert maze.describe()["optimal_cost"] == 2 + 3 + 1 + 4


@pytest.mark.parametrize("seed", range(5))
def test_the_optimum_is_scipys(seed):
    random = np.random.default_rng(seed)
    costs = np.where(random.random((9, 13)) < 0.2, WALL, random.exponential(3, (9, 13)))
    costs[0] = costs[:, -1] = 20
    graph = lil_array((costs.size, costs.size))
    for a in np.argwhere(costs < WALL):
        for b in np.argwhere(costs < WALL):
            if np.abs(a - b).sum() == 1:
                graph[a @ (13, 1), b @ (13, 1)] = 1 + costs[tuple(b)]
    assert Maze(costs).optimal_cost() == pytest.approx(csgraph.dijkstra(graph.tocsr(), indices=0)[-1])


def test_negative_rewards_are_costs():
    assert np.array_equal(Maze(-np.array(SMALL)).costs, SMALL)


@pytest.mark.parametrize("cell", ["0,2", "(0, 2)", "0 2", [0, 2], np.array([0.0, 2.0])])
def test_a_cell_as_people_type_it(cell):
    assert Maze(SMALL, start=cell).start == (0, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SMALL, (1, 1)), r"start \(1, 1\) is in a wall; the nearest free .* \(0, 1\)"),
        ((SMALL, None, (3, 0)), r"goal \(3, 0\) is outside"),
        ((SMALL, (-1, 0)), "outside"),
        ((SMALL, "1.5,2"), "a row and a column"),
        ((SMALL, (0, 0), (0, 0)), "both"),
        (([[0, WALL, 0]], (0, 0), (0, 2)), r"goal \(0, 2\) is unreachable"),
        (([[0, 1], [-2, 0]],), r"mixed signs, 1 at \(0, 1\) and -2 at \(1, 0\)"),
        (([[0, 1], [2]],), "ragged"),
        (([[0, np.nan]],), r"nan at \(0, 1\)"),
        (([[True, False]],), "grid of numbers"),
        (([[WALL]],), "no free cell"),
        ((np.broadcast_to(0.0, (10**6, 10**6)),), "above the limit"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(HeadstartError, match=message):
        Maze(*arguments)


def test_a_target_asks_for_the_end_that_a_corner_cannot_stand_for():
    maze = Maze([[0, 0], [0, WALL]])
    assert "optimal_cost" not in maze.describe()
    with pytest.raises(HeadstartError, match=r"no goal.*give --start ROW,COLUMN and --goal ROW,COLUMN"):
        maze.as_target()


def test_colour_mazes():
    maze = Maze.random(40, 3)
    assert np.array_equal(maze.costs, Maze.random(40, 3).costs)
    assert set(maze.costs.flat) == {0, 2, 3, 5, 10}
    assert 0.45 < np.mean(maze.costs == 0) < 0.55
    assert Maze.random(40, 3, mix=(0, 1, 1, 1, 1), route=True).optimal_cost() == 78


def test_the_environment_charges_bumps_and_ends_at_the_goal():
    env = Maze(SMALL).env("rgb_array")
    check_env(env, skip_render_check=True)
    observation, _ = env.reset()
    assert observation["patch"][2:, 2:].tolist() == [[0, 9, 0], [1, -1, 0], [2, 0, 3]]
    steps = [env.step(action)[1:3] for action in (0, 1, 3, 1, 3, 3)]
    assert steps == [(-1, False), (-2, False), (-2, False), (-3, False), (-1, False), (-4, True)]
    assert env.render().shape == (480, 480, 3)


def test_never_arriving_costs_more_than_the_optimum():
    env, rewards, ended = Maze([[0, 499, 0]]).env(), [], False
    env.reset()
    while not ended:
        _, reward, _, ended, _ = env.step(0)
        rewards.append(reward)
    assert sum(rewards) == -2 * 501


@pytest.mark.parametrize("mix", ["a", (1, 1), (0,) * 5, (1, 1, 1, 1, -1), None])
def test_a_faulty_mix_is_refused(mix):
    with pytest.raises(HeadstartError, match="mix"):
        Maze.random(5, mix=mix)
