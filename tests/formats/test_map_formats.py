"""Dictionaries and map policies, kept as each release wrote them. Every later version must open them."""

from pathlib import Path

import numpy as np

import headstart as hs

HERE = Path(__file__).parent


def test_format_1_has_patches_and_no_layouts():
    maze = hs.Maze([[0, 2, 0, 0], [0, np.inf, 5, 0], [3, 0, 0, 1]])
    assert hs.evaluate(HERE / "grid-policy.npz", maze)[0] == -8
    run = hs.transfer(HERE / "patch-dictionary.npz", maze)
    assert run.score == -8
    assert "train it again" in run.notes[0]
    assert hs.transfer(HERE / "patch-dictionary.npz", maze, learner="q").policy.cost() == 8


def test_a_dictionary_of_format_2_recognises_its_map():
    (layout,) = hs.load(HERE / "patch-dictionary-2.npz").layouts.values()
    run = hs.transfer(HERE / "patch-dictionary-2.npz", hs.Maze(np.rot90(layout)))
    assert "Recognised old.yaml, turned a quarter anticlockwise, with its top left corner then at (0, 0)." in run.notes


def test_a_policy_of_format_2_has_its_place_and_its_frame(tmp_path):
    recognised = hs.show(HERE / "grid-policy-2.npz")["recognised"]
    assert (recognised["turn"], recognised["corner"]) == ("mirrored top to bottom", [0, -1])
    hs.export(HERE / "grid-policy-2.npz", tmp_path / "route.csv")
    assert (tmp_path / "route.csv").read_text().splitlines()[:2] == ["move,row,column,cost,x,y", "0,0,0,0,-0.75,6.75"]
