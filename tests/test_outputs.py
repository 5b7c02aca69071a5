"""An output replaces only a file of its own kind that headstart wrote."""

import os
from pathlib import Path

import numpy as np
import pytest

import headstart as hs
from headstart.core import outputs
from headstart.core.settings import difference

SAMPLE = Path(__file__).parent / "formats" / "reservoir-policy.npz"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("data.npz", header=np.arange(3), x=np.arange(3))
    Path("Makefile").write_text("all:\n")
    Path("notes.json").write_text('{"kind": "notes"}')
    Path("photo.png").write_bytes(b"\x89PNG\r\n\x1a\n")


@pytest.mark.parametrize("name", ["data.npz", "Makefile", "notes.json", "photo.png"])
def test_a_strangers_file_is_never_replaced(name):
    policy, before = hs.load(SAMPLE), Path(name).read_bytes()
    for write in (
        policy.save,
        lambda path: hs.train("MountainCar2D", steps=10, output=path),
        lambda path: hs.transfer(policy, "MountainCar3D", steps=10, output=path),
        lambda path: hs.plan(policy, "MountainCar3D", save_mapping=path),
        lambda path: hs.show(policy, output=path),
        lambda path: hs.export(policy, path),
    ):
        with pytest.raises(hs.HeadstartError, match=r"would be lost|kind of picture"):
            write(name)
    assert Path(name).read_bytes() == before


@pytest.mark.parametrize("name", ["policy.npz", "policy.onnx", "policy.png", "policy.svg", "policy.pdf"])
def test_our_own_file_is_replaced_by_its_own_kind_alone(name):
    policy = hs.load(SAMPLE)
    writers = {".npz": policy.save, ".onnx": lambda path: hs.export(policy, path)}
    write = writers.pop(Path(name).suffix, lambda path: hs.show(policy, output=path))
    Path(name).touch()  # as `tempfile` leaves it
    write(name)
    write(name)
    for other in writers.values():
        with pytest.raises(hs.HeadstartError, match="would be lost"):
            other(name)


def test_an_input_is_known_under_any_name():
    hs.load(SAMPLE).save("a.npz")
    os.link("a.npz", "b.npz")
    with pytest.raises(hs.HeadstartError, match="an input of this command"):
        outputs.check("b.npz", "reservoir-policy", [None, "CartPole-v1", Path("a.npz")])


def test_the_first_changed_setting_is_named():
    saved = {"task": {"name": "Robot", "code": "1f"}, "learner": {"name": "cma", "sizes": [1, 2]}, "units": None}
    assert difference(saved, saved | {"learner": {"name": "cma", "sizes": (1, 2)}, "until": None}) is None
    assert difference(saved, saved | {"units": 3}) == "units=the default, not 3"
    assert difference(saved, saved | {"learner": {"name": "near"}}) == "learner=cma, not near"
    assert difference(saved, saved | {"task": {"name": "Robot", "code": "2e"}}) == "other code or keywords in its task"
