"""The maze paper's Table I and Figs. 5 to 15, run again under its own rewards and settings."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from headstart.core import storage, streams
from headstart.grid import patches, qlearning, sources
from headstart.grid.dictionary import Dictionary
from headstart.grid.maze import Maze
from headstart.grid.methods import Sparse
from headstart.grid.walk import Walk
from headstart.papers.findings import Findings

TITLE = "Saito and Kobayashi, A Study on Efficient Transfer Learning for Reinforcement Learning Using Sparse Coding"
SIDE, SOURCES, TARGETS, EPSILON = 30, 4, 5, 0.2
METHODS = ("sparse", "scratch", "mean", "shuffled")
TABLE_I = {  # the first episode on each target
    "steps": {"sparse": (208, 196, 480, 166, 506), "scratch": (5728, 7878, 5910, 5972, 13238)},
    "costs": {"sparse": (125, 196, 476, 157, 208), "scratch": (10522, 12391, 9783, 9516, 15016)},
}


@dataclass(frozen=True)
class Protocol:
    """How much is run. The paper shows one run on each target; first episodes vary too much for that."""

    source_episodes: int
    episodes: int
    runs: int


FULL, QUICK = Protocol(1_000_000, 100, 40), Protocol(20_000, 20, 5)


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
        storage.check_writable(Path(folder, "summary.json"))

    def counted(result: Any) -> Any:
        done.append(result)
        if progress:
            progress(len(done), SOURCES + TARGETS)
        return result

    with ThreadPoolExecutor(workers) as pool:  # the kernels release the interpreter's lock
        learned = pool.map(lambda maze: _source(maze, protocol, seed), _mazes("source", SOURCES, seed))
        dictionary = Dictionary.join(list(map(counted, learned)))
        played = pool.map(lambda maze: Target.play(maze, dictionary, protocol, seed), _mazes("target", TARGETS, seed))
        reproduction = Reproduction(protocol, dictionary, list(map(counted, played)))
    if folder is not None:
        reproduction.save(folder)
    return reproduction


def _mazes(role: str, count: int, seed: int) -> list[Maze]:
    """Half white, with one white route: without it, the paper's rewards mostly make never arriving optimal."""
    drawn = (Maze.random(SIDE, streams.key(seed, role, number) % 10**9, route=True) for number in range(count))
    return [Maze(maze.costs, maze.start, maze.goal, f"{role} {number}") for number, maze in enumerate(drawn, 1)]


def _source(maze: Maze, protocol: Protocol, seed: int) -> Dictionary:
    walk = Walk.begin(maze, protocol.source_episodes, EPSILON, streams.key(seed, maze.name))
    values = walk.grid(qlearning.learn(walk, None, qlearning.PAPERS))
    return sources.atoms(maze, [(np.s_[0:SIDE, 0:SIDE], walk.grid(walk.visits) > 0)], values, seed)


@dataclass(frozen=True, eq=False)
class Target:
    """Every run on one target. A cell's code depends on its patch alone, so each is worked out once for all runs."""

    maze: Maze
    seed: int
    coder: Sparse
    first_values: dict[str, np.ndarray]  # by method, for each cell
    steps: dict[str, np.ndarray]  # by method, of shape (runs, episodes)
    costs: dict[str, np.ndarray]

    @classmethod
    def play(cls, maze: Maze, dictionary: Dictionary, protocol: Protocol, seed: int) -> "Target":
        """The controls give every cell the sources' mean values, or the coded values of another cell."""
        seen = patches.around(maze.costs).reshape(-1, patches.CELLS)
        coder = Sparse(dictionary, seen[0])
        coded = np.array([coder.first_values(patch, 0, 0) for patch in seen])
        mean = np.broadcast_to(dictionary.values[coder.atoms].mean(axis=0), coded.shape)
        shuffled = streams.stream(seed, maze.name, "shuffled").permutation(coded)
        target = cls(maze, seed, coder, dict(zip(METHODS, (coded, 0 * coded, mean, shuffled), strict=True)), {}, {})
        for method in METHODS:
            walks = [target.walk(method, run, protocol.episodes) for run in range(protocol.runs)]
            target.steps[method] = np.array([walk.steps for walk in walks])
            target.costs[method] = np.array([walk.spent for walk in walks])
        return target

    def walk(self, method: str, run: int, episodes: int) -> Walk:
        """The first so many episodes of one run."""
        walk = Walk.begin(self.maze, episodes, EPSILON, streams.key(self.seed, self.maze.name, run))
        values = np.zeros((len(walk.costs), 4))
        walk.grid(values)[:] = self.first_values[method].reshape(SIDE, SIDE, 4)
        qlearning.learn(walk, values, qlearning.PAPERS)
        return walk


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
