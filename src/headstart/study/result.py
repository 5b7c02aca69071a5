"""A finished study: its metrics and its verdicts."""

import functools
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from headstart.core.run import Axis, Curve
from headstart.core.storage import Stored
from headstart.study import metrics, statistics, wording
from headstart.study.trial import SCRATCH, Trial


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Runs of some methods and of scratch, judged on one metric."""

    trials: dict[str, list[Trial]]  # by method, scratch first
    span: metrics.Span  # the part of the axis on which runs are compared
    metric: str = "auc"
    given_threshold: float | None = None
    look: int = 1  # how many times these results have been judged, this time included
    about: dict[str, Any] = field(default_factory=dict)  # source, target, command, settings, versions
    caveats: tuple[str, ...] = ()
    best: dict[str, Stored] = field(default_factory=dict)  # each method's policy with the highest final score
    source: Stored | None = None  # the given source, or the first seed's
    folder: Path | None = None

    @property
    def axis(self) -> Axis:
        """What the curves run along."""
        return self.trials[SCRATCH][0].curve.axis

    @functools.cached_property
    def curves(self) -> dict[str, list[Curve]]:
        """Each method's curves, over the common span."""
        return {
            method: [metrics.clipped(trial.curve, self.span) for trial in trials]
            for method, trials in self.trials.items()
        }

    @functools.cached_property
    def threshold(self) -> float:
        """The score that `steps_to_threshold` is about."""
        given = self.given_threshold
        return metrics.default_threshold(self.curves[SCRATCH]) if given is None else given

    @functools.cached_property
    def budget(self) -> float:
        """The most steps that any run spent. A run that never reaches a threshold counts as reaching it here."""
        return float(max(curve.steps[-1] for curves in self.curves.values() for curve in curves))

    @property
    def verdicts(self) -> dict[str, str]:
        """For each method but scratch: "helped", "hurt" or "inconclusive"."""
        return {method: row["verdict"] for method, row in self._rows.items() if method != SCRATCH}

    def values(self, method: str, metric: str) -> np.ndarray:
        """The metric, for each of the method's runs."""
        if metric == "steps_to_threshold":
            return np.minimum(self.steps_to(method, self.threshold), self.budget)
        measure = {"auc": metrics.area, "final": metrics.final, "jumpstart": lambda curve: curve.score[0]}[metric]
        return np.array([measure(curve) for curve in self.curves[method]], float)

    def steps_to(self, method: str, threshold: float) -> np.ndarray:
        """The steps that each of the method's runs took to that score; infinite where it never got there."""
        return np.array([metrics.steps_to(curve, threshold) for curve in self.curves[method]])

    def summary(self) -> dict[str, Any]:
        """Everything that `summary.json` holds."""
        return {
            "metric": self.metric,
            "axis": self.axis,
            "span": list(self.span),
            "threshold": self.threshold,
            "look": self.look,
            "alpha": self._alpha(self.look),
            "methods": {method: dict(row) for method, row in self._rows.items()},
            "notes": self._notes(),
        } | self.about

    def text(self) -> str:
        """The verdicts and the table, for a terminal."""
        return wording.text(self.summary())

    def __repr__(self) -> str:
        return self.text()

    def _alpha(self, look: int) -> float:
        return statistics.level(len(self.trials) - 1, look)

    @functools.cached_property
    def _rows(self) -> dict[str, dict[str, Any]]:
        rows = {method: self._measures(method) for method in self.trials}
        scratch = rows[SCRATCH]
        for method, row in rows.items():
            row["jumpstart"] = row["first"] - scratch["first"]
            row["transfer_ratio"] = metrics.transfer_ratio(row["auc"], scratch["auc"])
            row |= {"verdict": None, "effect": None, "interval": None}
            if method != SCRATCH:
                row |= self._judgement(method)
                row["sentence"] = wording.sentence(row, scratch, self.metric, self.threshold)
        return rows

    def _measures(self, method: str) -> dict[str, Any]:
        reached = int(np.isfinite(self.steps_to(method, self.threshold)).sum())
        steps = float(self.values(method, "steps_to_threshold").mean()) if reached else None
        costs = [0 if method == SCRATCH else trial.source_steps for trial in self.trials[method]]
        cost = None if None in costs else float(np.array(costs).mean())
        return {
            "seeds": len(self.trials[method]),
            "auc": float(self.values(method, "auc").mean()),
            "final": float(self.values(method, "final").mean()),
            "first": float(self.values(method, "jumpstart").mean()),
            "iqm": statistics.interquartile_mean(self.values(method, self.metric)),
            "reached": reached,
            "steps_to_threshold": steps,
            "source_steps": cost,
            "steps_to_threshold_with_source": None if steps is None or cost is None else steps + cost,
        }

    def _judgement(self, method: str) -> dict[str, Any]:
        ours, theirs = self.values(method, self.metric), self.values(SCRATCH, self.metric)
        better = -1 if self.metric == "steps_to_threshold" else 1
        judgement = {
            "verdict": "inconclusive",
            "effect": float(ours.mean() - theirs.mean()),
            "probability_of_improvement": statistics.probability_of_improvement(better * ours, better * theirs),
            "more_seeds": None,
        }
        seeds = min(len(ours), len(theirs))
        if seeds < 2:
            return judgement
        low, high = statistics.interval(ours, theirs, self._alpha(self.look))
        judgement["interval"] = [float(low), float(high)]
        if side := better * statistics.direction(low, high):
            judgement["verdict"] = "helped" if side > 0 else "hurt"
        elif needed := statistics.seeds_to_settle(ours, theirs, self._alpha(self.look + 1)):
            judgement["more_seeds"] = needed - seeds
        return judgement

    def _notes(self) -> list[str]:
        """The study's own caveats, then what its runs had to say: the commonest few for each method."""
        notes = list(self.caveats)
        if self.look > 1:
            notes.append(f"This is look {self.look} at these results, so the intervals are wider than at the first.")
        everyone = set.intersection(*(set(trial.notes) for trials in self.trials.values() for trial in trials))
        notes += [note for note in self.trials[SCRATCH][0].notes if note in everyone]
        for method, trials in self.trials.items():
            counts = Counter(note for trial in trials for note in trial.notes if note not in everyone)
            shared = [(note, count) for note, count in counts.most_common(4) if count > 1 or len(counts) < 3]
            notes += [f"{method}, {count} of {len(trials)} runs: {note}" for note, count in shared]
        return notes
