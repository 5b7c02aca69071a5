"""A study's summary in words and as a table, for the terminal and the page alike."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from headstart.core.text import short
from headstart.study.metrics import METRICS

Row = dict[str, Any]


def number(value: float | None, sign: str = "") -> str:
    """A score in four significant digits, or whole if it is larger."""
    if value is None:
        return "-"
    return f"{value:{sign},.0f}" if 1000 <= abs(value) < 1e12 else f"{round(value, 8) + 0.0:{sign}.4g}"


def title(summary: Row) -> str:
    """What was compared."""
    return f"{summary['source']} to {summary['target']}" if "source" in summary else summary["target"]


def design(summary: Row) -> str:
    """How it was compared."""
    seeds = sorted({row["seeds"] for row in summary["methods"].values()})
    counted = f"{seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else str(seeds[0])
    runs = f"{counted} {'seed' if seeds == [1] else 'seeds'} of {short(summary['span'][1])} {summary['axis']}"
    together = " that hold together" if len(summary["methods"]) > 2 else ""
    return f"{runs}, judged on {METRICS[summary['metric']]} against scratch, with 95% intervals{together}."


def sentence(row: Row, scratch: Row, metric: str, threshold: float) -> str:
    """The grounds for one method's verdict, and what follows from it."""
    effect = f"{METRICS[metric].capitalize()} {number(row['effect'], '+')}"
    if row["interval"] is None:
        return f"{effect}, but one seed gives no verdict: run at least 5."
    if metric == "steps_to_threshold" and not row["reached"] + scratch["reached"]:
        return f"No run reached {number(threshold)}: give a lower threshold, or a larger budget."
    low, high = (number(end, "+") for end in row["interval"])
    if row["verdict"] != "inconclusive":
        outcome = _race(row, scratch, number(threshold))
    elif row["more_seeds"] is None:
        outcome = "The difference is too small for even 1,000 seeds to settle."
    else:
        outcome = (
            f"If that difference is real, about {5 * math.ceil(row['more_seeds'] / 5)} more seeds would settle it."
        )
    return f"{effect} ({low} to {high}). {outcome}"


def _race(row: Row, scratch: Row, threshold: str) -> str:
    ours, theirs = row["steps_to_threshold"], scratch["steps_to_threshold"]
    if ours is None or theirs is None or all(2 * arm["reached"] <= arm["seeds"] for arm in (row, scratch)):
        counts = f"{row['reached']} of {row['seeds']} runs, and scratch in {scratch['reached']} of {scratch['seeds']}"
        return f"It reached {threshold} in {counts}."
    if ours == 0 and theirs > 0:
        return f"It starts at {threshold} or better, which takes scratch {_steps(scratch)} steps."
    if theirs == 0 or f"{ours / theirs:.1f}" == "1.0":
        return f"It reached {threshold} in {_steps(row)} steps, and scratch in {_steps(scratch)}."
    times = max(ours / theirs, theirs / ours)
    ratio = f"{times:,.{int(times < 10)}f} times {'fewer' if ours < theirs else 'more'} steps"
    return f"It reached {threshold} in {ratio} than scratch ({_steps(row)} against {_steps(scratch)})."


def _steps(row: Row, key: str = "steps_to_threshold") -> str:
    """A mean that counts some run as stopping at the budget is only a lower bound."""
    if row[key] is None:
        return "-"
    return (">" if row["reached"] < row["seeds"] else "") + short(row[key])


def table(summary: Row) -> list[list[str]]:
    """One column for each method and one row for each measure, with their headings."""
    rows = summary["methods"].values()
    measures = {
        "area under the curve": [number(row["auc"]) for row in rows],
        "final score": [number(row["final"]) for row in rows],
        "jumpstart": [number(row["jumpstart"] if row["verdict"] else None, "+") for row in rows],
        "transfer ratio": [number(row["transfer_ratio"] if row["verdict"] else None, "+") for row in rows],
        f"runs that reached {number(summary['threshold'])}": [f"{row['reached']}/{row['seeds']}" for row in rows],
        "steps to reach it": [_steps(row) for row in rows],
        "with the source's steps": [_steps(row, "steps_to_threshold_with_source") for row in rows],
        "interquartile mean": [number(row["iqm"]) for row in rows],
        "probability of improvement": [number(row.get("probability_of_improvement")) for row in rows],
    }
    return [["", *summary["methods"]], *([name, *cells] for name, cells in measures.items())]


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table as text: the first column to the left, and the others to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("   ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in rows)


def text(summary: Row) -> str:
    """The whole summary, verdicts first."""
    verdicts = [
        f"{method}: {row['verdict']}\n" + _wrapped(row["sentence"], "  ", "  ")
        for method, row in summary["methods"].items()
        if row["verdict"]
    ]
    notes = "\n".join(_wrapped(note, "- ", "  ") for note in summary["notes"])
    heading = f"{title(summary)}\n{design(summary)}"
    return "\n\n".join(filter(None, [heading, "\n".join(verdicts), aligned(table(summary)), notes]))


def _wrapped(paragraph: str, first: str, rest: str) -> str:
    return textwrap.fill(paragraph, 100, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)
