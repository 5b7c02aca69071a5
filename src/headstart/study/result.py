"""A finished study: its metrics and its verdicts."""

import functools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from headstart.core.run import Axis, Curve
from headstart.core.storage import Stored
from headstart.study import metrics, statistics, wording
from headstart.study.trial import SCRATCH, Trial, seeds_of

VERDICTS = {1: "helped", 0: "inconclusive", -1: "hurt"}


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Runs of some methods and of a baseline, judged on one metric."""

    trials: dict[str, list[Trial]]  # by method, the baseline first
    span: metrics.Span  # the part of the axis on which runs are compared
    metric: str = "auc"
    given_threshold: float | None = None
    look: int = 1  # how many times these results have been judged, this time included
    about: dict[str, Any] = field(default_factory=dict)  # source, target, command, settings, versions
    caveats: tuple[str, ...] = ()
    best: dict[str, Stored] = field(default_factory=dict)  # each method's policy with the highest final score
    source: Stored | None = None  # the given source, or the first seed's
    folder: Path | None = None
    paired: bool = False  # the runs at one seed had the same task, such as one trip on a map
    noisy: bool = False  # each score is one training episode's, so luck decides when a threshold is first met

    @classmethod
    def of(cls, trials: Iterable[Trial], about: dict[str, Any], methods: list[str], seeds: int) -> "Study":
        """The study that `compare` ran, from those of its runs that belong to these methods and seeds."""
        fixed = about["settings"]
        finished = {(trial.method, trial.seed): trial for trial in trials}
        table = {method: [finished[method, seed] for seed in seeds_of(fixed["seed"], seeds)] for method in methods}
        positions = [trial.curve.position for row in table.values() for trial in row]
        span = float(min(position[0] for position in positions)), float(max(position[-1] for position in positions))
        files = "these source files" if isinstance(fixed["source"].get("file"), list) else "this one source file"
        caveat = f"The verdict is about {files} alone; another, learned the same way, may do better or worse."
        caveats = (caveat,) if "file" in fixed["source"] else ()
        paired = table[SCRATCH][0].curve.axis == "episodes"
        return cls(table, span, fixed["metric"], fixed["threshold"], about=about, caveats=caveats, paired=paired)

    @property
    def baseline(self) -> str:
        """The method that the others are judged against."""
        return next(iter(self.trials))

    @property
    def axis(self) -> Axis:
        """What the curves run along."""
        return self.trials[self.baseline][0].curve.axis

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
        return metrics.default_threshold(self.curves[self.baseline]) if given is None else given

    @functools.cached_property
    def budget(self) -> float:
        """The most steps that any run spent. A run that never reaches a threshold counts as reaching it here."""
        return float(max(curve.steps[-1] for curves in self.curves.values() for curve in curves))

    @property
    def verdicts(self) -> dict[str, str]:
        """For each method but the baseline: "helped", "hurt" or "inconclusive"."""
        return {method: row["verdict"] for method, row in self._rows.items() if method != self.baseline}

    def values(self, method: str, metric: str) -> np.ndarray:
        """The metric, for each of the method's runs."""
        if metric == "steps_to_threshold":
            return np.minimum(self.steps_to(method, self.threshold), self.budget)
        if metric == "jumpstart":
            steps = [self._warm_ups[trial.seed] for trial in self.trials[method]]
            return np.array(list(map(metrics.first, self.curves[method], steps)))
        return np.array(list(map({"auc": metrics.area, "final": metrics.final}[metric], self.curves[method])))

    def reference(self, name: str) -> np.ndarray | None:
        """At each seed, the mean return of "random" play or of the source "unchanged"; None if that is not known."""
        values = [trial.references.get(name) for trial in self.trials.get(SCRATCH, ())]
        return np.array(values, float) if values and None not in values else None

    def steps_to(self, method: str, threshold: float) -> np.ndarray:
        """The steps that each of the method's runs took to that score; infinite where it never got there."""
        return np.array([metrics.steps_to(curve, threshold) for curve in self.curves[method]])

    def summary(self) -> dict[str, Any]:
        """Everything that `summary.json` holds."""
        return {
            "metric": self.metric,
            "baseline": self.baseline,
            "paired": self.paired,
            "axis": self.axis,
            "span": list(self.span),
            "threshold": self.threshold,
            "look": self.look,
            "alpha": self._alpha(self.look),
            "random": self._mean("random"),
            "unchanged": self._mean("unchanged"),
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

    def _mean(self, reference: str) -> float | None:
        values = self.reference(reference)
        return None if values is None else float(values.mean())

    @functools.cached_property
    def _warm_ups(self) -> dict[int | str, float]:
        """At each seed, the step by which every method has had its warm-up."""
        steps: dict[int | str, float] = {}
        for trials in self.trials.values():
            for trial in trials:
                steps[trial.seed] = max(steps.get(trial.seed, 0), trial.details.get("warm_up", 0))
        return steps

    @functools.cached_property
    def _to_beat_at_first(self) -> np.ndarray:
        """The first scores of the baseline or of random play, whichever are better: noise beats a policy that idles."""
        scores = [self.values(self.baseline, "jumpstart"), self.reference("random")]
        return max((values for values in scores if values is not None), key=np.mean)

    @functools.cached_property
    def _rows(self) -> dict[str, dict[str, Any]]:
        rows = {method: self._measures(method) for method in self.trials}
        baseline = rows[self.baseline]
        context = wording.Context(
            self.baseline,
            self.metric,
            self.threshold,
            self.paired,
            self.noisy,
            self._mean("unchanged"),
            None if any(map(self._beats_random, self.trials)) else self._mean("random"),
        )
        for method, row in rows.items():
            row["jumpstart"] = 0.0 if row is baseline else row["first"] - float(self._to_beat_at_first.mean())
            row["transfer_ratio"] = metrics.transfer_ratio(row["auc"], baseline["auc"])
            row |= {"verdict": None, "effect": None, "interval": None}
            row["against_unchanged"] = self._against(method, "unchanged")
            if row is not baseline:
                row |= self._judgement(method)
                row["sentence"] = wording.sentence(row, baseline, context)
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
        ours, baseline = self.values(method, self.metric), self.values(self.baseline, self.metric)
        theirs = self._to_beat_at_first if self.metric == "jumpstart" else baseline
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
        interval = statistics.paired_interval if self.paired else statistics.interval
        low, high = map(float, interval(ours, theirs, self._alpha(self.look)))
        if theirs is not baseline:  # a start below random play is the source's fault only if it is below scratch's too
            high = max(high, float(interval(ours, baseline, self._alpha(self.look))[1]))
        side = better * int(statistics.direction(low, high))
        gains, others = (ours - theirs, np.zeros(seeds)) if self.paired else (ours, theirs)
        needed = None if side else statistics.seeds_to_settle(gains, others, self._alpha(self.look + 1))
        return judgement | {"verdict": VERDICTS[side], "interval": [low, high], "more_seeds": needed and needed - seeds}

    def _against(self, method: str, reference: str) -> str | None:
        """The verdict on the method's final scores against a reference, which shares each run's source and seed."""
        if (theirs := self.reference(reference)) is None:
            return None
        if len(theirs) < 2:
            return "inconclusive"
        ends = statistics.paired_interval(self.values(method, "final"), theirs, self._alpha(self.look))
        return VERDICTS[int(statistics.direction(*ends))]

    def _beats_random(self, method: str) -> bool:
        """Too few seeds for a verdict are no reason to say that runs which all beat it did not."""
        random = self.reference("random")
        if random is None or np.all(self.values(method, "final") > random):
            return True
        return self._against(method, "random") == "helped"

    def _notes(self) -> list[str]:
        """The study's own caveats, then what its runs had to say: the commonest few for each method."""
        notes = list(self.caveats)
        if self.look > 1:
            notes.append(f"This is look {self.look} at these results, so the intervals are wider than at the first.")
        everyone = set.intersection(*(set(trial.notes) for trials in self.trials.values() for trial in trials))
        notes += [note for note in self.trials[self.baseline][0].notes if note in everyone]
        for method, trials in self.trials.items():
            counts = Counter(note for trial in trials for note in trial.notes if note not in everyone)
            shared = [(note, count) for note, count in counts.most_common(4) if count > 1 or len(counts) < 3]
            notes += [f"{method}, {count} of {len(trials)} runs: {note}" for note, count in shared]
        return notes
