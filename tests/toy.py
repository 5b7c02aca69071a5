"""A family small enough to reason about: the score climbs from a start to zero, and a method sets the start."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from headstart import registry
from headstart.core import streams
from headstart.core.errors import one_of
from headstart.core.run import Curve, Run, Savable
from headstart.core.storage import Stored

STARTS = {"scratch": -100, "auto": -30, "harmful": -300, "placebo": -100}


@dataclass
class Knowledge(Savable):
    value: float

    def stored(self):
        return Stored("toy", {}, {"value": np.array(self.value)})


def from_stored(stored):
    return Knowledge(float(stored.arrays["value"]))


def install(patch=setattr):
    """Make the toy a family whose files can be read."""
    patch(registry, "from_stored", from_stored)


@dataclass
class Toy:
    name: str = "Toy"
    steps: int = 1000
    pause: float = 0.0
    log: Path | None = None  # gains the line "method seed pid" as each run starts
    fault: tuple | None = None  # (method, seed, what happens)
    parent: int = 0  # with this, the first run in any other process kills that process
    price: float = 1  # stands for a data file, which the settings do not show
    portable: bool = True
    unchanged: float | None = -30

    def settings(self):
        return {"task": self.name, "steps": self.steps}

    def behaviour(self):
        return self.price

    def travels(self):
        return self.portable

    def references(self, source, seed, resources):
        return {"random": -150 + streams.stream(seed, "random").normal(), "unchanged": self.unchanged}

    def check(self, source, method):
        one_of("method", method, STARTS)

    def train(self, seed, resources):
        return self._run("source", seed, -100, resources)

    def transfer(self, source, method, seed, resources):
        source = source[-1] if isinstance(source, tuple) else source
        return self._run(method, seed, STARTS[method] + (method != "scratch") * source.value, resources)

    def _run(self, method, seed, start, resources):
        if self.log:
            with self.log.open("a") as file:
                print(method, seed, os.getpid(), file=file)
        self._misbehave(method, seed)
        resources.progress(0, 1)
        if self.pause:
            time.sleep(self.pause)
        random = streams.stream(seed, method)
        steps = np.linspace(0, self.steps, 11).astype(int)
        score = (start + random.normal(0, 5)) * np.exp(-4 * steps / self.steps) + random.normal(0, 0.3, 11)
        learned = Knowledge(score[-1])
        return Run(learned, learned, self.steps, 0, Curve(steps, score), ("A toy stood in.",))

    def _misbehave(self, method, seed):
        if self.parent not in (0, os.getpid()) and not self.log.with_suffix(".died").exists():
            self.log.with_suffix(".died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault and self.fault[:2] == (method, seed):
            if self.fault[2] == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise self.fault[2]

    def started(self):
        return [line.split() for line in self.log.read_text().splitlines()]
