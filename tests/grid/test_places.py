"""Recognising a place that has changed."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import headstart as hs
from headstart.cli import main

WALL = np.inf
TURNS = {
    "not turned": lambda grid: grid,
    "turned a quarter anticlockwise": np.rot90,
    "turned half round": lambda grid: np.rot90(grid, 2),
    "turned a quarter clockwise": lambda grid: np.rot90(grid, -1),
    "mirrored top to bottom": np.flipud,
    "mirrored left to right": np.fliplr,
    "mirrored across its main diagonal": np.transpose,
    "mirrored across its other diagonal": lambda grid: np.rot90(grid, 2).T,
}


def caves(seed, shape=(36, 44)):
    height = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.5)
    return np.where(height > np.quantile(height, 0.62), WALL, 0)


def changed(costs):
    costs = costs.copy()
    costs[5::13, 6::13] = costs[6::13, 6::13] = WALL
    return np.rot90(costs[2:, :-3])


def trips(costs, count):
    regions = ndimage.label(costs < WALL)[0]
    cells = np.argwhere(regions == 1 + np.bincount(regions.ravel())[1:].argmax())
    return [hs.Maze(costs, cells[7 * number], cells[-1 - 11 * number]) for number in range(count)]


def excess(source, mazes, method="auto"):
    runs = (hs.transfer(source, maze, method=method, episodes=1) for maze in mazes)
    return sum(-run.curve.score[0] - run.policy.maze.optimal_cost() for run in runs)


OLD = caves(0)
NEW = changed(OLD)


@pytest.fixture(scope="module")
def known():
    return hs.train(hs.Maze(OLD, name="old")).knowledge


@pytest.mark.parametrize("words", TURNS)
def test_the_words_say_how_the_source_lay(known, words):
    run = hs.transfer(known, trips(TURNS[words](OLD)[3:-1, 2:], 1)[0], episodes=1)
    assert f"Recognised old, {words}, with its top left corner then at (-3, -2)." in run.notes
    assert run.details["recognised"]["cells_differed"] == 0


def test_the_cells_that_differed_are_counted_among_those_seen(known):
    run = hs.transfer(known, trips(NEW, 1)[0])
    differed = (np.rot90(OLD[2:, :-3]) != NEW) & ndimage.maximum_filter(run.policy.visits > 0, 5)
    assert run.details["recognised"]["cells_differed"] == differed.sum() > 0


def test_a_source_pays_where_it_fits(known):
    mazes = trips(NEW, 6)
    scratch = excess(known, mazes, "scratch")
    assert excess(known, mazes) < scratch / 3
    assert excess(hs.train(hs.Maze(OLD[:, :30])), mazes) < 0.8 * scratch


def test_the_right_source_is_found_among_others_and_none_without_it(known):
    others, (maze,) = [hs.train(hs.Maze(caves(seed))).knowledge for seed in (1, 2, 3)], trips(NEW, 1)
    assert hs.transfer([*others[:2], known, others[2]], maze).details["source"] == 2
    run = hs.transfer(others, maze)
    assert run.details["source"] is None
    assert "No source was recognised." in run.notes


def test_unseen_cells_change_nothing_in_a_recognised_place(known):
    (maze,) = trips(NEW, 1)
    run = hs.transfer(known, maze)
    unseen = ~ndimage.maximum_filter(run.policy.visits > 0, 5)
    assert run.policy.place and unseen.sum() > 300
    other = np.where(unseen, np.random.default_rng(0).choice([0, 77, WALL], maze.shape), maze.costs)
    again = hs.transfer(known, hs.Maze(other, *maze.ends))
    assert np.array_equal(again.policy.visits, run.policy.visits)
    assert np.array_equal(again.policy.actions, run.policy.actions)
    assert again.details["recognised"] == run.details["recognised"]


def test_a_door_that_moved_is_found():
    old = hs.Maze.random(20, 0).costs.copy()
    old[10, 1:] = WALL
    new = old.copy()
    new[10] = old[10, ::-1]
    run = hs.transfer(hs.train(hs.Maze(old)), hs.Maze(new, (0, 3), (19, 3)))
    assert run.policy.place and [10, 19] in run.policy.route().tolist()


def test_a_layout_holds_only_what_was_seen_and_its_steps_count():
    costs = np.zeros((1, 20))
    costs[0, 15] = WALL
    run = hs.train(hs.Maze(costs, (0, 0), (0, 1)), episodes=1)
    (layout,) = run.knowledge.layouts.values()
    assert np.isnan(layout[0]).tolist() == [False] * 17 + [True] * 3
    assert run.knowledge.steps == run.steps == 14 + 1  # the walk to the wall, and the episode


def test_each_seed_draws_one_trip_for_all_arms(known):
    def drawn(**ends):
        trials = hs.compare(known, hs.Maze(NEW), seeds=3, episodes=1, workers=1, **ends).study.trials
        scratch, auto = ([trial.details["trip"] for trial in trials[method]] for method in ("scratch", "auto"))
        assert scratch == auto
        return [{tuple(trip[end]) for trip in auto} for end in (0, 1)]

    assert list(map(len, drawn())) == [3, 3]
    goal = trips(NEW, 1)[0].goal
    assert drawn(goal=goal)[1] == {goal}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, costs in (("old", OLD), ("new", NEW)):
        Image.fromarray(np.where(costs < WALL, 254, 0).astype(np.uint8)).save(f"{name}.pgm")
        Path(f"{name}.yaml").write_text(
            f"image: {name}.pgm\nresolution: 0.5\norigin: [-4, 1, 0]\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
        )

    def run(line):
        assert main([*line.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_compare_needs_only_the_two_maps(command):
    summary = command("compare old.yaml new.yaml --workers 1 -o study")
    assert (summary["methods"]["auto"]["verdict"], summary["methods"]["auto"]["seeds"]) == ("helped", 40)
    assert "Recognised old.yaml, turned a quarter anticlockwise" in Path("study/report.html").read_text("utf-8")


def test_a_route_is_asked_for_and_saved_in_metres(command):
    ends = trips(NEW, 1)[0].ends
    points = [(-4 + (column + 0.5) / 2, 1 + (len(NEW) - row - 0.5) / 2) for row, column in ends]
    command("transfer old.yaml new.yaml --start {}m,{}m --goal {}m,{}m -o route.npz".format(*np.ravel(points)))
    route = np.genfromtxt(command("export route.npz")["output"], delimiter=",", names=True)
    assert route.dtype.names == ("move", "row", "column", "cost", "x", "y")
    assert route[["row", "column"]][[0, -1]].tolist() == list(ends)
    assert route[["x", "y"]][[0, -1]].tolist() == points
    assert (np.hypot(np.diff(route["x"]), np.diff(route["y"])) == 0.5).all()
    assert route["cost"][-1] == len(route) - 1 == -command("evaluate route.npz new.yaml")["mean"]
