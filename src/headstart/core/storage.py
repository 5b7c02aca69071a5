"""Files that are written atomically and read without running code.

A saved file is an `.npz` archive: plain arrays, and a JSON header with its kind and format version.
"""

import contextlib
import hashlib
import io
import json
import os
import uuid
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from headstart.core.errors import HeadstartError
from headstart.core.outputs import PathLike

FORMAT = 2
MAX_BYTES = 1 << 30  # unpacked: above the policy of the largest map
# Larger files than SMALL_BYTES may unpack to this many times their size. The fastest deflate, which `save` uses, stays
# below 230 even on zeros; a file made to exhaust memory reaches 1,000.
MAX_RATIO, SMALL_BYTES = 300, 1 << 24


@dataclass(frozen=True)
class Stored:
    """The contents of a saved file."""

    kind: str
    header: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def digest(self) -> str:
        """A short fingerprint of the contents."""
        digest = hashlib.sha256(json.dumps([self.kind, self.header], sort_keys=True).encode())
        for name in sorted(self.arrays):
            digest.update(np.ascontiguousarray(self.arrays[name]).tobytes())
        return digest.hexdigest()[:16]


def write(path: PathLike, content: bytes) -> None:
    """Replace the file with `content`, or leave it as it was."""
    path = Path(path)
    partial = path.parent / f".{uuid.uuid4().hex}.partial"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise HeadstartError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def save(path: PathLike, stored: Stored) -> None:
    """Write a saved file, under exactly that name."""
    header = json.dumps({"format": FORMAT, "kind": stored.kind} | stored.header, allow_nan=False)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, array in {"header": np.array(header.encode()), **stored.arrays}.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
    write(path, content.getvalue())


def load(path: PathLike) -> Stored:
    """Read a saved file."""
    with reading(path), Path(path).open("rb") as file:
        with zipfile.ZipFile(file) as archive:
            limit = min(MAX_BYTES, max(SMALL_BYTES, MAX_RATIO * os.fstat(file.fileno()).st_size))
            if sum(member.file_size for member in archive.infolist()) > limit:
                raise HeadstartError(f"{path} unpacks to more than {limit >> 20} MB, the limit for a file of its size")
            arrays = {Path(member.filename).stem: _array(archive, member) for member in archive.infolist()}
        header = json.loads(arrays.pop("header").item())
        if header.pop("format") > FORMAT:
            raise HeadstartError(f"{path} was saved by a newer headstart; upgrade to open it")
        return Stored(str(header.pop("kind")), header, arrays)


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    """NumPy's own reader would allocate whatever size the array's header claims."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack past the stated size
        raise ValueError("it is compressed in an unknown way")
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, by_columns, dtype = np.lib.format.read_array_header_1_0(file)
        data = bytearray(file.read(member.file_size))
    return np.frombuffer(data, dtype).reshape(shape, order="F" if by_columns else "C")


@contextlib.contextmanager
def reading(path: PathLike, writer: str = "headstart") -> Iterator[None]:
    """Turn whatever goes wrong while making sense of a saved file into one error that names it."""
    try:
        yield
    except HeadstartError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise HeadstartError(f"cannot read {path}: {error.strerror}") from error
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"[:200]
        raise HeadstartError(f"{path} is damaged, or {writer} did not save it ({cause})") from error
