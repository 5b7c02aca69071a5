import json

import pytest

import headstart as hs


def test_the_quick_reproduction(tmp_path):
    result = hs.reproduce("sparse", quick=True, workers=2, output=tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["first_episode"] == hs.reproduce("sparse", quick=True, workers=1).summary()["first_episode"]
    first = summary["first_episode"]["steps"]
    assert 3000 < first["scratch"]["all"] < 14_000  # as in the paper's Table I
    assert first["mean"]["all"] < first["scratch"]["all"] / 12
    assert "13,238" in result.text()
    assert {file.name for file in tmp_path.glob("*.png")} == {f"figure-{number}.png" for number in range(5, 16)}


@pytest.mark.parametrize("name", ["summary.json", "report.html", "figure-5.png"])
def test_a_strangers_file_is_not_replaced(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(hs.HeadstartError, match="would be lost"):
        hs.reproduce("sparse", quick=True, output=tmp_path)
