import numpy as np
import pytest

import headstart as hs
from headstart.report import maps, pictures


@pytest.fixture(scope="module")
def policy():
    return hs.transfer(hs.train(hs.Maze.random(12, 0)), hs.Maze.random(12, 1), episodes=5).policy


def test_a_policy_shows_its_routes_its_visits_and_a_cells_atoms(policy):
    routes, visits, patch, *atoms = maps.figure(policy, cell=(4, 6)).axes
    optimal, learned = (line.get_xydata()[:, ::-1] for line in routes.lines[:2])
    assert np.array_equal(optimal, policy.maze.optimal_route())
    assert np.array_equal(learned, policy.route())
    assert np.array_equal(visits.images[0].get_array().round(), policy.visits)
    assert np.array_equal(patch.images[0].get_array(), policy.maze.costs[2:7, 4:9])
    assert atoms[0].get_title() == f"{policy.explain((4, 6))[1].weights.max():.0%}"


def test_a_map_without_ends_and_a_dictionary_are_drawn(policy):
    walled = hs.Maze([[np.inf, 0], [0, 0]], name=r"$\bad{$")
    assert not maps.figure(walled).axes[0].lines
    for thing in (walled, policy.dictionary):
        assert pictures.encoded(maps.figure(thing), "png").startswith(b"\x89PNG")


@pytest.mark.parametrize("shape", [(1, 60), (20, 45), (60, 1)])
def test_a_thin_map_stays_visible_and_clear_of_its_legend(shape):
    picture = maps.figure(hs.Maze(np.zeros(shape)))
    picture.draw_without_rendering()
    (axes,) = picture.axes
    assert min(axes.get_window_extent().size) > 50
    assert not axes.get_legend().get_window_extent().overlaps(axes.xaxis.label.get_window_extent())


def test_a_recognised_source_is_drawn_with_the_cells_that_differ():
    old = hs.Maze.random(12, 0)
    costs = np.flipud(old.costs).copy()
    costs[1, 1] = np.inf
    policy = hs.transfer(hs.train(old), hs.Maze(costs)).policy
    source = maps.figure(policy).axes[1]
    laid, marks = (image.get_array() for image in source.images)
    assert source.get_title() == "Recognised colours-0,\nmirrored top to bottom"
    assert np.array_equal(laid, np.flipud(old.costs))
    assert np.argwhere(marks[..., 3]).tolist() == [[1, 1]]
