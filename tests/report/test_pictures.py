import pytest
from matplotlib.figure import Figure

from headstart.core.errors import HeadstartError
from headstart.report import pictures


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_the_name_chooses_the_format(tmp_path, name, start):
    pictures.draw(Figure(), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.pdf"])
def test_a_picture_replaces_only_one_that_headstart_drew(tmp_path, name):
    for _ in range(2):
        pictures.draw(Figure(), tmp_path / name)
    with pytest.raises(HeadstartError, match="an input"):
        pictures.draw(Figure(), tmp_path / name, inputs=[tmp_path / name])
    Figure().savefig(tmp_path / name)
    with pytest.raises(HeadstartError, match="would be lost"):
        pictures.draw(Figure(), tmp_path / name)


def test_a_file_of_another_kind_is_not_overwritten(tmp_path):
    (tmp_path / "policy.npz").write_text("mine")
    with pytest.raises(HeadstartError, match=r"\.png"):
        pictures.draw(Figure(), tmp_path / "policy.npz")
    assert (tmp_path / "policy.npz").read_text() == "mine"
