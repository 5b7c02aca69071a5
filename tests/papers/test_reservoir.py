import json

import numpy as np
import pytest
from scipy import stats

from headstart.core.run import Curve
from headstart.papers import reservoir
from headstart.papers.reservoir_protocol import FULL, TESTBEDS, Protocol
from headstart.study import Study
from headstart.study.trial import Trial


def as_published(name, shift=0.0):
    """Runs with exactly the paper's means and deviations. Only mapping passes any threshold early."""
    published = TESTBEDS[name].published
    trials = {}
    for method, (mean, sd) in (published | {"random-reservoir": published["scratch"]}).items():
        champions = [-1e5] * (2 if method == "mapping" else 9) + [0] * (48 if method == "mapping" else 41)
        scores = mean + sd * (shift + stats.zscore(np.arange(10), ddof=1))
        trials[method] = [
            Trial(method, seed, Curve(np.array([0, 1]), np.array([-1e5, score])), details={"generations": champions})
            for seed, score in enumerate(scores)
        ]
    return Study(trials, (0, 1), "final")


def summary(shift=0.0):
    return reservoir.Reproduction(FULL, {name: as_published(name, shift) for name in TESTBEDS}).summary()


@pytest.mark.parametrize(
    ("shift", "agreement"), [(-2.1, "differs: worse"), (1.9, "within 2 SD"), (2.1, "differs: better")]
)
def test_a_row_that_differs_is_reported_as_differing(shift, agreement):
    rows = [row for rows in summary(shift)["table"].values() for row in rows.values() if row["paper"]]
    assert [row["agreement"] for row in rows] == [agreement] * 12


def test_the_papers_own_table_does_not_bear_out_its_two_sided_claim():
    found = summary()
    test = next(test for test in found["t_tests"] if (test["testbed"], test["method"]) == ("SJS", "reservoir"))
    assert test["p"] == pytest.approx(test["paper_p"]) == pytest.approx(0.06, abs=0.005)
    assert list(found["claims"].values()) == [False, True, True, True, True]


def test_races_count_generations_from_one():
    found = summary()
    assert found["races"][0]["generations"]["mapping"] == 3
    assert found["races_won"] == {"scratch": 0, "reservoir": 0, "mapping": 15, "doubling": 0}


def test_a_tiny_reproduction_fills_its_folder_and_is_not_run_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(reservoir, "QUICK", Protocol(runs=2, population=4, generations=2, episodes=1, test_episodes=2))
    monkeypatch.setattr(reservoir, "TESTBEDS", dict.fromkeys(["MC-M", "SJS"], TESTBEDS["MC-M"]))  # one kernel less
    first = reservoir.reproduce(quick=True, workers=1, folder=tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text()) == first.summary()
    assert (tmp_path / "figure-4.png").read_bytes().startswith(b"\x89PNG")
    assert "far less than the paper ran" in (tmp_path / "report.html").read_text()
    assert "What was transferred" in (tmp_path / "MC-M/report.html").read_text()
    assert first.studies["MC-M"].summary()["methods"]["mapping"]["source_steps"] > 0

    monkeypatch.setattr(reservoir.Reproduction, "save", lambda self, folder: None)
    monkeypatch.setattr("headstart.study.workers.carry_out", lambda *job: pytest.fail("a run was repeated"))
    assert reservoir.reproduce(quick=True, workers=1, folder=tmp_path).text() == first.text()
