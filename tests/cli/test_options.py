import pytest
import typer

from headstart import HeadstartError
from headstart.cli import options, terminal


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("0", 0),
        ("200k", 200_000),
        ("1.5M", 1_500_000),
        ("4.1m", 4_100_000),
        ("2e6", 2 * 10**6),
        ("5,000", 5000),
        ("1_000", 1000),
    ],
)
def test_counts(text, number):
    assert options.count(text) == number


@pytest.mark.parametrize("text", ["", "k", "1.5", "1,5k", "many", "nan", "inf", "1e999999999"])
def test_what_is_not_a_count(text):
    with pytest.raises(typer.BadParameter):
        options.count(text)


def test_keywords_are_literals_or_text():
    texts = [
        "g=1e-3",
        "slippery=false",
        "fast=True",
        "map_name=8x8",
        "size=(2, 3)",
        "url=a=b",
        "code=print(1)",
        "cap=none",
    ]
    assert options.keywords("env", texts) == {
        "g": 0.001, "slippery": False, "fast": True, "map_name": "8x8", "size": (2, 3),
        "url": "a=b", "code": "print(1)", "cap": None,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("texts", "message"), [(["g"], "--source-env takes NAME=VALUE"), (["g=1", "g=2"], "two values")]
)
def test_mistakes_in_pairs(texts, message):
    with pytest.raises(HeadstartError, match=message):
        options.pairs("source_env", texts)


def test_without_a_terminal_progress_is_an_occasional_line(monkeypatch, capsys):
    clock = iter([0, 5, 20, 21])
    monkeypatch.setattr(terminal.time, "monotonic", lambda: next(clock))
    with terminal.progress("Training") as progress:
        for done in 0, 10, 25, 26:
            progress(done, 100)
    assert capsys.readouterr() == ("", "Training: 25%, 0:01:00 left\n")
