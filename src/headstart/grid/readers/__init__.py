"""Map files, told apart by their suffix."""

import os
from pathlib import Path

from headstart.core.errors import HeadstartError, between, whole
from headstart.core.storage import PathLike
from headstart.grid.readers import letters, ros, tables
from headstart.grid.readers.reading import Reading

_READERS = {
    **dict.fromkeys((".map", ".txt", ".maze"), letters.read),
    **dict.fromkeys((".csv", ".tsv"), tables.read_text),
    ".npy": tables.read_npy,
}
_ROS = (".yaml", ".yml")
_COMPANIONS = {
    ".scen": "a scenario; give its map, and this file as --scenario",
    **dict.fromkeys((".pgm", ".png"), "an image; give the ROS .yaml file that describes it"),
}


def is_map(path: object) -> bool:
    """Whether this is the name of a map file, or of a file that goes with one. The file need not exist."""
    return isinstance(path, str | os.PathLike) and Path(path).suffix.lower() in {*_READERS, *_ROS, *_COMPANIONS}


def read(path: PathLike, scenario: PathLike | None, row: int | None, cell_size: float | None) -> Reading:
    """See `Maze.read`."""
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in _COMPANIONS:
        raise HeadstartError(f"{path} is {_COMPANIONS[suffix]}")
    if not is_map(path):
        raise HeadstartError(f"{path} is not a map; a map's name ends in {', '.join([*_READERS, *_ROS])}")
    if cell_size is not None and suffix not in _ROS:
        raise HeadstartError(f"--cell-size is for ROS maps, and {path} has no scale; leave it out")
    if scenario is None and row is not None:
        raise HeadstartError("--row picks a row of a scenario; give --scenario FILE too")
    try:
        if suffix in _ROS:
            found = ros.read(path, None if cell_size is None else between("cell_size", cell_size, 1e-6, 1e6))
        else:
            found = _READERS[suffix](path)
        if scenario is not None:
            start, goal = letters.read_scenario(Path(scenario), whole("row", 0 if row is None else row, 0), found)
            found = found._replace(start=start, goal=goal, files=(*found.files, Path(scenario)))
    except OSError as error:
        raise HeadstartError(f"cannot read {error.filename or path}: {error.strerror}") from error
    return found
