import dataclasses
from pathlib import Path

import numpy as np
import pytest

import headstart as hs
from headstart.core import storage
from headstart.grid.dictionary import patches
from headstart.grid.dictionary.bounding import bounded
from headstart.grid.lasso.neighbours import Neighbours
from headstart.grid.methods import Auto, Nearest, Sparse

FORMATS = Path(__file__).parents[1] / "formats"
MAZES = [hs.Maze.random(30, seed) for seed in range(4)]


@pytest.fixture(scope="module")
def dictionary():
    return hs.train(MAZES).knowledge


def test_the_papers_four_mazes_give_2704_atoms(dictionary):
    assert (len(dictionary), dictionary.inner.sum()) == (3600, 2704)
    costs = {maze.digest(): maze.costs for maze in MAZES}
    for atom in np.flatnonzero(dictionary.inner)[::97]:
        source, row, column = dictionary.origins[atom]
        patch = costs[dictionary.sources[source].digest][row - 2 : row + 3, column - 2 : column + 3]
        assert np.array_equal(dictionary.patches[atom], patch.ravel())


@pytest.mark.parametrize("atoms", [None, 300])
def test_the_order_of_the_sources_does_not_matter(atoms):
    first, second = (hs.train(mazes, atoms=atoms).knowledge for mazes in (MAZES[:3], MAZES[2::-1]))
    assert first.stored().digest() == second.stored().digest()
    assert len(first) == (atoms or 2700)


def test_maps_can_be_added_later(dictionary, tmp_path):
    hs.train(MAZES[:2], output=tmp_path / "two.npz")
    grown = hs.train(MAZES[2:], add_to=tmp_path / "two.npz").knowledge
    assert np.array_equal(grown.patches, dictionary.patches)
    assert grown.advantages == pytest.approx(dictionary.advantages, abs=1e-5)


def test_a_bounded_dictionary_still_beats_scratch_under_q(dictionary):
    small, targets = bounded(dictionary, 200), [hs.Maze.random(30, seed) for seed in range(50, 62)]
    best, auto, scratch = (
        -sum(hs.transfer(small, maze, method=method, learner="q", episodes=10).curve.score.sum() for maze in targets)
        for method in ("optimal", "auto", "scratch")
    )
    assert auto - best < 0.9 * (scratch - best)
    assert small.support.sum() == dictionary.support.sum()


def test_layouts_beyond_the_bound_are_left_out_the_largest_first():
    small, large = hs.Maze(np.zeros((40, 40))), hs.Maze(np.zeros((60, 60)))
    run = hs.train([large, small], atoms=1)
    assert list(run.knowledge.layouts) == [small.digest()]
    assert "will not be recognised" in run.notes[-1]


def test_a_large_source_is_sampled_through_windows():
    maze = hs.Maze.random(70, 0)
    dictionary = hs.train(hs.Maze(maze.costs), episodes=1, atoms=10_000).knowledge
    assert np.array_equal(dictionary.patches[:, patches.CENTRE], maze.costs[tuple(dictionary.origins[:, 1:].T)])


def test_the_papers_mix_is_the_public_code_times_the_values(dictionary):
    patch = patches.around(hs.Maze.random(30, 9).costs)[1, 7]
    atoms = dictionary.patches[dictionary.inner].astype(float)
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    code = hs.sparse_code(np.minimum(patch, 100), atoms, radius=10, nonnegative=True)
    expected = (code @ dictionary.values[dictionary.inner])[0]
    assert Sparse(dictionary, patch).first_values(patch, 5, 5) == pytest.approx(expected)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("goal", [(9, 8), (1, -12)])
def test_advice_turns_with_the_map(dictionary, turns, goal):
    patch = patches.around(hs.Maze.random(30, 9).costs)[10, 10] + np.linspace(0, 0.1, 25)
    method = Auto(dictionary, patch)
    values = method.first_values(patch, *goal)
    for _ in range(turns):  # a quarter turn to the left takes right to up
        patch, goal, values = np.rot90(patch.reshape(5, 5)).ravel(), (-goal[1], goal[0]), values[[3, 2, 0, 1]]
    assert method.first_values(patch, *goal) == pytest.approx(values, abs=1e-4)


@pytest.mark.parametrize("goal", [(9, 8), (-9, 8), (0, -5), (-4, -4)])
def test_a_sources_own_patch_is_found_however_it_is_turned(dictionary, goal):
    patch = np.rot90(MAZES[0].costs[12:17, 12:17]).ravel()
    mix = Nearest(dictionary, patch).mix(patch, *goal)
    assert np.array_equal(dictionary.patches[mix.atoms[0]][patches.TURNED_CELLS[mix.turns[0]]], patch)


def test_a_code_is_the_nearest_point_between_near_atoms():
    atoms = np.zeros((3, 25))
    atoms[1, 0], atoms[2, 1] = 1, -1
    used, weights = Neighbours(atoms).code(np.r_[0.25, 0.5, np.zeros(23)], 3)
    assert dict(zip(used, weights, strict=True)) == pytest.approx({0: 0.75, 1: 0.25})


@pytest.mark.parametrize("file", ["patch-dictionary-2.npz", "grid-policy-2.npz"])
def test_arrays_that_do_not_fit_are_refused(file, tmp_path):
    stored = storage.load(FORMATS / file)
    for name, array in stored.arrays.items():
        for changed in (
            array[:-1],
            array.astype(str),
            np.full_like(array, np.nan if array.dtype.kind == "f" else ~array.dtype.type(0)),
        ):
            storage.save(tmp_path / file, dataclasses.replace(stored, arrays=stored.arrays | {name: changed}))
            with pytest.raises(hs.HeadstartError):
                hs.load(tmp_path / file)
