"""Each kind of log, read as its tool writes it: which scores it holds, and the runs of one of them."""

import contextlib
import functools
import itertools
import re
import unicodedata
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.core.tables import Table

# What tools and people call each column, the likeliest first.
METHOD = ("method", "methods", "algorithm", "algo")
SEED = ("seed", "seeds", "run")
SCORE = ("score", "scores", "return", "reward", "value")
COUNTERS = (  # Stable-Baselines3's, then RLlib's
    "time_total_timesteps",
    "num_env_steps_sampled_lifetime",
    "env_runners_num_env_steps_sampled_lifetime",
    "timesteps_total",
)
STEPS = (*COUNTERS, "global_step", "steps", "step", "timesteps", "timestep", "total_timesteps", "_step")
MAP_EPISODE = "map_episode"  # the column that marks the curves of a study on maps

TITLE_ROWS = 50
MAX_UNPACKED = 256 << 20


def key(name: str) -> str:
    """A column or tag, in the one spelling that a tool's files and downloads share."""
    return visible(name).strip("# ").casefold().replace("/", "_").removeprefix("ray_tune_")


def visible(name: str) -> str:
    """What a person sees of a name. Nothing that is left can steer a terminal."""
    return "".join(filter(str.isprintable, " ".join(unicodedata.normalize("NFC", name).split()))).strip()


@dataclass(frozen=True, eq=False)
class Series:
    """One run's scores as they were logged."""

    path: Path
    steps: np.ndarray
    score: np.ndarray
    name: int | str | None = None  # where a file holds several runs
    method: str | None = None  # where the file says


class Log:
    """A file of scores."""

    tool = ""
    caveat = ""

    def __init__(self, path: Path) -> None:
        self.path = path

    @functools.cached_property
    def scores(self) -> dict[str, str]:
        """The names of what it holds, by key."""
        return {key(name): visible(name) for name in self._names() if key(name)}

    @classmethod
    def runs(cls, logs: Sequence["Log"], score: str, loose: bool) -> list[Series]:
        """The runs in these logs of one folder, which is a method's if they are `loose`, and otherwise a run's."""
        return [series for log in logs for series in log.series(score)]

    def series(self, score: str) -> list[Series]:
        """The runs in this file alone."""
        raise NotImplementedError

    def _names(self) -> Sequence[str]:
        raise NotImplementedError


def continues(earlier: np.ndarray, step: float) -> bool:
    """Is a run that goes on at `step`, after those steps, resumed from a checkpoint rather than begun anew?"""
    return step > (earlier[0] + earlier[-1]) / 2


def resumed(path: Path, steps: np.ndarray, score: np.ndarray) -> Series:
    """A log in the order of writing. Where it was resumed from a checkpoint, the later scores stand."""
    if len(steps) > 1 and steps[-1] < steps[-2]:  # the line that a killed run was writing
        steps, score = steps[:-1], score[:-1]
    for back in np.flatnonzero(np.diff(steps) < 0) + 1:
        if not continues(steps[:back], steps[back]):
            raise HeadstartError(
                f"in {path} the steps start again after {steps[back - 1]:,.0f}, as if it held two runs; "
                "log each call of learn() to a folder of its own"
            )
    kept = steps <= np.minimum.accumulate(steps[::-1])[::-1]
    return Series(path, steps[kept], score[kept])


class Evaluations(Log):
    """What Stable-Baselines3's `EvalCallback` saves: a row of episodes' returns for each test."""

    tool = "Stable-Baselines3's evaluations.npz"

    def _names(self) -> Sequence[str]:
        return ["eval/mean_reward"]

    def series(self, score: str) -> list[Series]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
                    raise ValueError(f"it unpacks to over {MAX_UNPACKED >> 20} MB")
            with np.load(self.path, allow_pickle=False) as saved:
                steps = saved["timesteps"].astype(float).ravel()
                return [resumed(self.path, steps, saved["results"].astype(float).reshape(len(steps), -1).mean(1))]
        except (OSError, ValueError, KeyError, MemoryError, zipfile.BadZipFile) as error:
            raise HeadstartError(f"{self.path} is damaged, or no evaluations.npz of EvalCallback ({error})") from error


class Sheet(Log):
    """A table under a header, which titles may precede."""

    def __init__(self, table: Table, header: list[str], titles: list[list[str]]) -> None:
        super().__init__(table.path)
        self._table, self._header, self._titles = table, header, titles
        self._keys = list(map(key, header))

    def column(self, names: Sequence[str]) -> int | None:
        """The place of the first of these names that the header has."""
        name = next((name for name in names if name in self._keys), None)
        if self._keys.count(name) > 1:  # type: ignore[arg-type]
            raise HeadstartError(f"{self.path} has two columns named {name}; remove or rename one")
        return None if name is None else self._keys.index(name)

    def _cells(self, places: Sequence[int]) -> tuple[list[int], list[Sequence[str]]]:
        """Each row's line, and those two or more columns. Comments and repeats of the header are passed over."""
        pick, width = itemgetter(*places), len(self._header)
        heading, lines, rows = pick(self._header), [], []
        for line, cells in itertools.islice(self._table.rows(), len(self._titles) + 1, None):
            if len(cells) != width or cells[0].startswith("#"):
                padded = cells + [""] * (width - len(cells))
                if cells[0].startswith(("#", "```")) and not re.match(r"-?\d", padded[places[0]]):
                    continue
                if cells[0].startswith("#"):
                    raise HeadstartError(f"{self.path}, line {line}: it could be a comment or a point; remove its #")
                if "".join(cells[width:]).strip():
                    raise HeadstartError(
                        f"{self.path}, line {line}: more cells than the header has; "
                        f"quote any that hold {self._table.separator!r}"
                    )
                cells = padded
            if (row := pick(cells)) != heading:
                lines.append(line)
                rows.append(row)
        return lines, [list(map(itemgetter(at), rows)) for at in range(len(places))]

    def _numbers(self, lines: list[int], cells: Sequence[str], counts: bool = False) -> np.ndarray:
        return self._table.numbers(cells, lambda at: f"{self.path}, line {lines[at]}", counts)


class Columns(Sheet):
    """A column of steps beside columns of scores, and perhaps the method and the seed of each row."""

    def __init__(self, table: Table, header: list[str], titles: list[list[str]]) -> None:
        super().__init__(table, header, titles)
        self._downloaded = self._keys == ["wall time", "step", "value"]
        self._logged = self._downloaded or self.column(COUNTERS) is not None
        writer = "Stable-Baselines3" if COUNTERS[0] in self._keys else "RLlib"
        self.tool = "TensorBoard's CSV" if self._downloaded else f"{writer}'s progress.csv" if self._logged else "CSV"

    def _names(self) -> Sequence[str]:
        if self._downloaded and (tagged := re.search(r"[-_,]tag[-_](.+?)( ?\(\d+\))?$", self.path.stem)):
            return [tagged[1]]
        return [name for name in self._header if key(name) not in (*METHOD, *SEED, *STEPS)]

    def series(self, score: str) -> list[Series]:
        labels = {"method": self.column(METHOD), "seed": self.column(SEED)}
        places = [self.column(STEPS), self.column([score, "value"]), *labels.values()]
        lines, (step_cells, score_cells, *rest) = self._cells([place for place in places if place is not None])
        steps, scores = self._numbers(lines, step_cells, counts=True), self._numbers(lines, score_cells)
        methods, seeds = (itertools.repeat(None) if place is None else rest.pop(0) for place in labels.values())

        spelled: dict[tuple[str | None, str | None], list[int]] = {}
        for row, label in zip(range(len(lines)), zip(methods, seeds, strict=False), strict=False):
            spelled.setdefault(label, []).append(row)
        runs: dict[tuple[str | None, int | str | None], list[int]] = {}
        names: dict[str, str] = {}  # the first spelling of each method
        for (method, seed), rows in spelled.items():
            for what, cell in zip(labels, (method, seed), strict=True):
                if cell is not None and not visible(cell):
                    raise HeadstartError(f"{self.path}, line {lines[rows[0]]}: no {what}; fill it in or remove the row")
            method = method and names.setdefault(visible(method).casefold(), visible(method))
            runs.setdefault((method, seed and _seed(visible(seed))), []).extend(rows)

        if not lines:
            raise HeadstartError(f"{self.path} has no rows under its header")
        found = []
        for (method, name), listed in runs.items():
            every = np.array(listed)
            scored = every[~np.isnan(scores[every])]
            # Tools leave gaps in a column. Among plain curves, only rows before the first episode have none to give.
            after = steps[every] > steps[scored].min(initial=np.inf)
            gaps = every[np.isnan(scores[every]) & after & (score in SCORE and not self._logged)]
            for what, faulty in ("steps", scored[np.isnan(steps[scored])]), ("score", gaps):
                if len(faulty):
                    raise HeadstartError(f"{self.path}, line {lines[faulty[0]]}: no {what}; give it or remove the row")
            if self._logged and method is None and name is None:
                found.append(resumed(self.path, steps[scored], scores[scored]))
            else:
                found.append(Series(self.path, steps[scored], scores[scored], name, method))
        return found


def _seed(cell: str) -> int | str:
    """pandas writes 3 as 3.0 once a column has had a gap."""
    whole = re.fullmatch(r"(\d{1,30})([.,]0{1,2})?", cell)
    return int(whole[1]) if whole else cell


class Monitor(Sheet):
    """Stable-Baselines3's `Monitor`: each training episode's return r, length l, and time t since its `t_start`."""

    tool = "Stable-Baselines3's monitor.csv"
    caveat = "Each is one episode's, so the final score and the steps to a threshold are noisy."

    def _names(self) -> Sequence[str]:
        return [name for name in self._header if key(name) not in ("l", "t")]

    @classmethod
    def runs(cls, logs: Sequence[Log], score: str, loose: bool) -> list[Series]:
        """The environments of one run each have a file. `make_vec_env` numbers them, and they run at the same time."""
        files = {log.path: log._episodes(score) for log in logs if isinstance(log, Monitor)}
        played = [episodes[2] for episodes in files.values() if episodes.size]
        together = max((time[0] for time in played), default=0) <= min((time[-1] for time in played), default=0)
        numbered = all(re.fullmatch(r"\d+\.monitor\.csv", path.name) for path in files)
        if not loose or (len(files) > 1 and numbered and together):
            merged = np.hstack(list(files.values()))
            files = {logs[0].path.parent: merged[:, np.argsort(merged[2], kind="stable")]}
        return [Series(path, lengths.cumsum(), scores) for path, (lengths, scores, _) in files.items()]

    def _episodes(self, score: str) -> np.ndarray:
        """Rows of lengths, scores and times."""
        lines, cells = self._cells([self._keys.index(name) for name in ("l", score, "t")])
        episodes = np.array([self._numbers(lines, column) for column in cells])
        episodes = episodes[:, ~np.isnan(episodes[2])]  # a line that was cut off
        time, start = episodes[2], re.search(r't_start"?: *(\d+\.?\d*)', "".join(itertools.chain(*self._titles)))
        time[1:] += np.where(np.diff(time) < 0, time[:-1], 0).cumsum()  # a later call that appends starts a new clock
        time += float(start[1]) if start else 0
        return episodes


class Panel(Sheet):
    """A line plot exported from Weights & Biases: the x-axis, then "RUN - KEY" with its __MIN and __MAX."""

    tool = "a Weights & Biases export"

    def __init__(self, table: Table, header: list[str], titles: list[list[str]]) -> None:
        super().__init__(table, header, titles)
        parts = enumerate(name.rpartition(" - ") for name in header)
        self._lines = {(visible(run), visible(name)): place for place, (run, _, name) in parts if run}
        if self._keys[0] == "step":
            self.caveat = "Its Step counts calls of wandb.log unless they gave one; if so, export against global_step."

    def _names(self) -> Sequence[str]:
        return [name for _, name in self._lines if not name.endswith(("__MIN", "__MAX")) and key(name) not in STEPS]

    def series(self, score: str) -> list[Series]:
        if not re.search("step|frame", self._keys[0]):
            raise HeadstartError(f"{self.path} is plotted against {self._keys[0]}; export it against global_step")
        name = self.scores[score]
        # Runs may share a name, so columns are taken by their place.
        places = [place for place, column in enumerate(self._header) if visible(column).endswith(f" - {name}")]
        runs = [visible(self._header[place]).removesuffix(f" - {name}") for place in places]
        for run in runs:
            if re.match(r"[\w./]+: ", run) and (ends := self._range(run, name)) and ends[0] != ends[1]:
                raise HeadstartError(f"in {self.path}, {run!r} is the mean of a group; export it without grouping")
        lines, (step_cells, *columns) = self._cells([0, *places])
        steps, found = self._numbers(lines, step_cells, counts=True), []
        for run, cells in zip(runs, columns, strict=True):
            scores = self._numbers(lines, cells)
            method = re.sub(r"[-_ /]*((?<![a-z])(seed|run|s)[-_ =]*)?\d+$", "", run, flags=re.IGNORECASE)
            found.append(Series(self.path, steps[~np.isnan(scores)], scores[~np.isnan(scores)], run, method or run))
        return found

    def _range(self, run: str, name: str) -> list[Sequence[str]]:
        with contextlib.suppress(KeyError):
            return self._cells([self._lines[run, name + end] for end in ("__MIN", "__MAX")])[1]
        return []


def sheet(path: Path) -> Sheet | None:
    """The table in that file, or None if no header near its top has a column of steps."""
    table = Table(path)
    top = [cells for _, cells in itertools.islice(table.rows(), TITLE_ROWS)]
    for place, cells in enumerate(top):
        keys = [key(cell) for cell in cells if cell.strip()]
        if {"r", "l", "t"} <= set(keys):
            return Monitor(table, cells, top[:place])
        if any(" - " in name and name.endswith("__min") for name in keys):
            return Panel(table, cells, top[:place])
        if len(keys) > 1 and set(keys) & set(STEPS):
            return Columns(table, cells, top[:place])
    return None
