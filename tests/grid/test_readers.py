import contextlib
import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from headstart import HeadstartError, Maze
from headstart.grid.readers import is_map

WALL = np.inf
GRID = np.array([[3, 0.5, 2, 0, 1], [0, WALL, 1, 7, 2], [4, 0, 0, 2.25, 0], [1, 1, 0, 5, 5], [0, 2, 9, 0, 3]])
FRAME = pd.DataFrame(GRID)
NAMED = FRAME.add_prefix("V")
PLAIN = FRAME.to_csv(header=False, index=False)
MOVINGAI = "type octile\nheight 2\nwidth 4\nmap\n@.Gs\n.TW.\n"
SCENARIO = "version 1\n0\ta.map\t4\t2\t1\t0\t3\t1\t2.4\n0\ta b.map\t4\t2\t3\t1\t2\t0\t1.4\n"
ROS = "image: a.pgm\nresolution: 0.5\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
PIXELS = np.array([[254, 254, 205, 0], [254, 254, 254, 150]], np.uint8)


@pytest.fixture
def read(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.pgm")
    (tmp_path / "a.scen").write_text(SCENARIO)

    def read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return Maze.read(tmp_path / name, **options)

    return read


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        FRAME.to_csv(),
        FRAME.to_csv(index=False),
        FRAME.to_csv(index_label="row"),
        NAMED.to_csv(),
        NAMED.to_csv(index=False, quoting=1),
        NAMED.to_csv(index_label=False),
        NAMED.set_axis(list("abcde")).to_csv(index_label="name"),
        FRAME.to_csv(sep=";", decimal=","),
        FRAME.to_csv(sep="\t"),
        (-FRAME).to_csv(),
        "\ufeff" + PLAIN.replace("\n", ",\r\n\r\n") + ",,,,\r\n",
        "Costs; of the yard\n\n" + NAMED.to_csv(index=False),
        PLAIN.replace(",", "  ").replace("inf", "#"),
    ],
)
def test_a_cost_grid_as_people_save_it(read, text):
    assert np.array_equal(read("a.CSV", text).costs, GRID)


def test_a_named_column_that_counts_up_holds_costs(read):
    assert read("a.csv", "V1,V2\n1,0\n2,0\n3,0\n4,0\n5,0\n").shape == (5, 2)


@pytest.mark.filterwarnings("error")
def test_walls_under_a_header_of_numbers(read):
    assert read("a.csv", "0,1,2,3,4\ninf,inf,0,0,7\n").costs.tolist() == [[WALL, WALL, 0, 0, 7]]


def test_a_long_count_is_labels_and_a_point_makes_it_costs(read):
    costs = np.random.default_rng(0).integers(9, size=(20, 3))
    assert np.array_equal(read("a.csv", pd.DataFrame(costs).to_csv(header=False)).costs, costs)
    assert read("a.csv", "1.0,7\n2,0\n3,5\n").costs.tolist() == [[1, 7], [2, 0], [3, 5]]


def test_npy(read):
    assert np.array_equal(read("a.npy", npy(np.asfortranarray(-GRID, np.float32))).costs, GRID)


def test_a_text_maze(read):
    maze = read("a.txt", "s.#\r\n\r\n49G  \r\n")
    assert (maze.costs.tolist(), maze.start, maze.goal) == ([[0, 0, WALL], [4, 9, 0]], (0, 0), (1, 2))
    assert read("a.txt", "S.#\n49G", start="1,0").start == (1, 0)


def test_movingai_with_its_scenario(read, tmp_path):
    maze = read("a.map", MOVINGAI)
    assert (maze.costs.tolist(), maze.start, maze.goal) == ([[WALL, 0, 0, 0], [0, WALL, WALL, 0]], None, None)
    assert read("a.map", MOVINGAI, scenario=tmp_path / "a.scen").ends == ((0, 1), (1, 3))
    assert read("a.map", MOVINGAI, scenario=tmp_path / "a.scen", row=1).ends == ((1, 3), (0, 2))
    with pytest.raises(HeadstartError, match="has 2 rows"):
        read("a.map", MOVINGAI, scenario=tmp_path / "a.scen", row=2)
    with pytest.raises(HeadstartError, match="for a map of 2 x 4"):
        read("a.txt", "...", scenario=tmp_path / "a.scen")


@pytest.mark.parametrize(
    ("text", "options", "costs"),
    [
        (ROS, {}, [[0, 0, WALL, WALL], [0, 0, 0, WALL]]),
        (ROS.replace("0.196", "0.45"), {}, [[0, 0, WALL, WALL], [0, 0, 0, 0]]),
        (ROS.replace("negate: 0", "negate: true"), {}, [[WALL, WALL, WALL, 0], [WALL] * 4]),
        (ROS + "mode: scale", {}, [[0, 0, 0, WALL], [0, 0, 0, 48]]),
        (ROS + "mode: raw", {}, [[WALL, WALL, WALL, 0], [WALL] * 4]),
        (ROS, {"cell_size": 1.0}, [[0, WALL]]),
        (ROS + "mode: scale", {"cell_size": 0.75}, [[0, 0, WALL], [0, 0, 48]]),
    ],
)
def test_ros(read, text, options, costs):
    assert read("a.yaml", text, **options).costs.tolist() == costs


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "5,2,3\n4,5\n", "line 2: ragged rows"),
        ("a.csv", "5,2\n4,x\n", "line 2, cell 2: 'x' is not a number"),
        ("a.csv", "x,x\n4,x\n", "line 1, cell 1: 'x'"),
        ("a.csv", "5,,3\n4,1,1\n", "line 1, cell 2 has no number"),
        ("a.csv", "5,2\n4,-1\n", "mixed signs"),
        ("a.csv", "0,1,2\n4,0,4\n", "may be labels or costs"),
        ("a.tsv", "1,234\t5\n6\t7\n", "decimals or thousands"),
        ("a.csv", "0;1.250\n3;0\n", "line 1, cell 2: .* decimals or thousands"),
        ("a.csv", "0,5\n1,25\ninf\n2\n", "one column with decimal commas, or two columns"),
        ("a.csv", "1,0,4\n2,7,0\n3,0,0\n4,2,2\n5,0,1\n", "first column: 1, 2, 3 may be labels or costs"),
        ("a.csv", FRAME.to_csv(header=False), "first column: 0, 1, 2 may be labels or costs"),
        ("a.csv", "1,2,3,4,5\n0,0,7,0,0\n", "line 1: 1, 2, 3 may be labels or costs"),
        ("a.csv", "", "no row of numbers"),
        ("a.csv", "5,2\n".encode("utf-16"), "in UTF-8"),
        pytest.param("a.csv", "5\n" * 5000, "above the limit", id="tall"),
        pytest.param("a.csv", "5," * 100_000, "above the limit", id="wide"),
        ("a.txt", "S.\n.?\n", r"line 2: unknown letter '\?' at \(1, 1\)"),
        ("a.txt", "S.\n.S\n", "S at both"),
        ("a.txt", "S.\n.\n", "line 2: ragged"),
        ("a.txt", "S#G", "unreachable"),
        ("a.map", MOVINGAI.replace("octile", "octile-corner"), "octile-corner"),
        ("a.map", MOVINGAI.replace("height 2", "height 3"), "says 3 rows"),
        ("a.map", MOVINGAI.replace("height 2", "height 999999999"), "above the limit"),
        ("a.npy", npy(np.array([{}])), "not an array of numbers"),
        ("a.npy", npy(np.zeros((1, 1))).replace(b"(1, 1), }      ", b"(9999, 9999), }"), "damaged"),
        ("a.yaml", ROS.replace("a.pgm", "gone.pgm"), "cannot read the image"),
        ("a.yaml", ROS.replace("a.pgm", "maps/a.pgm"), "a.pgm lies beside it; .* write 'image: a.pgm'"),
        ("a.yaml", ROS.replace("a.pgm", r"C:\maps\a.pgm"), "a.pgm lies beside it"),
        ("a.yaml", ROS.replace("free_thresh", "free"), "free_thresh"),
        ("a.yaml", "!!python/object/apply:os.getcwd []", "not a ROS map"),
        ("a.scen", SCENARIO, "give its map"),
    ],
)
def test_mistakes_are_named(read, name, content, message):
    with pytest.raises(HeadstartError, match=message):
        read(name, content)


@pytest.mark.parametrize(
    ("side", "message"), [(5000, "give --cell-size 1"), (9000, "above the limit"), (10**6, "image")]
)
def test_a_huge_image_is_refused_from_its_header(read, tmp_path, side, message):
    (tmp_path / "a.pgm").write_bytes(b"P5 %d %d 255\n" % (side, side))
    with pytest.raises(HeadstartError, match=message):
        read("a.yaml", ROS)


def test_unknown_grey_is_a_wall_under_any_threshold_and_is_counted(read):
    maze = read("a.yaml", ROS.replace("0.196", "0.25"))
    assert maze.costs[0, 2] == WALL
    assert "1 of its cells" in maze.describe()["notes"][0]
    assert not read("a.yaml", ROS).notes


def test_a_map_knows_every_file_that_was_read_for_it(read, tmp_path):
    assert read("a.yaml", ROS).between((0, 0), (1, 1)).files == (tmp_path / "a.yaml", tmp_path / "a.pgm")
    assert read("a.map", MOVINGAI, scenario=tmp_path / "a.scen").files == (tmp_path / "a.map", tmp_path / "a.scen")


@pytest.mark.parametrize(
    ("origin", "text", "cell", "middle"),
    [
        ("-1, 2, 0", "-0.9m,2.1m", (1, 0), (-0.75, 2.25)),
        ("-1, 2, -nan", "(-0.5, 2.5) m", (0, 1), (-0.25, 2.75)),
        ("0, 0, 1.5707963268", "-0.2m 1.2m", (1, 2), (-0.25, 1.25)),
    ],
)
def test_metres_are_in_the_maps_frame(read, origin, text, cell, middle):
    maze = read("a.yaml", ROS.replace("0, 0, 0", origin), start=text)
    assert maze.start == cell
    assert maze.frame.metres(np.array([cell]))[0] == pytest.approx(middle)


def test_metres_follow_the_cell_size_and_stay_on_the_map(read):
    maze = read("a.yaml", ROS + "mode: scale", cell_size=0.75, start="0.9m,0.1m")
    assert (maze.start, maze.frame.metres(np.array([maze.start])).tolist()) == ((1, 1), [[1.0, 0.25]])
    with pytest.raises(HeadstartError, match=r"outside the map, which goes from 0\.25m,0\.25m to 1\.75m,0\.75m"):
        read("a.yaml", ROS, goal="3m,0m")
    with pytest.raises(HeadstartError, match="metres need a ROS map"):
        read("a.txt", "...", goal="1m,0m")


def test_what_counts_as_a_map():
    assert [is_map(name) for name in ("a.MAP", "b.yml", "CartPole-v1", "a.npz", 3)] == [True, True, False, False, False]


def damaged(content, random):
    """Cut short, or with a few spans replaced by nothing, by other bytes, or by awkward text."""
    if random.random() < 0.2:
        return content[: random.integers(len(content))]
    awkward = [
        b"",
        b"\n",
        b"-",
        b"9" * 30,
        b"9" * 5000,
        b"nan",
        b"1e999",
        b'"',
        b"[",
        b"*a",
        b": ",
        b",",
        b"\\0",
        b"\t",
    ]
    for _ in range(random.integers(1, 4)):
        at, filling = random.integers(len(content) + 1), [*awkward, random.bytes(1), random.bytes(3)]
        content = content[:at] + filling[random.integers(len(filling))] + content[at + random.integers(3) :]
    return content


@pytest.mark.parametrize("name", ["a.csv", "a.npy", "a.txt", "a.map", "a.scen", "a.yaml", "a.pgm", "a.png"])
def test_damage_gives_a_maze_or_a_plain_error(read, tmp_path, name):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    files = {"a.csv": FRAME.to_csv().encode(), "a.npy": npy(GRID), "a.txt": b"S.#\n49G\n", "a.map": MOVINGAI.encode()}
    files |= {"a.yaml": ROS.replace("a.pgm", "a.png" if name == "a.png" else "a.pgm").encode()}
    for other, content in files.items():
        (tmp_path / other).write_bytes(content)
    opened = {"a.scen": "a.map", "a.pgm": "a.yaml", "a.png": "a.yaml"}.get(name, name)
    sound, random, refused = (tmp_path / name).read_bytes(), np.random.default_rng(0), 300
    for _ in range(300):
        (tmp_path / name).write_bytes(damaged(sound, random))
        with contextlib.suppress(HeadstartError):
            maze = Maze.read(tmp_path / opened, scenario=tmp_path / name if name == "a.scen" else None)
            assert (maze.costs >= 0).all()
            refused -= 1
    assert refused > 50
