"""Each example runs, at a small budget."""

import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def output(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    return output


def test_the_robot_keeps_its_old_sensors_and_gets_a_verdict(run):
    text = run("robot.py", "600")
    assert "its input velocity[1] <- velocity[1]" in text and "<- wind" not in text
    assert re.search("auto: (helped|hurt|inconclusive)", text)


def test_a_stable_baselines3_agent_moves_to_the_new_cart(run):
    text = run("sb3_source.py", "2000")
    assert re.search(r"input obs\[0\] <- 0.0\d+ \* obs\[2\]", text) and "action[1] <- its action[0]" in text
    assert Path("ppo_new_cart.zip").exists() and Path("small_cart.npz").exists()


def test_the_lander_learns_and_scores_alike_in_python(run):
    first, last, in_python = map(float, re.findall(r"-?\d+\.\d", run("compiled_task.py", "1000000")))
    assert last > first + 2 and in_python == pytest.approx(last, abs=1)


def test_the_cleaning_robot_finds_a_route_on_its_new_floor(run):
    best, learned = map(float, re.findall(r"route costs ([\d.]+)\.", run("floor_plan.py")))
    assert best <= learned < 1.5 * best and Path("floor_plan.png").exists()
