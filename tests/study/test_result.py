import numpy as np
import pytest

from headstart.core.run import Curve
from headstart.study import Study
from headstart.study.trial import Trial


def study(scratch, auto, steps=(0, 10, 40), axis="steps", **options):
    trials = {
        method: [
            Trial(method, seed, Curve(np.array(steps), np.array(row, float), axis), 100)
            for seed, row in enumerate(rows)
        ]
        for method, rows in {"scratch": scratch, "auto": auto}.items()
    }
    return Study(trials, (0, steps[-1]) if axis == "steps" else (1, len(steps)), about={"target": "T"}, **options)


def test_metrics_by_hand():
    methods = study([[-100, -60, -20], [-100, -100, -60]], [[-40, -20, -20]] * 2, given_threshold=-30).summary()[
        "methods"
    ]
    scratch, auto = methods.values()
    assert (scratch["auc"], scratch["final"]) == ((-50 - 85) / 2, -40)
    assert (auto["auc"], auto["jumpstart"], auto["effect"]) == (-22.5, 60, 45)
    assert auto["transfer_ratio"] == pytest.approx(45 / 67.5)
    assert (scratch["reached"], scratch["steps_to_threshold"], scratch["steps_to_threshold_with_source"]) == (1, 40, 40)
    assert (auto["reached"], auto["steps_to_threshold"], auto["steps_to_threshold_with_source"]) == (2, 10, 110)
    assert auto["probability_of_improvement"] == 1


def test_on_episodes_the_area_is_the_plain_mean_and_time_is_still_in_steps():
    result = study([[-9, -6, -3]], [[-3, -2, -1]], steps=(9, 15, 18), axis="episodes", given_threshold=-2)
    scratch, auto = result.summary()["methods"].values()
    assert (scratch["auc"], scratch["steps_to_threshold"], auto["auc"], auto["steps_to_threshold"]) == (
        -6,
        None,
        -2,
        15,
    )


def test_a_run_that_ended_sooner_keeps_its_last_score():
    short = Trial("auto", 0, Curve(np.array([0, 10]), np.array([0.0, 4])))
    long = Trial("scratch", 0, Curve(np.array([0, 20]), np.array([0.0, 4])))
    assert Study({"scratch": [long], "auto": [short]}, (0, 20)).values("auto", "auc") == [3]


def test_fewer_steps_is_better():
    result = study([[0, 0, 1]] * 5, [[0, 1, 1]] * 5, metric="steps_to_threshold")
    auto = result.summary()["methods"]["auto"]
    assert (auto["verdict"], auto["effect"], auto["probability_of_improvement"]) == ("helped", -30, 1)
    assert "4.0 times fewer steps" in auto["sentence"]


def test_one_seed_gives_no_verdict():
    result = study([[0, 0, 0]], [[9, 9, 9]])
    assert result.verdicts == {"auto": "inconclusive"}
    assert "one seed gives no verdict" in result.text()


def test_an_open_question_says_how_many_seeds_it_needs():
    scratch = np.arange(5.0)[:, None] + np.zeros(3)
    assert "more seeds would settle it" in study(scratch, scratch + 1).summary()["methods"]["auto"]["sentence"]
    assert "too small" in study(scratch, scratch).text()


@pytest.mark.parametrize("metric", ["auc", "final", "jumpstart"])
def test_the_interval_agrees_with_the_verdict(metric):
    random = np.random.default_rng(0)
    seen = set()
    for gain in np.linspace(-4, 4, 30):
        auto = study(random.normal(size=(6, 3)), random.normal(gain, size=(6, 3)), metric=metric).summary()["methods"][
            "auto"
        ]
        low, high = auto["interval"]
        assert low < auto["effect"] < high
        assert auto["verdict"] == ("helped" if low > 0 else "hurt" if high < 0 else "inconclusive")
        seen.add(auto["verdict"])
    assert len(seen) == 3


def test_a_threshold_that_no_run_reached_is_named():
    rows = [[-9, -6, -3], [-8, -5, -4]]
    assert "No run reached 0:" in study(rows, rows, metric="steps_to_threshold", given_threshold=0).text()
