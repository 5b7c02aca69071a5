"""A study's summary in words and as a table, for the terminal and the page alike."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

from headstart.core.text import short
from headstart.study.metrics import METRICS

Row = dict[str, Any]


class Context(NamedTuple):
    """What a verdict's sentence needs beside the two methods' rows."""

    baseline: str
    metric: str
    threshold: float
    paired: bool
    noisy: bool
    unchanged: float | None
    unbeaten: float | None  # the score of random play, if no method beat it


def number(value: float | None, sign: str = "") -> str:
    """A score in three significant digits, or whole if it is larger."""
    if value is None:
        return "-"
    return f"{value:{sign},.0f}" if 100 <= abs(value) < 1e12 else f"{round(value, 8) + 0.0:{sign}.3g}"


def title(summary: Row) -> str:
    """What was compared."""
    return f"{summary['source']} to {summary['target']}" if "source" in summary else summary["target"]


def design(summary: Row) -> str:
    """How it was compared."""
    seeds = sorted({row["seeds"] for row in summary["methods"].values()})
    counted = f"{seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else str(seeds[0])
    runs = f"{counted} {'seed' if seeds == [1] else 'seeds'} of {short(summary['span'][1])} {summary['axis']}"
    together = " that hold together" if len(summary["methods"]) > 2 else ""
    against = summary["baseline"] + ", seed by seed" * summary["paired"]
    return f"{runs}, judged on {METRICS[summary['metric']]} against {against}, with 95% intervals{together}."


def sentence(row: Row, baseline: Row, context: Context) -> str:
    """The grounds for one method's verdict, what follows from it, and how it compares with doing nothing."""
    parts = [_grounds(row, baseline, context)]
    if context.unchanged is not None:
        parts.append(_against_unchanged(row, context.unchanged))
    if context.unbeaten is not None:
        parts.append(f"No method beat random play, which scores {number(context.unbeaten)}.")
    return " ".join(parts)


def _grounds(row: Row, baseline: Row, context: Context) -> str:
    effect = f"{METRICS[context.metric].capitalize()} {number(row['effect'], '+')}"
    if row["interval"] is None:
        return f"{effect}, but one seed gives no verdict: run at least 5."
    if context.metric == "steps_to_threshold" and not row["reached"] + baseline["reached"]:
        return f"No run reached {number(context.threshold)}: give a lower threshold, or a larger budget."
    low, high = (number(end, "+") for end in row["interval"])
    if row["verdict"] == "inconclusive" and row["more_seeds"] is None:
        outcome = "The difference is too small for even 1,000 seeds to settle."
    elif row["verdict"] == "inconclusive":
        more = 5 * math.ceil(row["more_seeds"] / 5)
        outcome = f"If that difference is real, about {more} more seeds would settle it."
    elif context.paired and context.metric != "steps_to_threshold":  # one threshold does not suit every seed's trip
        share = row["transfer_ratio"] or 0
        outcome = f"Its episodes cost {_share(abs(share))} {'less' if share > 0 else 'more'} than {context.baseline}'s."
    elif context.noisy and context.metric != "steps_to_threshold":
        outcome = f"It averaged {number(row['auc'])} while learning, and {context.baseline} {number(baseline['auc'])}."
    else:
        outcome = _race(row, baseline, context.baseline, number(context.threshold))
    return f"{effect} ({low} to {high}). {outcome}"


def _against_unchanged(row: Row, unchanged: float) -> str:
    scores = f"ended at {number(row['final'])}, and the source unchanged scores {number(unchanged)}."
    if row["against_unchanged"] == "helped":
        return f"It {scores}"
    if row["final"] > unchanged:
        return f"It {scores} But these seeds leave open that learning was no better than keeping the old policy."
    return f"Learning was no better than keeping the old policy: it {scores}"


def _race(row: Row, baseline: Row, name: str, threshold: str) -> str:
    """A mean with runs that never arrived is a lower bound. So a ratio needs every run of the quicker method."""
    ours, theirs = row["steps_to_threshold"], baseline["steps_to_threshold"]
    quicker, slower = sorted(
        (row, baseline), key=lambda arm: (arm["steps_to_threshold"] or 0) if arm["reached"] else math.inf
    )
    if ours is None or theirs is None or quicker["reached"] < quicker["seeds"]:
        counts = f"{row['reached']} of {row['seeds']} runs, and {name} in {baseline['reached']} of {baseline['seeds']}"
        return f"It reached {threshold} in {counts}."
    if ours == 0 and theirs > 0:
        return f"It starts at {threshold} or better, which takes {name} {_steps(baseline)} steps."
    if theirs == 0 or (times := max(ours / theirs, theirs / ours)) < 1.1:
        return f"It reached {threshold} in {_steps(row)} steps, and {name} in {_steps(baseline)}."
    digits, bounded = int(times < 10), slower["reached"] < slower["seeds"]
    times = math.floor(times * 10**digits) / 10**digits if bounded else times
    ratio = f"{'at least ' * bounded}{times:,.{digits}f} times {'fewer' if ours < theirs else 'more'} steps"
    return f"It reached {threshold} in {ratio} than {name} ({_steps(row)} against {_steps(baseline)})."


def _share(value: float | None, sign: str = "") -> str:
    return "-" if value is None else f"{value:{sign},.{int(0 < abs(value) < 0.1)}%}"


def _steps(row: Row, key: str = "steps_to_threshold") -> str:
    """A mean that counts some run as stopping at the budget is only a lower bound."""
    if row.get(key) is None:
        return "-"
    return (">" if row["reached"] < row["seeds"] else "") + short(round(row[key]))


def table(summary: Row) -> list[list[str]]:
    """One column for each method and one row for each measure, with their headings."""
    rows = summary["methods"].values()
    judged: list[Row] = [row if row["verdict"] else {} for row in rows]
    measures = {
        "area under the curve": [number(row["auc"]) for row in rows],
        "final score": [number(row["final"]) for row in rows],
        "against the source unchanged": [row["against_unchanged"] or "-" for row in rows],
        "jumpstart": [number(row.get("jumpstart"), "+") for row in judged],
        "transfer ratio": [_share(row.get("transfer_ratio"), "+") for row in judged],
        f"runs that reached {number(summary['threshold'])}": [f"{row['reached']}/{row['seeds']}" for row in rows],
        "steps to reach it": [_steps(row) for row in rows],
        "with the source's steps": [_steps(row, "steps_to_threshold_with_source") for row in judged],
        "interquartile mean": [number(row["iqm"]) for row in rows],
        "probability of improvement": [_chance(row.get("probability_of_improvement")) for row in judged],
    }
    # What learns nothing has one score, which stands in the row of final scores.
    references = {name: number(summary[name]) for name in ("unchanged", "random") if summary[name] is not None}
    lines = [
        [name, *cells, *(score if name == "final score" else "" for score in references.values())]
        for name, cells in measures.items()
        if set(cells) != {"-"}
    ]
    return [["", *summary["methods"], *references], *lines]


def _chance(value: float | None) -> str:
    return "-" if value is None else f"{value:.0%}"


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
