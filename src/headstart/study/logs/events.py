"""TensorBoard's event files."""

import functools
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.study.logs.formats import COUNTERS, Log, Series, continues, key, resumed

_LENGTH = struct.Struct("<Q4x")  # a record is its length and a checksum, then the event and a checksum


class Events(Log):
    """Scalars by tag. TensorBoard's own classes decode them."""

    tool = "TensorBoard's event files"

    def _names(self) -> Sequence[str]:
        return [tag for tag in self._scalars if key(tag) not in COUNTERS]

    @classmethod
    def runs(cls, logs: Sequence[Log], score: str, loose: bool) -> list[Series]:
        """A run that was resumed has a further file, whose name has the later time."""
        runs: list[Series] = []
        for series in super().runs(logs, score, loose):
            if runs and continues(runs[-1].steps, series.steps[0]):
                last = runs.pop()
                series = resumed(last.path, np.append(last.steps, series.steps), np.append(last.score, series.score))
            runs.append(series)
        return runs

    def series(self, score: str) -> list[Series]:
        tags = {key(tag): points for tag, points in self._scalars.items()}
        steps, scores = tags[score][:, ~np.isnan(tags[score][1])]
        # RLlib may log against iterations, with the steps as one more scalar.
        if counter := next((name for name in COUNTERS[1:] if name in tags), None):
            steps = np.interp(steps, *tags[counter])
        return [resumed(self.path, steps, scores)] if len(steps) else []

    @functools.cached_property
    def _scalars(self) -> dict[str, np.ndarray]:
        """For each tag, a row of steps and a row of values."""
        try:
            from google.protobuf.message import DecodeError
            from tensorboard.compat.proto.event_pb2 import Event
            from tensorboard.util.tensor_util import make_ndarray
        except ImportError:
            raise HeadstartError(f"{self.path} needs TensorBoard to be read: pip install tensorboard") from None
        points: dict[str, list[float]] = defaultdict(list)
        try:
            for event in map(Event.FromString, _records(self.path)):
                for value in event.summary.value:
                    kind = value.WhichOneof("value")
                    if kind == "simple_value":
                        points[value.tag] += event.step, value.simple_value
                    elif (
                        kind == "tensor"
                        and (tensor := make_ndarray(value.tensor)).dtype.kind == "f"
                        and not tensor.ndim
                    ):
                        points[value.tag] += event.step, float(tensor)
        except (OSError, ValueError, TypeError, DecodeError) as error:
            raise HeadstartError(f"{self.path} is damaged, or no event file ({error})") from error
        return {tag: np.reshape(numbers, (-1, 2)).T for tag, numbers in points.items()}


def _records(path: Path) -> Iterator[bytes]:
    """The whole records of a file that may still be growing. TensorBoard's loader would sum checksums in Python."""
    left = path.stat().st_size
    with path.open("rb") as file:
        while (left := left - _LENGTH.size) >= 0:
            (length,) = _LENGTH.unpack(file.read(_LENGTH.size))
            if (left := left - length - 4) >= 0:
                yield file.read(length + 4)[:length]
