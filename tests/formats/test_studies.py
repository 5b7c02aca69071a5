"""Study folders of each format. Their pages are as written, but for the pictures inside them."""

import json
import shutil
from pathlib import Path

import pytest

import headstart as hs

SAMPLES = Path(__file__).parent


@pytest.mark.parametrize("name", ["study-1", "map-study-1", "study-2", "map-study-2"])
def test_a_study_opens_with_its_numbers_and_policies(tmp_path, name):
    folder = shutil.copytree(SAMPLES / name, tmp_path / name)
    saved, report = json.loads((folder / "summary.json").read_text()), hs.read_study(folder)
    for method, row in saved["methods"].items():
        row.pop("sentence", None)
        for key, value in row.items():
            assert report.summary()["methods"][method][key] == pytest.approx(value), key
    assert (report.summary()["notes"], report.summary()["random"]) == (saved["notes"], saved.get("random"))
    assert "What was transferred" in (folder / "report.html").read_text()
    assert list(report.study.best) == list(saved["methods"])
    assert report.study.source is not None


def test_a_study_of_format_1_is_not_mixed_with_new_runs(tmp_path):
    folder = shutil.copytree(SAMPLES / "study-1", tmp_path / "study")
    with pytest.raises(hs.HeadstartError, match="runs of an earlier headstart"):
        hs.compare("CartPole-v1", "CartPole-v1", learner="cma", steps=3000, seeds=3, test_episodes=4, output=folder)
    assert (folder / "study.json").read_bytes() == (SAMPLES / "study-1/study.json").read_bytes()


def test_rows_appended_to_curves_of_format_1_are_judged(tmp_path):
    folder = shutil.copytree(SAMPLES / "study-1", tmp_path / "study")
    with (folder / "curves.csv").open("a") as file:
        file.writelines(f"theirs,{seed},{steps},500\n" for seed in range(2) for steps in (0, 3000))
    assert "theirs" in hs.read_study(folder).verdicts
