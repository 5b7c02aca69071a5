import pytest
from matplotlib.figure import Figure

from headstart.core.errors import HeadstartError
from headstart.report import pictures


@pytest.mark.parametrize(("name", "start"), [("a.PNG", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_the_name_chooses_the_format(tmp_path, name, start):
    pictures.draw(Figure(), tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(start)


def test_a_file_of_another_kind_is_not_overwritten(tmp_path):
    (tmp_path / "policy.npz").write_text("mine")
    with pytest.raises(HeadstartError, match=r"\.png"):
        pictures.draw(Figure(), tmp_path / "policy.npz")
    assert (tmp_path / "policy.npz").read_text() == "mine"
