import numpy as np
import pytest
from toy import Knowledge, Toy

from headstart.report import network, plots
from headstart.reservoir.network import Network, Scaler
from headstart.study import compare


def test_a_learning_curve_is_the_mean_of_its_runs():
    study = compare(Knowledge(0), Toy(), seeds=3, workers=1)
    line = plots.learning_curves(study).axes[0].lines[1]
    assert line.get_label() == "auto"
    assert line.get_ydata() == pytest.approx(np.mean([trial.curve.score for trial in study.trials["auto"]], axis=0))


def test_what_learns_nothing_is_a_line():
    figure = plots.learning_curves(compare(Knowledge(0), Toy(), seeds=3, workers=1))
    levels = {line.get_label(): line.get_ydata()[0] for line in figure.axes[0].lines}
    assert (levels["source unchanged"], levels["random play"]) == (-30, pytest.approx(-150, abs=2))
    assert [text.get_text() for text in figure.legends[0].texts] == [
        "scratch",
        "auto",
        "source unchanged",
        "random play",
    ]


def test_a_race_keeps_the_runs_that_never_arrive_and_marks_them():
    axes = plots.races(np.array([1.0, 2]), {"auto": np.array([[2, 4], [6, np.inf]])}, 10, "steps").axes[0]
    assert axes.lines[0].get_ydata().tolist() == [3, 8]
    assert [tuple(colour) == (1, 1, 1, 1) for colour in axes.collections[0].get_facecolors()] == [False, True]


def test_a_network_has_one_line_for_each_weight_that_is_not_zero():
    axes = network.figure(Network([[0, 0, 1], [0, -2, 0]], Scaler([0], [1])), ["x"], ["push"]).axes[0]
    drawn = [(line.get_xdata().tolist(), line.get_color()) for line in axes.lines]
    assert drawn == [([-1, 0], network.NEGATIVE), ([0, 1], network.POSITIVE)]
    assert [text.get_text() for text in axes.texts] == ["bias", "x", "push"]


def test_a_large_network_is_drawn_by_its_strongest_links():
    large = Network(np.random.default_rng(0).normal(size=(203, 701)), Scaler(np.zeros(500), np.ones(500)))
    axes = network.figure(large, [f"x{index}" for index in range(500)], list("abc")).axes[0]
    assert len(axes.lines) == 2 * network.MOST_LINKS
    assert len(axes.texts) <= network.MOST_NAMES + 3
