import numpy as np
import pytest

from headstart.core.errors import HeadstartError
from headstart.core.tables import Table


def table(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text.encode())
    return Table(tmp_path / "table.csv")


def numbers(tmp_path, line, **options):
    found = table(tmp_path, line)
    return found.numbers(next(found.rows())[1], lambda at: f"cell {at}", **options)


@pytest.mark.parametrize("mark", "\t;|, ")
def test_a_title_does_not_choose_the_separator(tmp_path, mark):
    found = table(tmp_path, f'\ufeffCosts; May, 2024 | v2\r\n\r\n1{mark}"a;b"\r\n3{mark}4\r\n5{mark}6\r\n')
    assert list(found.rows())[1:] == [(3, ["1", "a;b"]), (4, ["3", "4"]), (5, ["5", "6"])]


@pytest.mark.parametrize(
    ("line", "values"),
    [
        ("1.125,3,inf,,NA", [1.125, 3, np.inf, np.nan, np.nan]),
        ("1,5;-1.200,25;3", [1.5, -1200.25, 3]),
        ('"1,200.5",(3),\N{MINUS SIGN}4', [1200.5, -3, -4]),
        ("1.250;20.700", [1.25, 20.7]),
    ],
)
def test_numbers_as_people_save_them(tmp_path, line, values):
    np.testing.assert_array_equal(numbers(tmp_path, line), values)


@pytest.mark.parametrize("line", ["0;1.500;25.000", '0,"1,500","25,000"', "0.000,1500.000,25000.000"])
def test_counts_are_whole(tmp_path, line):
    assert numbers(tmp_path, line, counts=True).tolist() == [0, 1500, 25000]


@pytest.mark.parametrize(
    ("line", "cause"),
    [("0;1.250", "cell 1.*thousands"), ("2;1,234", "cell 1.*thousands"), ("1,2,x", "cell 2: 'x'"), ("1.5;2,5", "like")],
)
def test_a_doubtful_number_is_named(tmp_path, line, cause):
    with pytest.raises(HeadstartError, match=cause):
        numbers(tmp_path, line)
