"""Saved files are written whole or not at all, and no file gives the loader anything but a HeadstartError."""

import contextlib
import io
import json
import os
import struct
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest

import headstart as hs
from headstart.core import outputs, storage
from headstart.core.storage import Stored

SAMPLE = Path(__file__).parent / "formats" / "reservoir-policy.npz"


def npy(shape, descr="<f4", data=b""):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(file, {"descr": descr, "fortran_order": False, "shape": shape})
    return file.getvalue() + data


def with_members(path, members, compression=zipfile.ZIP_DEFLATED):
    """The sample, with those members put in."""
    with zipfile.ZipFile(SAMPLE) as sample, zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in ({name: sample.read(name) for name in sample.namelist()} | members).items():
            archive.writestr(name, content)
    return path


def refused_cheaply(path, message):
    tracemalloc.start()
    try:
        with pytest.raises(hs.HeadstartError, match=message):
            hs.load(path)
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()


@pytest.fixture(autouse=True, scope="module")
def imported():
    hs.load(SAMPLE)


def test_a_file_keeps_its_exact_name_and_contents(tmp_path):
    stored = Stored(
        "thing", {"name": "naïve", "n": [1, None]}, {"a": np.arange(6).reshape(2, 3).T, "b": np.zeros((0, 2))}
    )
    storage.save(path := tmp_path / "new" / "folder" / "thing.v2", stored)
    loaded = storage.load(path)
    assert list(path.parent.iterdir()) == [path]
    assert (loaded.kind, loaded.header, loaded.digest()) == ("thing", stored.header, stored.digest())
    np.testing.assert_equal(loaded.arrays, stored.arrays)
    assert Stored("thing", stored.header, stored.arrays | {"a": np.arange(6)}).digest() != stored.digest()


@pytest.mark.parametrize(
    ("failure", "raised"), [(OSError(28, "No space"), hs.HeadstartError), (KeyboardInterrupt,) * 2]
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch, failure, raised):
    def fail(descriptor):
        raise failure

    storage.write(path := tmp_path / "file", b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        storage.write(path, b"new")
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"old"


def test_paths_that_cannot_be_written_or_read(tmp_path):
    (file := tmp_path / "file").touch()
    outputs.check_writable(tmp_path / "not" / "yet.npz")
    for path, message in (tmp_path, "it is a folder"), (file / "inside.npz", "not a writable folder"):
        with pytest.raises(hs.HeadstartError, match=message):
            outputs.check_writable(path)
    for path, message in (tmp_path, "cannot read"), (tmp_path / "none.npz", "No such file"), (file, "damaged"):
        with pytest.raises(hs.HeadstartError, match=message):
            hs.load(path)


def test_every_truncation_is_refused(tmp_path):
    content = SAMPLE.read_bytes()
    for size in range(0, len(content), 13):
        (tmp_path / "cut.npz").write_bytes(content[:size])
        with pytest.raises(hs.HeadstartError, match=r"cut\.npz is damaged"):
            hs.load(tmp_path / "cut.npz")


def test_a_changed_byte_is_refused_or_changes_nothing(tmp_path):
    content, digest, random = SAMPLE.read_bytes(), hs.load(SAMPLE).stored().digest(), np.random.default_rng(0)
    for place in range(0, len(content), 5):
        damaged = bytearray(content)
        damaged[place] ^= 1 << random.integers(8)
        (tmp_path / "damaged.npz").write_bytes(damaged)
        with contextlib.suppress(hs.HeadstartError):
            assert hs.load(tmp_path / "damaged.npz").stored().digest() == digest


def edits(value):
    """Every way of replacing one part of a JSON value by something else."""
    yield from (None, -1, 10**12, 0.5, "", [], [[]], {}, True)
    if isinstance(value, dict):
        for name, part in value.items():
            yield {other: kept for other, kept in value.items() if other != name}
            yield from (value | {name: edit} for edit in edits(part))
    elif isinstance(value, list) and value:
        yield value * 2
        yield from ([edit, *value[1:]] for edit in edits(value[0]))


def test_an_edited_header_is_refused_or_gives_a_policy_that_works(tmp_path):
    from headstart.reservoir.export import to_onnx

    with np.load(SAMPLE) as sample:
        header = json.loads(sample["header"].item())
    for edit in edits(header):
        text = json.dumps(edit).encode()
        with contextlib.suppress(hs.HeadstartError):
            policy = hs.load(with_members(tmp_path / "edited.npz", {"header.npy": npy((), f"|S{len(text)}", text)}))
            assert policy.describe() and repr(policy) and to_onnx(policy)
            policy.save(tmp_path / "again.npz")
            policy.act(np.zeros(2))
            policy.predict(np.zeros((3, 2)))


@pytest.mark.parametrize(
    "name", ["weights", "roles", "centre", "gain", "sample_inputs", "sample_actions", "sample_clock"]
)
def test_an_edited_array_is_refused(tmp_path, name):
    stored = storage.load(SAMPLE)
    array = stored.arrays[name]
    edited = [array[1:], array[None], array * np.nan, array + np.float64(1e300), array + 1j, array.astype(str)]
    for edit in edited + [array - 9] * (name in ("roles", "gain", "sample_actions", "sample_clock")):
        storage.save(tmp_path / "edited.npz", Stored(stored.kind, stored.header, stored.arrays | {name: edit}))
        with pytest.raises(hs.HeadstartError, match="damaged"):
            hs.load(tmp_path / "edited.npz")


@pytest.mark.parametrize(
    "member",
    [
        npy((10**6, 10**6)),
        npy((10**8,)),
        npy((-1,)),
        npy((10**9,), "|V0"),
        npy((), "|S999999999"),
        b"\x93NUMPY\2\0\xff\xff\xff\xff",
    ],
    ids=["terabytes", "megabytes", "negative", "empty items", "long text", "long header"],
)
def test_an_array_that_claims_more_than_it_holds(tmp_path, member):
    refused_cheaply(with_members(tmp_path / "liar.npz", {"weights.npy": member}), "damaged")


def test_a_file_that_unpacks_hugely(tmp_path, monkeypatch):
    path = with_members(tmp_path / "bomb.npz", {"weights.npy": npy((1 << 23,), data=bytes(1 << 25))})
    refused_cheaply(path, "unpacks to more than")
    monkeypatch.setattr(storage, "MAX_BYTES", 1000)
    refused_cheaply(SAMPLE, "unpacks to more than")


def test_a_member_is_unpacked_no_further_than_its_stated_size(tmp_path):
    content = with_members(tmp_path / "bomb.npz", {"weights.npy": npy((1 << 23,), data=bytes(1 << 25))}).read_bytes()
    (tmp_path / "bomb.npz").write_bytes(content.replace(struct.pack("<I", (1 << 25) + 128), struct.pack("<I", 1000)))
    refused_cheaply(tmp_path / "bomb.npz", "damaged")


@pytest.mark.parametrize("value", [0, -1.5])
def test_the_most_repetitive_file_that_is_saved_also_loads(tmp_path, value):
    storage.save(tmp_path / "flat.npz", Stored("flat", {}, {"values": np.full(1 << 22, value)}))
    assert (storage.load(tmp_path / "flat.npz").arrays["values"] == value).all()


def test_only_deflate_is_unpacked_since_other_methods_ignore_the_stated_size(tmp_path):
    refused_cheaply(with_members(tmp_path / "bzip.npz", {}, zipfile.ZIP_BZIP2), "damaged")


def test_a_pickle_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.save(member := io.BytesIO(), np.array([Trap()]))
    refused_cheaply(with_members(tmp_path / "trap.npz", {"weights.npy": member.getvalue()}), "damaged")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("header", "message"),
    [
        (b'{"format": 99, "kind": "new"}', "newer headstart"),
        (b'{"format": 1, "kind": "soup"}', "soup"),
        (b"[" * 10**5, "damaged"),
    ],
    ids=["newer", "unknown", "deep"],
)
def test_a_file_of_another_kind(tmp_path, header, message):
    np.savez(tmp_path / "other.npz", header=np.array(header))
    refused_cheaply(tmp_path / "other.npz", message)
