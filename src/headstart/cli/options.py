"""Every option that commands share, declared once, and the parsing of their values."""

import ast
import contextlib
import decimal
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from headstart.core.errors import HeadstartError

_SUFFIXES = {"k": 10**3, "m": 10**6, "g": 10**9, "b": 10**9}
_WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": float("inf"), "-inf": -float("inf")}


def count(text: str) -> int:
    """A whole number such as 5000, 5,000, 200k, 1.5M or 2e6."""
    digits = str(text).strip().lower().replace("_", "")
    scale = _SUFFIXES.get(digits[-1:], 1)
    first, *thousands = (digits[:-1] if scale > 1 else digits).split(",")
    with contextlib.suppress(decimal.DecimalException):
        number = decimal.Decimal(first + "".join(thousands)) * scale
        if all(len(group) == 3 for group in thousands) and abs(number) < 2**63 and number % 1 == 0:
            return int(number)
    raise typer.BadParameter(f"{text!r} is not a count such as 5000, 200k or 1.5M.")


def pairs(option: str, texts: list[str]) -> dict[str, str]:
    """The NAME=VALUE texts of a repeated option."""
    found: dict[str, str] = {}
    for text in texts:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals):
            raise HeadstartError(f"--{option.replace('_', '-')} takes NAME=VALUE, not {text!r}")
        if found.setdefault(name, value) != value:
            raise HeadstartError(f"--{option.replace('_', '-')} gives {name} two values; keep one")
    return found


def keywords(option: str, texts: list[str]) -> dict[str, Any]:
    """KEY=VALUE texts, where a value is a Python literal, true, false or none, or else text."""
    return {key: _literal(value) for key, value in pairs(option, texts).items()}


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _WORDS.get(text.lower(), text)


def _names(option: str, texts: list[str]) -> list[str]:
    return [name for text in texts for name in text.replace(",", " ").split()]


def option(kind: Any, metavar: str, help: str, *flags: str) -> Any:
    """The annotation of an option that is None unless it is typed."""
    parser = count if kind is int else None
    return Annotated[kind | None, typer.Option(*flags, metavar=metavar, help=help, parser=parser, show_default=False)]


def output(metavar: str, help: str) -> Any:
    """The option -o, which means something different to each command."""
    return option(Path, metavar, help, "-o", "--output")


OPTIONS = {
    "seed": option(int, "N", "Decides every random number. Default: 0."),
    "workers": option(int, "N", "Cores to use; results do not depend on it. Default: all."),
    "method": option(str, "NAME", "How to transfer. Default: auto. On maps, zeros is plain Q-learning."),
    "methods": option(list[str], "A,B", "What to compare with scratch. Default: auto.", "--methods", "--method"),
    "seeds": option(int, "N", "Runs of each method. Default: 10, or 40 trips drawn on a map."),
    "metric": option(str, "NAME", "What is judged: auc (default), final, jumpstart or steps_to_threshold."),
    "threshold": option(float, "SCORE", "The score to reach. Default: near scratch's final score."),
    "score": option(str, "NAME", "The logs' column or tag that holds the score."),
    "baseline": option(str, "NAME", "The method that the others are judged against. Default: scratch."),
    "cluster": option(str, "ADDRESS", "Run on this Dask scheduler."),
    "learner": option(str, "NAME", "actor-critic (default), cma (on compiled tasks) or near; on maps, planning or q."),
    "steps": option(int, "N", "The budget in environment steps. Default: 100k, or 10M on a compiled task."),
    "until": option(float, "SCORE", "Stop once the policy is shown to score this."),
    "minutes": option(float, "N", "Stop after this long."),
    "units": option(int, "N", "Fix the number of units that learn. Default: the learner's choice."),
    "test_episodes": option(int, "N", "Held-out episodes for each point of the curve."),
    "env": option(list[str], "KEY=VALUE", "A keyword for the environment. Repeatable."),
    "source_env": option(list[str], "KEY=VALUE", "A keyword for the source's environment. Repeatable."),
    "source_task": option(str, "TASK", "A Stable-Baselines3 agent's old environment, to learn the mapping from."),
    "source_steps": option(int, "N", "The source's budget. Default: as --steps."),
    "mapping": option(Path, "FILE", "A saved mapping to use."),
    "input": option(list[str], "TARGET=SOURCE", "Which source input a target input is. Repeatable."),
    "action": option(list[str], "TARGET=SOURCE", "Which source action a target action is. Repeatable."),
    "episodes": option(int, "N", "Maps: episodes to learn for. Default: 5, or 100 under q."),
    "source_episodes": option(int, "N", "Maps: episodes on each source map."),
    "epsilon": option(float, "P", "Maps: the chance of a random move. Default: 0, or 0.2 under q."),
    "atoms": option(int, "N", "Maps: the most patches that a dictionary keeps."),
    "add_to": option(Path, "FILE", "Maps: a dictionary to add these maps to."),
    "start": option(str, "ROW,COLUMN", "Maps: the start, from 0 at the top left; on a ROS map also as 1.5m,-2m."),
    "goal": option(str, "ROW,COLUMN", "Maps: the goal, in the same form. compare draws a missing start or goal."),
    "scenario": option(Path, "FILE", "Maps: a MovingAI .scen file that gives the start and goal."),
    "row": option(int, "N", "Maps: the row of that file, from 0."),
    "cell_size": option(float, "METRES", "Maps: downsample a ROS map to cells of this size."),
}
RUNNING = ("seed", "workers")
FINDING = ("env", "start", "goal", "scenario", "row", "cell_size")
LEARNING = ("learner", "steps", "units", "test_episodes", "episodes", "epsilon")
STOPPING = ("until", "minutes")
MAPPING = ("mapping", "input", "action")

_REPEATED: dict[str, Callable[[str, list[str]], Any]] = {
    "env": keywords,
    "source_env": keywords,
    "input": pairs,
    "action": pairs,
    "methods": _names,
}


def parameter(name: str, annotation: Any = None, default: Any = None) -> inspect.Parameter:
    """An option as Typer reads it from a signature."""
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation or OPTIONS[name])


def given(values: dict[str, Any]) -> dict[str, Any]:
    """The values that were typed, as the Python keywords take them. The rest keep Python's defaults."""
    typed = {name: value for name, value in values.items() if value is not None}
    return typed | {name: parse(name, typed[name]) for name, parse in _REPEATED.items() if name in typed}
