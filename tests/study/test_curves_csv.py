import io
import re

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
    "accounting": re.sub(r"-([\d.]+)", r"(\1)", CLEAN).replace("(10.0)", "10.0-"),
    "invisible": CLEAN.replace("ppo,0,0", "\x1b[32mppo\x1b[0m\u200b,0,0").replace("ppo,1,0", '"ppo\n",1,0'),
    "full width": CLEAN.replace("ppo,1,0,-30", "\uff50po,1,0,\uff0d\uff130"),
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
        (CLEAN.replace("score", "loss"), "no column score"),
        (CLEAN.replace("scratch", "dqn"), "baseline named scratch"),
        (CLEAN.replace("-60.0", "nan"), "line 5: score 'nan'"),
        (CLEAN.replace("-60.0", "1e308"), "line 5: score '1e308'"),
        (CLEAN.replace("-60.0", "10²"), "line 5: score '10²'"),
        (CLEAN + "#2,0,0,3\n", "line 10: it could be a comment"),
        (CLEAN.replace("-60.0", ""), "line 5: no score"),
        (CLEAN.replace("-60.0", "-60,0"), "line 5: more cells"),
        (CLEAN + "ppo,1,1000,3\n", "line 10: ppo at seed 1 already has"),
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


def test_a_late_start_is_noted(tmp_path):
    assert "from 500 steps, where 'ppo' at seed 1" in study(tmp_path, CLEAN.replace("ppo,1,0", "ppo,1,500")).text()
