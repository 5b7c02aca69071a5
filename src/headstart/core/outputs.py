"""What a command may write over: only a file of the same kind that headstart wrote, and none of its own inputs."""

import contextlib
import json
import mmap
import os
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from headstart.core.errors import HeadstartError

PathLike = str | os.PathLike[str]

SIGNATURE = "Drawn by headstart"  # in the metadata of every picture
# Bytes that every file of that kind holds. Any other kind is that of an `.npz` file, which its header states.
_MARKS = {
    "mapping": b'"kind": "mapping"',
    "ONNX model": b"\x12\x09headstart",  # the field `producer_name`
    "page": b" - headstart</title>",
    "picture": SIGNATURE.encode(),
    "Stable-Baselines3 model": b"headstart.json",
    "route": b"move,row,column,",
}
_LEARNED = "reservoir-policy", "grid-policy", "patch-dictionary"
_OTHER_SUFFIXES = ".zip", ".pkl", ".py", ".csv", ".tsv", ".txt", ".map", ".yaml", ".yml"  # of agents, code and maps


def check(path: PathLike, kind: str, inputs: Iterable[object] = ()) -> None:
    """Refuse, before any work, a path that cannot be written or whose file would be lost.

    Those of `inputs` that name files are the ones that the command reads.
    """
    path = Path(path)
    check_writable(path)
    if not path.exists():
        if kind in _LEARNED and path.suffix.lower() in _OTHER_SUFFIXES:
            raise HeadstartError(f"{path} would be taken for another kind of file; end its name in .npz")
        return
    files = (given for given in inputs if isinstance(given, str | os.PathLike) and os.path.isfile(given))  # noqa: PTH113
    if any(map(path.samefile, files)):
        raise HeadstartError(f"{path} is an input of this command, and would be lost; give another output")
    if not path.is_file() or (path.stat().st_size and not holds(path, kind)):
        raise HeadstartError(
            f"{path} exists and is no {kind} that headstart wrote, so it would be lost; "
            "give another output, or delete it first"
        )


def check_writable(path: PathLike) -> None:
    """Refuse a path at which no file can be written."""
    path = Path(path)
    if path.is_dir():
        raise HeadstartError(f"cannot write {path}: it is a folder; give a file name")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise HeadstartError(f"cannot write {path}: {folder} is not a writable folder")


def holds(path: PathLike, kind: str) -> bool:
    """Is this a file of that kind that headstart wrote?"""
    try:
        if kind in _MARKS:
            with Path(path).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                return content.find(_MARKS[kind]) >= 0
        with zipfile.ZipFile(path) as archive, archive.open("header.npy") as header:
            return json.loads(np.lib.format.read_array(header).item())["kind"] == kind
    except (OSError, ValueError, LookupError, TypeError, zipfile.BadZipFile):
        return False


@contextlib.contextmanager
def locked(lock: Path, busy: str) -> Iterator[None]:
    """Hold that lock file, or raise with the message `busy`. The lock ends with this process, however that ends."""
    import filelock

    held = filelock.FileLock(lock, blocking=False)
    try:
        held.acquire()
    except filelock.Timeout:
        raise HeadstartError(busy) from None
    except OSError as error:
        raise HeadstartError(f"cannot write in {lock.parent}: {error.strerror}") from error
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # Windows removes it on release
            lock.unlink()
        held.release()
