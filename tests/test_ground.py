"""Errors, random streams, text, the run record and the cache of compiled code."""

import os
import subprocess
import sys

import numpy as np
import pytest

from headstart.core.errors import HeadstartError, between, one_of, whole
from headstart.core.run import Curve
from headstart.core.streams import key, stream
from headstart.core.text import short


def test_an_error_is_one_line():
    assert str(HeadstartError("first\n   second\r\nthird")) == "first second third"


def test_an_unknown_name_lists_the_likeliest_first():
    assert one_of("method", "auto", ["scratch", "auto"]) == "auto"
    with pytest.raises(HeadstartError, match=r"unknown method 'atuo'; choose from auto, scratch$"):
        one_of("method", "atuo", ["scratch", "auto"])
    with pytest.raises(HeadstartError, match=r"10, 11, \.\.\.$"):
        one_of("input", ["a list"], dict.fromkeys(map(str, range(99))))


def test_numbers_in_range():
    assert [whole("steps", value) for value in (2e6, np.int8(3), 10**15)] == [2_000_000, 3, 10**15]
    assert type(whole("seed", np.int64(0), least=0)) is int and between("rate", 1, 0, 1) == 1


@pytest.mark.parametrize("value", [0, 1.5, -3, True, "7", None, np.nan, np.inf, 10**400])
def test_numbers_out_of_range(value):
    with pytest.raises(HeadstartError, match="steps must be a whole number from 1 to"):
        whole("steps", value)
    with pytest.raises(HeadstartError, match=r"rate must be a number from 0\.5 to 1"):
        between("rate", value, 0.5, 1)


def test_streams_depend_on_their_names_alone():
    assert stream(0, "test", 3).random() == stream(np.int64(0), "test", np.int32(3)).random()
    assert len({key(0), key(1), key(0, 1), key(0, "a", 12), key(0, "a", 1, 2), key(0, "a1", 2)}) == 6
    assert key(0, "test") == 7886241439700792003  # saved runs and published figures rest on it


@pytest.mark.parametrize(("count", "text"), [(0, "0"), (950, "950"), (12_500, "12.5k"), (999_999, "1M"), (-2e9, "-2G")])
def test_short_counts(count, text):
    assert short(count) == text


def test_a_curves_position_follows_its_axis():
    steps, score = np.array([40, 70]), np.zeros(2)
    assert Curve(steps, score).position.tolist() == [40, 70]
    assert Curve(steps, score, "episodes").position.tolist() == [1, 2]


def answer_of(folder, **environment):
    """What a small compiled function gives in a new process, and whether it came from the disk."""
    (folder / "caller.py").write_text(
        "from headstart.core.jit import compiled\nfrom callee import number\n"
        "answer = compiled(lambda: number())\nprint(answer(), len(answer.stats.cache_hits))\n"
    )
    others = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    return subprocess.check_output([sys.executable, "-B", "caller.py"], cwd=folder, env=others | environment).split()


def write_callee(folder, number):
    (folder / "callee.py").write_text(f"from headstart.core.jit import inlined\nnumber = inlined(lambda: {number})\n")


def test_the_cache_notices_a_neighbouring_file_and_survives_damage(tmp_path):
    write_callee(tmp_path, 1)
    assert [answer_of(tmp_path), answer_of(tmp_path)] == [[b"1", b"0"], [b"1", b"1"]]
    for file in tmp_path.rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:30])
    assert answer_of(tmp_path) == [b"1", b"0"]
    write_callee(tmp_path, 2)
    assert answer_of(tmp_path) == [b"2", b"0"]


def test_code_runs_where_no_cache_can_be_written(tmp_path):
    write_callee(tmp_path, 3)
    (blocked := tmp_path / "__pycache__").touch()  # a file in a folder's place stops even the root user
    assert answer_of(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == [b"3", b"0"]
