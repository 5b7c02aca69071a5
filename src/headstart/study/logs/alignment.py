"""Puts runs from elsewhere on one axis. Nothing says that they had one budget, or began counting at one step."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.core.run import Curve
from headstart.core.text import short
from headstart.study.metrics import Span
from headstart.study.trial import Trial

SLACK = 0.05  # of the span: runs may start or end this far apart
FAR = 0.2  # and never end further apart than this, however few their points
MAX_NUMBER = 1e100  # its square is still finite

Trials = dict[str, list[Trial]]


def curve(steps: np.ndarray, score: np.ndarray, run: str) -> Curve:
    """The scores in the order of their steps. Several at one step give their mean."""
    if not len(steps):
        raise HeadstartError(f"{run} has no score, as if it ended before its first episode; remove that run")
    if len(faulty := np.flatnonzero(~(np.maximum(abs(steps), abs(score)) <= MAX_NUMBER))):
        raise HeadstartError(f"{run} has the score {score[faulty[0]]:g} at {steps[faulty[0]]:,.0f} steps; correct it")
    unique, places, counts = np.unique(steps, return_inverse=True, return_counts=True)
    return Curve(unique, np.bincount(places, score) / counts)


def aligned(trials: Trials, episodes: bool, from_zero: bool) -> tuple[Trials, Span, list[str]]:
    """The runs, the span on which all have scores, and what a reader should know of it.

    `episodes` says that each point is known to be one, and `from_zero` that the steps are known to count from zero.
    """
    notes = []
    if not episodes and _are_episodes(trials):
        episodes = True
        notes.append("Every run has as many rows, at steps of its own, so each row is taken for one episode.")
    if episodes:
        trials = {method: [_with(run, axis="episodes") for run in runs] for method, runs in trials.items()}
    elif not from_zero:
        trials, shifted = _rebased(trials)
        notes += shifted
    if ended := _cut_short(trials):
        raise HeadstartError(
            f"{_listed(f'{_name(run)} ends at {run.curve.position[-1]:,.0f}' for run in ended)}, where the others "
            f"reach {_budget(trials):,.0f} {ended[0].curve.axis}; finish or remove the runs that ended early"
        )
    _check_no_source_phase(trials)
    every = [run for runs in trials.values() for run in runs]
    firsts, lasts = np.array([run.curve.position[[0, -1]] for run in every], float).T
    latest, shortest, axis = _name(every[firsts.argmax()]), _name(every[lasts.argmin()]), every[0].curve.axis
    start, end = float(firsts.max()), float(lasts.min())
    if start >= end and firsts.min() < lasts.max():
        raise HeadstartError(
            f"{shortest} ends at {end:,.0f} steps and {latest} starts at {start:,.0f}, "
            "which leaves nothing to compare; correct or remove the stray rows"
        )
    if start - firsts.min() > (end - start) / 100:
        notes.append(f"Runs are compared from {start:,.0f} {axis}, where {latest} starts; others start earlier.")
    if lasts.max() - end > (end - start) / 100:
        notes.append(f"Runs are compared up to {end:,.0f} {axis}, where {shortest} ends; others go on longer.")
    return trials, (start, end), notes


def _rebased(trials: Trials) -> tuple[Trials, list[str]]:
    """Takes the source's steps off a counter that went on from them, as under `reset_num_timesteps=False`.

    Such a run starts late and also ends late. One that only starts late may as well have lost its first rows.
    """
    ends = {method: np.array([run.curve.steps[[0, -1]] for run in runs]) for method, runs in trials.items()}
    first, last = min((np.quantile(both, 0.5, axis=0, method="lower") for both in ends.values()), key=lambda at: at[0])
    slack, rebased, notes = SLACK * (last - first), {}, []
    for method, runs in trials.items():
        delay, overrun = (ends[method] - [first, last]).T
        gap = np.array([np.diff(run.curve.steps[:10]).max(initial=0) for run in runs])
        late = (delay > slack) & (ends[method][:, 0] > 1.5 * gap)
        moved = (delay > 0) & (abs(overrun - delay) <= delay / 10)
        moved &= (first == 0) | (ends[method][:, 0] > gap)  # longer rollouts also log later, and end later
        continued = moved if moved.all() else moved & (delay >= gap)
        if late.all() and gap.all():
            continued = continued | (overrun > slack)
        if doubtful := [run for run, doubt in zip(runs, late & ~continued, strict=True) if doubt]:
            raise HeadstartError(
                f"{_listed(f'{_name(run)} starts at {run.curve.steps[0]:,.0f}' for run in doubtful)}, where the others "
                f"start at {first:,.0f} steps; count from the start of learning on the target, or add the first rows"
            )
        shifts = np.where(continued, delay, 0)
        rebased[method] = [_with(run, steps=run.curve.steps - shift) for run, shift in zip(runs, shifts, strict=True)]
        if continued.any():
            notes.append(
                f"The steps of {method} go on from about {short(np.median(delay[continued]))} in {continued.sum()} of "
                f"{len(runs)} runs, as from a source's counter; they are counted here from the start on the target."
            )
    return rebased, notes


def _check_no_source_phase(trials: Trials) -> None:
    """A log that begins with its source's own training starts like the baseline's, and goes on for longer."""
    (name, baseline), *others = trials.items()
    end, start = max(run.curve.position[-1] for run in baseline), max(run.curve.score[0] for run in baseline)
    for method, runs in others:
        shortest = min(run.curve.position[-1] for run in runs)
        if shortest > (1 + FAR) * end and min(run.curve.score[0] for run in runs) <= start:
            raise HeadstartError(
                f"every run of {method!r:.40} starts like those of {name!r:.40}, but goes on to {shortest:,.0f} "
                f"or more against {end:,.0f}; remove the source's own training from its logs, or use one budget"
            )


def _budget(trials: Trials) -> float:
    """How far the method with the smallest budget was meant to run."""
    return min(max(run.curve.position[-1] for run in runs) for runs in trials.values())


def _cut_short(trials: Trials) -> list[Trial]:
    """The runs that miss a test which others of their method had, or more than an unfinished episode explains."""
    budget, found = _budget(trials), []
    for runs in trials.values():
        longest = max((run.curve.position for run in runs), key=lambda position: position[-1])
        for run in runs:
            position = run.curve.position
            missing, span = budget - position[-1], budget - position[0]
            on_grid = np.array_equal(position, longest[: len(position)])
            explained = 0 if on_grid else min(3 * np.diff(position).max(initial=0), FAR * span)
            if missing > max(SLACK * span, explained):
                found.append(run)
    return found


def _are_episodes(trials: Trials) -> bool:
    """Was the budget a number of episodes, whose lengths differ?"""
    every = [run.curve.steps for runs in trials.values() for run in runs]
    uneven = (len(steps) > 2 and np.diff(steps).max() > 1.5 * np.diff(steps).min() for steps in every)
    lasts = [steps[-1] for steps in every]
    unequal = min(lasts) < (1 - SLACK) * max(lasts) and len({steps[0] for steps in every}) > 1
    return len(set(map(len, every))) == 1 and unequal and any(uneven)


def _with(run: Trial, **changes: object) -> Trial:
    return replace(run, curve=replace(run.curve, **changes))  # type: ignore[arg-type]


def _name(run: Trial) -> str:
    return (
        f"{run.method!r:.40} at seed {run.seed}" if isinstance(run.seed, int) else f"{run.method!r:.40} in {run.seed}"
    )


def _listed(parts: Iterable[str]) -> str:
    listed = list(parts)
    return ", ".join(listed[:5]) + f" and {len(listed) - 5} more likewise" * (len(listed) > 5)
