"""One-line messages for what goes wrong inside a user's environment. All of this is for the failure path."""

import contextlib
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.tasks.interface import Interface
from headstart.tasks.user_code import is_users

OLD_GYM = "as in the old Gym API; port it to Gymnasium, or wrap it with shimmy's GymV21CompatibilityV0"


def diagnosis(error: BaseException, doing: str) -> HeadstartError:
    """An error that says what failed while `doing` (such as "stepping Robot"), and at which line of the user's."""
    if isinstance(error, HeadstartError):
        return error
    frames = traceback.walk_tb(error.__traceback__)  # code that cloudpickle carried keeps only its module's __file__
    places: list[Any] = [(frame.f_globals.get("__file__") or frame.f_code.co_filename, line) for frame, line in frames]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    own = [f" at {Path(file).name}, line {line}" for file, line in places if is_users(file)]
    cause = error.msg if isinstance(error, SyntaxError) else str(error)
    if "(expected 5, got 4)" in cause:  # a wrapper, or the caller, met it first
        return HeadstartError(f"{doing} failed: step() returned four values, {OLD_GYM}")
    said = type(error).__name__ + (f": {cause[:300]}" if cause else "")
    return HeadstartError(f"{doing} failed{own[-1] if own else ''}: {said}")


@contextlib.contextmanager
def diagnosing(doing: str) -> Iterator[None]:
    """Turn any failure inside the block into `diagnosis`'s message."""
    try:
        yield
    except HeadstartError:
        raise
    except (Exception, SystemExit) as error:
        raise diagnosis(error, doing) from error


def check_reset(name: str, result: Any) -> None:
    """Raise if `result` is not a sound answer from `env.reset`."""
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise HeadstartError(f"reset() of {name} must return (observation, info), not one value, {OLD_GYM}")


def check_step(name: str, result: Any) -> None:
    """Raise if `result` is not a sound answer from `env.step`."""
    expected = f"step() of {name} must return (observation, reward, terminated, truncated, info)"
    if not isinstance(result, tuple | list) or len(result) != 5:
        old = isinstance(result, tuple | list) and len(result) == 4
        raise HeadstartError(f"{expected}, not four values, {OLD_GYM}" if old else f"{expected}, not {result!r:.80}")
    _, reward, terminated, truncated, _ = result
    if np.size(reward) != 1:
        raise HeadstartError(f"{name} gave an array of shape {np.shape(reward)} as its reward; return one float")
    if np.asarray(reward).dtype.kind not in "biuf" or not np.isfinite(reward):
        raise HeadstartError(f"{name} gave the reward {str(reward).replace('nan', 'NaN')}; return a finite float")
    if np.size(terminated) != 1 or np.size(truncated) != 1:
        raise HeadstartError(f"{name} gave an array as terminated or truncated; return one bool for each")


def check_inputs(name: str, interface: Interface, values: np.ndarray) -> None:
    """Raise if a flattened observation is not finite."""
    for label, value in zip(interface.inputs, values, strict=True):
        if not np.isfinite(value):
            what = "NaN" if np.isnan(value) else "infinite"
            raise HeadstartError(f"an observation of {name} is {what} in the input {label}; it must be finite")
