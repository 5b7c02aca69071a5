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


def judged(scratch, auto, warm_ups=(0, 0), metric="auc", **references):
    """Ten runs of each with those scores at steps 0, 10 and 40, give or take one."""
    noise = np.linspace(-1, 1, 10)
    trials = {
        method: [
            Trial(
                method,
                seed,
                Curve(np.array([0, 10, 40]), np.array(scores) + noise[seed]),
                details={"warm_up": warm_up},
                references=references,
            )
            for seed in range(10)
        ]
        for method, scores, warm_up in zip(("scratch", "auto"), (scratch, auto), warm_ups, strict=True)
    }
    return Study(trials, (0, 40), metric, about={"target": "T"})


def test_jumpstart_is_taken_when_every_warm_up_is_over():
    auto = judged([0, 5, 90], [0, 60, 90], warm_ups=(0, 12), metric="jumpstart").summary()["methods"]["auto"]
    assert (auto["verdict"], auto["jumpstart"]) == ("helped", pytest.approx(55))


@pytest.mark.parametrize(
    ("start", "verdict"), [(40, "helped"), (20, "inconclusive"), (0, "inconclusive"), (-20, "hurt")]
)
def test_a_jumpstart_must_beat_random_play_and_hurts_only_below_scratch(start, verdict):
    auto = judged([0, 5, 90], [start, 60, 90], metric="jumpstart", random=20).summary()["methods"]["auto"]
    assert (auto["verdict"], auto["jumpstart"]) == (verdict, pytest.approx(start - 20))


@pytest.mark.parametrize(("unchanged", "verdict"), [(-50, "helped"), (6, "inconclusive"), (16, "hurt"), (None, None)])
def test_learning_is_judged_against_keeping_the_old_policy(unchanged, verdict):
    result = judged([-200, -150, -100], [6, 6, 6], random=-180, unchanged=unchanged)
    summary = result.summary()
    auto = summary["methods"]["auto"]
    assert (summary["random"], summary["unchanged"]) == (-180, unchanged)
    assert (auto["verdict"], auto["against_unchanged"]) == ("helped", verdict)
    assert ("no better than keeping the old policy" in auto["sentence"]) == (verdict in ("inconclusive", "hurt"))
    assert "random play" not in auto["sentence"]
    final = next(line for line in result.text().splitlines() if line.startswith("final score"))
    assert final.split()[2:] == ["-100", "6", *[str(unchanged)] * bool(verdict), "-180"]


def test_it_is_said_when_nothing_beat_random_play():
    assert (
        "No method beat random play" in judged([0, 0, 0], [5, 5, 5], random=5).summary()["methods"]["auto"]["sentence"]
    )


@pytest.mark.parametrize(
    ("scratch_arrives", "auto_arrives", "said"),
    [
        (20, 20, "in 4.0 times fewer"),
        (10, 20, "in at least 4.0 times fewer"),
        (10, 19, "in 19 of 20 runs, and scratch in 10"),
    ],
)
def test_a_ratio_is_stated_only_where_censoring_bounds_it(scratch_arrives, auto_arrives, said):
    scratch = [[0, 0, int(seed < scratch_arrives)] for seed in range(20)]
    auto = [[0, *[int(seed < auto_arrives)] * 2] for seed in range(20)]
    assert said in study(scratch, auto, given_threshold=1).summary()["methods"]["auto"]["sentence"]


def test_trips_that_differ_by_seed_are_judged_in_pairs():
    scratch = -np.geomspace(200, 2000, 10)[:, None] + np.zeros(3)
    auto = scratch + np.array([0, 2, 4, 4, 10, 12, 0, 30, 6, 140])[:, None]
    assert study(scratch, auto, axis="episodes").verdicts == {"auto": "inconclusive"}
    assert study(scratch, auto, axis="episodes", paired=True).verdicts == {"auto": "helped"}
    assert study(scratch, scratch, axis="episodes", paired=True).verdicts == {"auto": "inconclusive"}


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
