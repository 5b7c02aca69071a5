import io
import re

import numpy as np
import pandas as pd
import pytest

from headstart.core.errors import HeadstartError
from headstart.study import read

CLEAN = """method,seed,steps,score
scratch,0,0,-1200.5
scratch,0,1000,-50.25
scratch,1,0,-1100.0
scratch,1,1000,-60.0
ppo,0,0,-20.5
ppo,0,1000,-10.0
ppo,1,0,-30.0
ppo,1,1000,-12.5
"""
FRAME = pd.read_csv(io.StringIO(CLEAN))
SAVED = {
    "pandas index": FRAME.to_csv(),
    "shuffled": FRAME.sample(frac=1, random_state=0)[["score", "steps", "seed", "method"]].to_csv(index=False),
    "floats": FRAME.astype({"seed": float, "steps": float}).to_csv(index=False),
    "german": FRAME.to_csv(index=False, sep=";", decimal=",").replace("1000", "1.000").replace("-1200", "-1.200"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "excel": "\ufeffMy results,,,\r\n,,,\r\n" + CLEAN.title().replace("Ppo", "ppo").replace("\n", "\r\n") + ",,,\r\n",
    "grouped": CLEAN.replace("1000", '"1,000"').replace("-1200.5", '"-1,200.5"'),
    "joined": CLEAN.replace("ppo,0,0", "method,seed,steps,score\nppo,0,0"),
    "accounting": re.sub(r"-([\d.]+)", r"(\1)", CLEAN),
    "invisible": CLEAN.replace("ppo,0,0", "ppo\u200b,0,0").replace("ppo,1,0", '"ppo\n",1,0'),
    "before the first episode": CLEAN.replace("score\n", "score\nppo,0,-5,nan\nppo,1,-5,\n"),
    "joined downloads": CLEAN.replace("steps,score", "Step,Value"),
    "pasted": f"```csv\n{CLEAN}# the end, at last\n```\n",
    "other names": CLEAN.replace("method,seed,steps,score", "algo,run,timesteps,return"),
}


def study(tmp_path, text):
    (tmp_path / "theirs.csv").write_bytes(text.encode())
    return read(tmp_path / "theirs.csv")


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, form):
    found = study(tmp_path, SAVED[form])
    assert found.values("scratch", "auc").tolist() == [-625.375, -580]
    assert found.summary() == study(tmp_path, CLEAN).summary()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column"),
        (CLEAN.replace("score", "loss"), "give --score, from loss"),
        (CLEAN.replace("scratch", "dqn"), "baseline named scratch"),
        (CLEAN.replace("-60.0", "nan"), "line 5: no score"),
        (CLEAN.replace("-60.0", "1e308"), "score 1e.308 at 1,000"),
        (CLEAN.replace("-60.0", "10²"), "line 5: '10²'"),
        (CLEAN + "#2,0,0,3\n", "line 10: it could be a comment"),
        (CLEAN.replace("-60.0", ""), "line 5: no score"),
        (CLEAN.replace("-60.0", "-60,0"), "line 5: more cells"),
        (CLEAN.replace("seed", "trial"), "no column seed"),
        (CLEAN + "ppo,2,0,nan\n", r"ppo in .*\(2\) has no score"),
        (CLEAN + "ppo,2,5000,3\n", "'ppo' at seed 2 starts at 5,000"),
        ("method;seed;steps;score\nscratch;0;0;1,234\nppo;0;0;2\n", "decimals or thousands"),
    ],
)
def test_a_faulty_or_ambiguous_file_names_the_cause(tmp_path, text, cause):
    with pytest.raises(HeadstartError, match=cause):
        study(tmp_path, text)


def test_runs_of_unequal_length_are_compared_at_an_equal_budget(tmp_path):
    found = study(tmp_path, CLEAN + "ppo,1,9000,500\n")
    assert found.values("ppo", "final").tolist() == [-10, -12.5]
    assert "up to 1,000" in found.text()


def test_several_episodes_at_one_step_give_their_mean(tmp_path):
    found = study(tmp_path, CLEAN + "ppo,1,1000,-7.5\n")
    assert found.values("ppo", "final").tolist() == [-10, -10]
    assert "averaged" in found.text()


def curves(tuned_steps, scratch_steps=lambda seed: range(0, 101, 10)):
    """Scratch climbs from 0 to 100 in 100 steps. What is tuned starts at 40, and gains 0.1 with each step."""
    rows = [("scratch", seed, at, at + seed) for seed in range(5) for at in scratch_steps(seed)]
    for seed in range(5):
        steps = tuned_steps(seed)
        rows += [("tuned", seed, at, 40 + (at - steps[0]) / 10 + seed) for at in steps]
    return pd.DataFrame(rows, columns=["method", "seed", "steps", "score"]).to_csv(index=False)


@pytest.mark.parametrize(
    "offset",
    [lambda seed: 50, lambda seed: 5, lambda seed: 5000, lambda seed: 30 + 17 * seed, lambda seed: 50 * (seed % 2)],
)
def test_a_counter_that_continues_from_the_sources_starts_again(tmp_path, offset):
    found = study(tmp_path, curves(lambda seed: range(offset(seed), offset(seed) + 101, 10)))
    assert found.values("tuned", "auc").tolist() == pytest.approx([45, 46, 47, 48, 49])
    assert "source's counter" in found.text()


def test_a_short_fine_tuning_after_a_long_source_starts_again(tmp_path):
    found = study(tmp_path, curves(lambda seed: range(1000, 1021, 5)))
    assert (found.span, found.verdicts) == ((0, 20), {"tuned": "helped"})


def test_longer_rollouts_are_no_continued_counter(tmp_path):
    found = study(tmp_path, curves(lambda seed: range(20, 121, 20), lambda seed: range(10, 111, 10)))
    assert found.span == (20, 110)


@pytest.mark.parametrize("start", [20, 50])
def test_a_late_start_that_could_be_lost_rows_is_refused(tmp_path, start):
    with pytest.raises(HeadstartError, match=f"'tuned' at seed 0 starts at {start}"):
        study(tmp_path, curves(lambda seed: range(start, 101, 10)))


def test_a_coarse_curve_hides_neither_a_counter_nor_a_dead_run(tmp_path):
    assert study(tmp_path, curves(lambda seed: range(50, 126, 25), lambda seed: range(0, 101, 25))).span == (0, 75)
    with pytest.raises(HeadstartError, match="'tuned' at seed 2 ends at 48"):
        study(tmp_path, curves(lambda seed: [0, 25, 48] if seed == 2 else range(0, 101, 25)))


def test_a_log_that_begins_with_its_sources_training_is_refused(tmp_path):
    text = curves(lambda seed: range(0, 201, 10))
    assert study(tmp_path, text).span == (0, 100)
    with pytest.raises(HeadstartError, match="the source's own training"):
        study(tmp_path, text.replace("tuned,0,0,40", "tuned,0,0,0"))


def test_a_run_that_left_no_log_is_named_and_a_torn_line_is_not(tmp_path):
    for method in "scratch", "tuned":
        (tmp_path / method / "plots").mkdir(parents=True)
        for seed in range(2):
            (run := tmp_path / method / f"seed{seed}").mkdir()
            (run / "progress.csv").write_text("rollout/ep_rew_mean,time/total_timesteps\n1,100\n2,200\n3,30")
    assert read(tmp_path).span == (100, 200)
    (tmp_path / "tuned" / "seed2").mkdir()
    with pytest.raises(HeadstartError, match="seed2 holds no log"):
        read(tmp_path)


@pytest.mark.parametrize("dead", [[4], [0, 1, 2]])
@pytest.mark.parametrize("end", [0, 10, 90])
def test_runs_that_died_early_are_named(tmp_path, dead, end):
    text = curves(lambda seed: range(0, 101, 10), lambda seed: range(0, 1 + (end if seed in dead else 100), 10))
    with pytest.raises(HeadstartError, match=".*".join(f"'scratch' at seed {seed} ends at {end}" for seed in dead)):
        study(tmp_path, text)


def test_a_budget_of_episodes_is_judged_along_them(tmp_path):
    def ends(seed):
        return np.cumsum([30 + 40 * seed, 20, 5, 5])

    found = study(tmp_path, curves(ends, ends))
    assert (found.axis, found.span) == ("episodes", (1, 4))


def test_a_late_start_is_noted(tmp_path):
    assert "from 500 steps, where 'ppo' at seed 1" in study(tmp_path, CLEAN.replace("ppo,1,0", "ppo,1,500")).text()
