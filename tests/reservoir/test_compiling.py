"""Users' compiled tasks: what they may write, what they are told when they may not, and that edits take effect."""

import enum
import math
import os
import runpy
import subprocess
import sys
from dataclasses import dataclass
from math import pi, sin

import numba
import numpy as np
import pytest
from reservoir.toys import keys, play, recorded

import headstart as hs
from headstart.reservoir.kernel.specialise import reached
from headstart.reservoir.network import Network, Scaler
from headstart.rollout.batch import RolloutBatch, Sarsa
from headstart.tasks.resolve import resolve
from headstart.tasks.user_code import fingerprint


@dataclass(frozen=True)
class Physics:
    gravity: float = 9.8


class Move(enum.IntEnum):
    REST = 1


PHYSICS, TABLE, GRID = Physics(), np.array([1.5, -2.5, 3.5]), [[0, 1], [1, 0], [-1, -1]]
FORCES, MOVES = (-0.5, 0, 0.5), ((0, 1), (1, 0), (-1, 0))
WORKED, DRAWN = 14, 5


def wrapped(angle, half=pi):
    return (angle + half) % (2 * half) - half


def reset_sampler(state, random):
    state[:3] = 0.3, 0, -1.0


def step_sampler(state, action, random):
    x, y = state[:2]
    dx, dy = MOVES[action]
    state[0], state[1] = wrapped(0.5 * x + dx + FORCES[action] + (y, 0, -y)[action]), np.clip(0.5 * y + dy, -1, 0.75)
    state[2] = sin(x) * PHYSICS.gravity + np.cos(y) + math.atan2(y, 2) + math.exp(-(x**2)) + np.sqrt(abs(y) + 1)
    state[3] = (action - 4) // 2 + (action - 4) % 3 + action / 2 + 2**action + math.floor(TABLE[action])
    state[4] = GRID[action][1] + [-1.0, 0.0, 1.0][action] + (action == Move.REST) + (action in (0, 2))
    state[5:8] = state[4:7]
    state[8] = sum(state[:3]) + max(state[:2]) + min(max(x, -1), 1) + math.fmod(TABLE[action], 2)
    state[9] = 0
    for i, value in enumerate(state[:4]):
        state[9] += i * value
    count = 0
    while count * count < 2 * action:
        count += 1
    state[10] = count + len(state) + np.linalg.norm(np.array([x, y]))
    state[(11, 12, 13)[action]] += 1
    state[14], state[15], state[16] = random.random(), random.uniform(-2, 6), random.integers(3)
    state[17], state[-1] = random.integers(-2, 2), random.normal(1, 2)
    return action - 1, state[11] >= 8


def compiled_task(step=step_sampler, reset=reset_sampler, size=WORKED + DRAWN):
    inputs = {f"s{i}": (-9, 9) for i in range(size)}
    return resolve(hs.CompiledTask("Sampler", inputs, ["a", "b", "c"], reset, step, max_steps=30))


def played(task, episodes):
    network = Network.blank(3, Scaler.declared(task))
    return recorded(task, RolloutBatch.of([network], keys(episodes), sarsa=Sarsa(epsilon=1)))[1]


def test_natural_python_agrees_with_its_compiled_form():
    task = compiled_task()
    transitions, env, over = played(task, 20), task.make(), True
    for t, inputs in enumerate(transitions.inputs):
        assert over == (transitions.clock[t] == 0)
        if over:
            observation, _ = env.reset()
        np.testing.assert_allclose(inputs[:WORKED], observation[:WORKED], atol=1e-4)
        observation, reward, terminated, truncated, _ = env.step(transitions.actions[t, 0])
        assert reward == transitions.rewards[t]
        over = terminated or truncated


def test_other_code_in_the_process_keeps_numbas_own_rule_for_tuples():
    played(compiled_task(), 1)
    with pytest.raises(numba.TypingError):
        numba.njit(lambda index: FORCES[index])(1)


def test_random_draws_have_numpys_distributions_and_are_independent():
    transitions = played(compiled_task(), 1000)
    draws, random = transitions.inputs[transitions.clock > 0, WORKED:], np.random.default_rng(0)
    makers = [(random.uniform, 0, 1), (random.uniform, -2, 6), (random.integers, 0, 3), (random.integers, -2, 2)]
    levels = [0.02, 0.2, 0.4, 0.6, 0.8, 0.98]
    for column, (make, *arguments) in zip(draws.T, [*makers, (random.normal, 1, 2)], strict=True):
        expected = make(*arguments, 200_000)
        np.testing.assert_allclose(np.quantile(column, levels), np.quantile(expected, levels), atol=expected.std() / 15)
    assert set(draws[:, 2]) == {0, 1, 2} and set(draws[:, 3]) == {-2, -1, 0, 1}
    together = np.column_stack([draws, np.roll(draws, 1, axis=0), transitions.actions[transitions.clock > 0]])
    assert np.abs(np.corrcoef(together.T) - np.eye(11)).max() < 0.04


SETTINGS = {"gravity": 9.8}


def reads_a_dict(state, action, random):
    return SETTINGS["gravity"], False


def misspelt(x):
    return math.cosine(x)


def calls_a_helper(state, action, random):
    return misspelt(state[0]), False


def calls_a_bad_helper(state, action, random):
    return reads_a_dict(state, action, random)


def draws_globally(state, action, random):
    return np.random.uniform(0, 1), False  # noqa: NPY002


@pytest.mark.parametrize(
    ("step", "culprit", "cause"),
    [
        (calls_a_bad_helper, reads_a_dict, "SETTINGS"),
        (calls_a_helper, misspelt, "cosine"),
        (draws_globally, draws_globally, "the `random` argument"),
    ],
)
def test_an_error_in_compiling_names_the_users_line(step, culprit, cause):
    line = culprit.__code__.co_firstlineno + 1
    with pytest.raises(hs.HeadstartError, match=f"at test_compiling.py, line {line}: .*{cause}"):
        played(compiled_task(step), 1)


def test_a_step_of_the_wrong_form_is_told_the_right_one():
    with pytest.raises(hs.HeadstartError, match=r"step\(state, action, random\) -> \(reward, terminated\)"):
        played(compiled_task(lambda state, action, random: (1.0, False, False)), 1)


def step_faulty(state, action, random):
    if action == 3:
        state[int(state[0]) + 3] = 1.0
    if action == 1:
        state[1] = math.nan
    return TABLE[10**9 + int(state[0])] if action == 2 else math.inf if action == 4 else 0.0, False


@pytest.mark.parametrize(
    ("action", "message"), [(1, "input that is NaN"), (2, "out of bounds"), (3, "wrote past"), (4, "reward")]
)
def test_a_fault_while_playing_is_named(action, message):
    inputs = dict.fromkeys("xyz", (-1, 1))
    task = resolve(hs.CompiledTask("Faulty", inputs, list("abcde"), reset_sampler, step_faulty, max_steps=5))
    network = Network.blank(5, Scaler.declared(task))
    network.w_out[action, 0] = 1
    with pytest.raises(hs.HeadstartError, match=message):
        play(task, RolloutBatch.of([network], keys(3)))


HELPER = """
import collections
import enum
from math import floor as rounded
FACTOR, PAIR = 2.0, collections.namedtuple("Pair", "first second")(0.0, 9.0)
class Kind(enum.IntEnum):
    PLAIN = 5
def doubled(x):
    return FACTOR * x + rounded(PAIR.first)
"""
TASK = """
import types
import numpy as np
import headstart as hs
import editable_helper
from editable_helper import Kind

CONSTANT, ARRAY, LIST, SETTINGS = 10.0, np.array([100.0, 200.0]), [300.0], types.SimpleNamespace(mass=400.0)

def shifted(x, shift=7.0):
    return (lambda y: y + 11.0)(x) + shift

def make(captured):
    def step(state, action, random):
        total = CONSTANT + ARRAY[1] + LIST[0] + SETTINGS.mass + captured + Kind.PLAIN.value
        return total - editable_helper.doubled(shifted(1.0)), True
    return step

def reset(state, random):
    pass

step = make(1000.0)
TASK = hs.CompiledTask("Editable", {"x": (0, 1)}, ["go"], reset, step, max_steps=1)
"""
TOTAL = 10 + 200 + 300 + 400 + 1000 + 5 - 2 * (1 + 11 + 7)


def write_task(folder, old="", new=""):
    assert old in TASK + HELPER
    (folder / "editable.py").write_text(TASK.replace(old, new))
    (folder / "editable_helper.py").write_text(HELPER.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("total -", "total +"),
        ("= 10.0", "= 20.0"),
        ("200.0", "201.0"),
        ("300.0", "301.0"),
        ("400.0", "401.0"),
        ("1000.0", "1001.0"),
        ("7.0", "8.0"),
        ("11.0", "12.0"),
        ("PAIR = 2.0", "PAIR = 3.0"),
        ("first second", "second first"),
        ("FACTOR * x", "FACTOR / x"),
        ("floor", "ceil"),
        ("PLAIN = 5", "PLAIN = 6"),
    ],
)
def test_any_edit_changes_the_fingerprint(tmp_path, monkeypatch, old, new):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def name(*edit):
        write_task(tmp_path, *edit)
        found = fingerprint(reached([runpy.run_path(tmp_path / "editable.py")["step"]]))
        del sys.modules["editable_helper"]
        return found

    assert name() == name() != name(old, new)


PLAY = """
from headstart.rollout.random_play import warm_up
from headstart.tasks.resolve import resolve
print(*warm_up(resolve("editable.py:TASK"), 0, 1).rewards)
"""


def test_the_disk_cache_is_used_and_is_never_stale(tmp_path):
    cache = tmp_path / "cache"

    def reward():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        printed = subprocess.check_output([sys.executable, "-Bc", PLAY], cwd=tmp_path, env=environment)
        return float(printed), {file: file.stat().st_mtime_ns for file in cache.rglob("*.nb?")}

    write_task(tmp_path)
    first, files = reward()
    assert first == TOTAL and files
    assert reward() == (TOTAL, files)
    write_task(tmp_path, "PAIR = 2.0", "PAIR = 3.0")
    assert reward()[0] == TOTAL - 19
