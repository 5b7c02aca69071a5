"""The reservoir paper's Table 1, t-tests and Figs. 4 to 6, run again."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from headstart import registry
from headstart.core import storage
from headstart.learners.near import Near
from headstart.papers.findings import Findings
from headstart.papers.reservoir_protocol import (
    CONTROL,
    FULL,
    PAPERS_RUNS,
    PAPERS_WINS,
    QUICK,
    TESTBEDS,
    TITLE,
    TRANSFERS,
    Protocol,
)
from headstart.report import Report
from headstart.study import Study, compare
from headstart.study.trial import SCRATCH

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TESTS = (*((method, SCRATCH) for method in TRANSFERS), ("mapping", "reservoir"), ("reservoir", CONTROL))


def reproduce(
    *,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    folder: storage.PathLike | None = None,
    progress: Callable[[float, float], None] | None = None,
) -> "Reproduction":
    """Run one study for each testbed. With a `folder` each is kept in its own part of it, and resumes from there."""
    protocol = QUICK if quick else FULL
    size: dict[str, Any] = {
        "population": protocol.population,
        "generations": protocol.generations,
        "episodes": protocol.episodes,
        "champion_episodes": protocol.test_episodes,
    }
    studies: dict[str, Study] = {}

    def advance(done: float, total: float) -> None:
        if progress:
            progress(len(studies) + (done / total if total else 1), len(TESTBEDS))

    for name, testbed in TESTBEDS.items():
        source, target = (
            registry.problem(task, learner=Near(**size, **rates), test_episodes=protocol.test_episodes)
            for task, rates in (testbed.source, testbed.target)
        )
        studies[name] = compare(
            source,
            target,
            methods=[*TRANSFERS, CONTROL],
            seeds=protocol.runs,
            seed=seed,
            metric="final",
            folder=None if folder is None else Path(folder, name),
            workers=workers,
            progress=advance,
            command=f"headstart reproduce reservoir{' --quick' * quick} --seed {seed}",
        )
    reproduction = Reproduction(protocol, studies)
    if folder is not None:
        reproduction.save(folder)
    return reproduction


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction:
    """Our studies of the paper's testbeds."""

    protocol: Protocol
    studies: dict[str, Study]

    def summary(self) -> dict[str, Any]:
        """The table, the t-tests, the races and the paper's claims, as JSON values."""
        table = {
            name: {method: self._row(name, method) for method in study.trials} for name, study in self.studies.items()
        }
        tests = [_t_test(name, rows, *pair) for name, rows in table.items() for pair in TESTS]
        races = [race for name in self.studies for race in self._races(name)]
        wins = {method: sum(race["winner"] == method for race in races) for method in (SCRATCH, *TRANSFERS)}
        found = {"table": table, "t_tests": tests, "races": races, "races_won": wins}
        return {"protocol": vars(self.protocol), **found, "claims": _claims(**found)}

    def text(self) -> str:
        """The paper's figures beside ours, for a terminal."""
        return self._findings().text()

    def save(self, folder: storage.PathLike) -> None:
        """Write the summary, Figs. 4 to 6, a page with all of it, and each study's own page."""
        self._findings().save(folder, map(self._figure, self.studies))
        for name, study in self.studies.items():
            Report(study).save(Path(folder, name, "report.html"))

    def __repr__(self) -> str:
        return self.text()

    def _findings(self) -> Findings:
        summary = self.summary()
        return Findings(TITLE, summary, self._design(), _tables(summary))

    def _figure(self, name: str) -> tuple[int, str, "Figure"]:
        from headstart.report import plots

        testbed, generations = TESTBEDS[name], self._generations(name)
        figure = plots.races(np.array(testbed.thresholds), generations, self.protocol.generations, "generations")
        return testbed.figure, f"{testbed.target[0]}. A hollow mark means that some runs never got there.", figure

    def _design(self) -> str:
        design = (
            "{runs} runs, population {population}, {generations} generations, "
            "{episodes} episodes each, {test_episodes:,} test episodes."
        )
        smaller = " This is far less than the paper ran, so expect lower scores." * (self.protocol != FULL)
        return design.format(**vars(self.protocol)) + smaller

    def _row(self, name: str, method: str) -> dict[str, Any]:
        scores = self.studies[name].values(method, "final")
        row: dict[str, Any] = {"mean": float(scores.mean()), "sd": float(scores.std(ddof=1)), "runs": len(scores)}
        row |= {"verdict": self.studies[name].verdicts.get(method), "paper": None, "agreement": None}
        if method == CONTROL:
            return row
        mean, sd = TESTBEDS[name].published[method]
        gap = (row["mean"] - mean) / sd
        agreement = "within 2 SD" if abs(gap) <= 2 else "differs: better" if gap > 0 else "differs: worse"
        return row | {"paper": {"mean": mean, "sd": sd, "runs": PAPERS_RUNS}, "agreement": agreement}

    def _generations(self, name: str) -> dict[str, np.ndarray]:
        """The first generation whose champion scores each threshold, as (thresholds, runs); infinite if none does."""
        generations = {}
        for method, trials in self.studies[name].trials.items():
            champions = np.array([trial.details["generations"] for trial in trials])
            passed = champions >= np.reshape(TESTBEDS[name].thresholds, (-1, 1, 1))
            generations[method] = np.where(passed.any(-1), passed.argmax(-1) + 1, np.inf)
        return generations

    def _races(self, name: str) -> list[dict[str, Any]]:
        """A race is among the paper's four methods, and a tie has no winner."""
        generations, races = self._generations(name), []
        for index, threshold in enumerate(TESTBEDS[name].thresholds):
            means = {
                method: float(np.minimum(runs[index], self.protocol.generations).mean())
                for method, runs in generations.items()
            }
            first, second, *_ = sorted((SCRATCH, *TRANSFERS), key=means.__getitem__)
            reached = {method: int(np.isfinite(runs[index]).sum()) for method, runs in generations.items()}
            winner = first if means[first] < means[second] else None
            races.append(
                {"testbed": name, "threshold": threshold, "generations": means, "reached": reached, "winner": winner}
            )
        return races


def _t_test(name: str, rows: dict[str, Any], method: str, baseline: str) -> dict[str, Any]:
    """Student's test, two-sided and uncorrected: on our runs, and on the paper's own means and deviations."""

    def p(a: dict[str, Any] | None, b: dict[str, Any] | None) -> float | None:
        if a is None or b is None or a["sd"] == b["sd"] == 0:
            return None
        return float(stats.ttest_ind_from_stats(a["mean"], a["sd"], a["runs"], b["mean"], b["sd"], b["runs"]).pvalue)

    a, b = rows[method], rows[baseline]
    pair = {"testbed": name, "method": method, "baseline": baseline}
    return pair | {"difference": a["mean"] - b["mean"], "p": p(a, b), "paper_p": p(a["paper"], b["paper"])}


def _claims(table: Any, t_tests: Any, races: Any, races_won: Any) -> dict[str, bool]:
    """What section 5 of the paper says, and whether it holds here."""
    ahead = {
        (test["testbed"], test["method"], test["baseline"])
        for test in t_tests
        if test["difference"] > 0 and test["p"] is not None and test["p"] < 0.05
    }
    scheduling, car = table["SJS"], table["MC-M"]
    return {
        "SJS: every transfer beats scratch (p < 0.05)": all(("SJS", method, SCRATCH) in ahead for method in TRANSFERS),
        "SJS: every transfer varies less than scratch": all(
            scheduling[method]["sd"] < scheduling[SCRATCH]["sd"] for method in TRANSFERS
        ),
        "mapping is nowhere significantly above reservoir": not any(
            (name, "mapping", "reservoir") in ahead for name in table
        ),
        "the transfers win most of the races": sum(races_won[method] for method in TRANSFERS) > len(races) / 2,
        "MC-M: reservoir has the best mean": max((SCRATCH, *TRANSFERS), key=lambda method: car[method]["mean"])
        == "reservoir",
    }


def _tables(summary: dict[str, Any]) -> dict[str, list[list[str]]]:
    def spread(row: dict[str, Any] | None) -> list[str]:
        return [f"{row['mean']:,.2f}", f"{row['sd']:.2f}"] if row else ["-", "-"]

    def p(value: float | None) -> str:
        return "-" if value is None else f"{value:.3f}"

    def generations(race: dict[str, Any], method: str) -> str:
        return f"{'>' * (race['reached'][method] < summary['protocol']['runs'])}{race['generations'][method]:.1f}"

    methods = (SCRATCH, *TRANSFERS, CONTROL)
    table = [
        [f"{name} {method}", *spread(row["paper"]), *spread(row), row["agreement"] or "-", row["verdict"] or "-"]
        for name, rows in summary["table"].items()
        for method, row in rows.items()
    ]
    tests = [
        [
            "{testbed} {method} - {baseline}".format(**test),
            f"{test['difference']:+,.2f}",
            p(test["p"]),
            p(test["paper_p"]),
        ]
        for test in summary["t_tests"]
    ]
    races = [
        [
            "{testbed} {threshold:,}".format(**race),
            *(generations(race, method) for method in methods),
            race["winner"] or "-",
        ]
        for race in summary["races"]
    ]
    wins = [[method, str(PAPERS_WINS.get(method, "-")), str(won)] for method, won in summary["races_won"].items()]
    claims = [[claim, "held" if held else "did not hold"] for claim, held in summary["claims"].items()]
    return {
        "Table 1: the champion's mean return": [["", "paper", "SD", "ours", "SD", "agreement", "verdict"], *table],
        "t-tests, two-sided and uncorrected": [["", "difference", "p", "p from the paper's table"], *tests],
        "Figs. 4 to 6: mean generations to a threshold": [["", *methods, "winner"], *races],
        "Races won, at our thresholds": [["", "paper", "ours"], *wins],
        "The paper's claims": [["", "here"], *claims],
    }
