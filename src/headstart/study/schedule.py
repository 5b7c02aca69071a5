"""Carries out the runs that a study still lacks, and keeps each as it ends."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import replace

from headstart import registry
from headstart.core.errors import HeadstartError
from headstart.core.run import Savable
from headstart.core.storage import Stored
from headstart.study import metrics
from headstart.study.folder import GIVEN, Folder
from headstart.study.jobs import SOURCE, Job, Outcome, Parcel
from headstart.study.trial import Trial
from headstart.study.workers import Workers


class Schedule:
    """Methods x seeds. A seed's source is learned once, serves all its methods, and is then let go."""

    def __init__(self, source: Parcel, target: Parcel, methods: list[str], seeds: range, folder: Folder | None) -> None:
        self.source, self.target = source, target
        self.methods, self.seeds, self.folder = methods, seeds, folder
        self.trials: dict[tuple[str, int | str], Trial] = {}
        self.best: dict[str, Stored] = {}
        sources = source.value if isinstance(source.value, tuple) else (source.value,)
        self._given = [one.stored() for one in sources if isinstance(one, Savable)]
        self.first_source = self._given[0] if len(self._given) == 1 else None
        self._ranks: dict[str, tuple[float, int]] = {}
        self._source_steps: dict[int, int | None] = {}
        self._ready: deque[Job] = deque()
        if folder:
            if self.first_source:
                folder.save(folder.source(GIVEN), self.first_source)
            for trial in folder.trials():
                self._keep(trial)
        self._unopened = deque(seed for seed in seeds if self._missing(seed))
        self.done = 0
        self.total = sum(len(self._missing(seed)) + self._lacks_source(seed) for seed in self._unopened)

    def run(self, workers: Workers, progress: Callable[[float, float], None]) -> None:
        """Keep the workers busy until every run has finished, or one has failed."""
        running: dict[Future[Outcome], Job] = {}
        try:
            while self.done < self.total:
                progress(self.done, self.total)
                capacity = workers.capacity()
                for _ in range(capacity - len(running)):
                    if job := self._next(capacity):
                        if self.folder and workers.local:
                            job = replace(job, checkpoint=self.folder.checkpoint(job.method, job.seed))
                        running[workers.submit(job)] = job
                finished, _ = wait(running, timeout=1, return_when=FIRST_COMPLETED)
                for future in sorted(finished, key=lambda future: future.exception() is not None):
                    self._finish(running.pop(future), future.result())
            progress(self.done, self.total)
        except BrokenExecutor as error:
            raise HeadstartError(f"the executor broke ({error}); run the study again with a new one") from error
        finally:
            for future in running:
                future.cancel()

    def _missing(self, seed: int) -> list[str]:
        return [method for method in self.methods if (method, seed) not in self.trials]

    def _lacks_source(self, seed: int) -> bool:
        saved = self.folder and (SOURCE, seed) in self.trials and self.folder.source(seed).exists()
        return not (self._given or saved)

    def _next(self, capacity: int) -> Job | None:
        """Sources are learned a little ahead of need, so that no worker waits for the last of them."""
        if len(self._ready) < capacity and self._unopened:
            seed = self._unopened.popleft()
            if self._lacks_source(seed):
                return Job(self.source, SOURCE, seed)
            if self._given:
                self._open(seed, self.source, _steps_in_lineage(self._given))
            elif self.folder:
                source = Parcel(registry.load(self.folder.source(seed)))
                self._open(seed, source, self.trials[SOURCE, seed].source_steps)
        return self._ready.popleft() if self._ready else None

    def _open(self, seed: int, source: Parcel, steps: int | None) -> None:
        self._source_steps[seed] = steps
        self._ready.extend(Job(self.target, method, seed, source) for method in self._missing(seed))

    def _finish(self, job: Job, outcome: Outcome) -> None:
        """What was learned is saved before the run is recorded, so a recorded run never lacks it."""
        if job.method == SOURCE:
            # A source's curve can be a million episodes long, and only its end is of interest.
            curve = outcome.trial.curve
            end = replace(curve, steps=curve.steps[-1:], score=curve.score[-1:])
            trial = Trial(SOURCE, job.seed, end, outcome.steps)
            if self.folder:
                self.folder.save(self.folder.source(job.seed), outcome.learned)
            if job.seed == self.seeds[0]:
                self.first_source = outcome.learned
            self._open(job.seed, Parcel(registry.from_stored(outcome.learned)), outcome.steps)
        else:
            trial = replace(outcome.trial, source_steps=self._source_steps[job.seed])
            if self._is_best(trial):
                self.best[job.method] = outcome.learned
                if self.folder:
                    self.folder.save(self.folder.policy(job.method), outcome.learned)
        if self.folder:
            self.folder.add(trial)
        if job.checkpoint:
            job.checkpoint.unlink(missing_ok=True)
        self._keep(trial)
        self.done += 1

    def _is_best(self, trial: Trial) -> bool:
        return trial.method not in self._ranks or _rank(trial) > self._ranks[trial.method]

    def _keep(self, trial: Trial) -> None:
        self.trials[trial.method, trial.seed] = trial
        if self._is_best(trial):
            self._ranks[trial.method] = _rank(trial)


def _rank(trial: Trial) -> tuple[float, int]:
    """On a map each seed has its own trip, and the highest score would only mark the shortest."""
    return metrics.final(trial.curve) if trial.curve.axis == "steps" else 0, -int(trial.seed)


def _steps_in_lineage(sources: list[Stored]) -> int | None:
    """What saved sources cost to learn, if their files say."""
    steps = [entry.get("steps") for source in sources for entry in source.header.get("lineage") or [{}]]
    return None if None in steps else sum(steps)
