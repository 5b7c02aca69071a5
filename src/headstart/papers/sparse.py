"""The maze paper's Table I and Figs. 5 to 15, run again under its own rewards and settings."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from headstart.core import storage
from headstart.grid.dictionary import Dictionary
from headstart.papers.findings import Findings, check_folder
from headstart.papers.sparse_protocol import (
    FULL,
    METHODS,
    QUICK,
    SOURCES,
    TARGETS,
    Protocol,
    Target,
    learn_source,
    mazes,
)

TITLE = "Saito and Kobayashi, A Study on Efficient Transfer Learning for Reinforcement Learning Using Sparse Coding"
TABLE_I = {  # the first episode on each target
    "steps": {"sparse": (208, 196, 480, 166, 506), "scratch": (5728, 7878, 5910, 5972, 13238)},
    "costs": {"sparse": (125, 196, 476, 157, 208), "scratch": (10522, 12391, 9783, 9516, 15016)},
}


def reproduce(
    *,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    folder: storage.PathLike | None = None,
    progress: Callable[[float, float], None] | None = None,
) -> "Reproduction":
    """Learn the sources, then run the paper's method, its baseline and two controls on each target."""
    protocol, done = QUICK if quick else FULL, []
    if folder is not None:
        check_folder(folder)

    def counted(result: Any) -> Any:
        done.append(result)
        if progress:
            progress(len(done), SOURCES + TARGETS)
        return result

    with ThreadPoolExecutor(workers) as pool:  # the kernels release the interpreter's lock
        learned = pool.map(lambda maze: learn_source(maze, protocol, seed), mazes("source", SOURCES, seed))
        dictionary = Dictionary.join(list(map(counted, learned)))
        played = pool.map(lambda maze: Target.play(maze, dictionary, protocol, seed), mazes("target", TARGETS, seed))
        reproduction = Reproduction(protocol, dictionary, list(map(counted, played)))
    if folder is not None:
        reproduction.save(folder)
    return reproduction


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction:
    """Our runs of the paper's experiment."""

    protocol: Protocol
    dictionary: Dictionary
    targets: list[Target]

    def summary(self) -> dict[str, Any]:
        """Medians over the runs, and the paper's claims, as JSON values. Costs leave out the prize for arriving."""
        first, total = self._medians(lambda runs: runs[:, 0]), self._medians(lambda runs: runs.sum(axis=1))
        steps, costs = first["steps"], total["costs"]
        claims = {
            "the first episode is shorter on every target": _below(steps, "sparse", "scratch"),
            "the first episode is cheaper on every target": _below(first["costs"], "sparse", "scratch"),
            "all episodes together are cheaper on every target": _below(costs, "sparse", "scratch"),
            "the codes choose what to transfer: a shorter first episode than either control": all(
                steps[control]["all"] > steps["sparse"]["all"] for control in ("mean", "shuffled")
            ),
        }
        cap = self.targets[0].walk("mean", 0, 1).cap
        cut = {method: sum(int((target.steps[method] == cap).sum()) for target in self.targets) for method in METHODS}
        return {
            "protocol": vars(self.protocol) | {"cap": cap, "atoms": int(self.dictionary.inner.sum())},
            "paper": TABLE_I,
            "first_episode": first,
            "all_episodes": total,
            "first_episode_ratio": steps["scratch"]["all"] / steps["sparse"]["all"],
            "episodes_cut_off": cut,
            "claims": claims,
        }

    def text(self) -> str:
        """The paper's figures beside ours, for a terminal."""
        return self._findings().text()

    def save(self, folder: storage.PathLike) -> None:
        """Write the summary, each figure, and a page with all of it."""
        from headstart.papers import sparse_figures

        figures = enumerate(sparse_figures.figures(self.dictionary, self.targets), 5)
        self._findings().save(folder, ((number, caption, figure) for number, (caption, figure) in figures))

    def __repr__(self) -> str:
        return self.text()

    def _findings(self) -> Findings:
        summary = self.summary()
        return Findings(TITLE, summary, _design(summary), _tables(summary))

    def _medians(self, of_run: Callable[[np.ndarray], np.ndarray]) -> dict[str, Any]:
        found: dict[str, Any] = {"steps": {}, "costs": {}}
        for measure, by_method in found.items():
            for method in METHODS:
                values = np.array([of_run(getattr(target, measure)[method]) for target in self.targets])
                by_method[method] = {"targets": np.median(values, axis=1).tolist(), "all": float(np.median(values))}
        return found


def _below(medians: dict[str, Any], method: str, other: str) -> bool:
    return bool(np.less(medians[method]["targets"], medians[other]["targets"]).all())


def _design(summary: dict[str, Any]) -> str:
    return (
        "{atoms:,} atoms from 4 sources of {source_episodes:,} episodes each. Medians of {runs} runs of {episodes} "
        "episodes on each target; an episode is cut off at {cap:,} moves. The paper's mazes are not published, so "
        "these are others."
    ).format(**summary["protocol"])


def _tables(summary: dict[str, Any]) -> dict[str, list[list[str]]]:
    def table(medians: dict[str, Any], published: dict[str, Any]) -> list[list[str]]:
        rows = [["", *(f"target {number + 1}" for number in range(TARGETS)), "median"]]
        for measure in ("steps", "costs"):
            for method, ours in medians[measure].items():
                if paper := published.get(measure, {}).get(method):
                    rows.append([f"{measure}: {method}, paper", *(f"{x:,.0f}" for x in (*paper, np.median(paper)))])
                rows.append([f"{measure}: {method}", *(f"{x:,.0f}" for x in (*ours["targets"], ours["all"]))])
        return rows

    heading = f"Table I: the first episode, {summary['first_episode_ratio']:.1f}x shorter (the paper: 12x to 40x)"
    claims = [[claim, "held" if held else "did not hold"] for claim, held in summary["claims"].items()]
    return {
        heading: table(summary["first_episode"], TABLE_I),
        "All episodes together": table(summary["all_episodes"], {}),
        "The paper's claims": [["", "here"], *claims],
    }
