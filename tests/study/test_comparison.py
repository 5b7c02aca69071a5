import errno
import json
import os
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from toy import Knowledge, Toy

from headstart.core import storage
from headstart.core.errors import HeadstartError
from headstart.study import compare, read
from headstart.study.folder import Folder


def run(folder=None, target=None, **options):
    target = target or Toy()
    return compare(Toy("Source", log=target.log), target, **{"seeds": 4, "workers": 1, "folder": folder} | options)


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_verdict_is_reached():
    study = run(methods=["auto", "harmful", "placebo"], seeds=10)
    assert study.verdicts == {"auto": "helped", "harmful": "hurt", "placebo": "inconclusive"}
    assert study.summary()["methods"]["auto"]["source_steps"] == 1000
    assert study.summary()["notes"] == ["A toy stood in."]


def test_a_saved_source_is_not_trained_and_the_verdict_says_what_it_is_about(tmp_path):
    target = Toy(log=tmp_path / "log")
    study = compare(Knowledge(0), target, seeds=2, workers=1)
    assert {method for method, *_ in target.started()} == {"scratch", "auto"}
    assert "this one source file" in study.text()


def test_studies_of_different_seed_share_no_run():
    first, second = (set(run(seed=seed).values("auto", "auc")) for seed in (0, 1))
    assert not first & second


def test_the_folder_alone_gives_the_study_back(tmp_path):
    study = run(tmp_path / "a")
    shutil.move(tmp_path / "a", tmp_path / "b")
    assert read(tmp_path / "b").summary() == study.summary() == json.loads((tmp_path / "b/summary.json").read_text())
    assert storage.load(tmp_path / "b/auto.npz").arrays["value"] == study.values("auto", "final").max()
    assert study.summary() == run().summary()


def test_its_curves_alone_give_the_same_verdict(tmp_path):
    study = run(tmp_path / "a")
    shutil.copy(tmp_path / "a/curves.csv", tmp_path)
    assert read(tmp_path).summary()["methods"]["auto"]["interval"] == study.summary()["methods"]["auto"]["interval"]


def test_a_metric_chosen_afterwards_is_marked_and_kept_out_of_the_folder(tmp_path):
    run(tmp_path)
    study = read(tmp_path, metric="final")
    assert "only explores" in study.summary()["notes"][0]
    assert study.folder is None


def test_gaining_seeds_and_methods_reuses_runs_and_counts_looks(tmp_path):
    target = Toy(log=tmp_path / "log")
    assert [run(tmp_path / "a", target).look for _ in range(2)] == [1, 1]
    grown = run(tmp_path / "a", target, seeds=6, methods=["auto", "placebo"])
    assert Counter(method for method, *_ in target.started()) == {"source": 6, "scratch": 6, "auto": 6, "placebo": 6}
    fresh = run(tmp_path / "b", seeds=6, methods=["auto", "placebo"])
    assert (tmp_path / "a/curves.csv").read_bytes() == (tmp_path / "b/curves.csv").read_bytes()
    assert (grown.look, fresh.look) == (2, 1)
    assert grown.summary()["methods"]["auto"]["interval"][1] > fresh.summary()["methods"]["auto"]["interval"][1]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"target": Toy(steps=2000)}, "steps=1000, not 2000"),
        ({"target": Toy(price=2)}, "other behaviour.* in its target"),
        ({"seeds": 3}, "seeds=4, not 3"),
        ({"seed": 1}, "seed=0, not 1"),
        ({"metric": "final"}, "metric=auc, not final"),
        ({"threshold": -5}, "threshold=the default"),
        ({"methods": ["placebo"]}, "methods scratch, auto, not"),
    ],
)
def test_any_other_change_is_refused_by_name(tmp_path, change, named):
    run(tmp_path)
    before = files(tmp_path)
    with pytest.raises(HeadstartError, match=named):
        run(tmp_path, **change)
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    "options",
    [
        {"seeds": 0},
        {"methods": ["nope"]},
        {"methods": ["scratch"]},
        {"metric": "best"},
        {"threshold": float("nan")},
        {"workers": 0},
        {"executor": 3},
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, options):
    with pytest.raises(HeadstartError):
        run(tmp_path / "a", Toy(log=tmp_path / "log"), **options)
    assert not list(tmp_path.iterdir())


def test_several_sources_are_one_choice(tmp_path):
    study = compare((Knowledge(-500), Knowledge(0)), Toy(), seeds=5, workers=1, folder=tmp_path)
    assert study.verdicts == {"auto": "helped"}
    assert study.text().startswith("2 saved sources to Toy")
    with pytest.raises(HeadstartError, match="source file="):
        compare((Knowledge(-500), Knowledge(1)), Toy(), seeds=5, workers=1, folder=tmp_path)


def test_a_changed_source_task_is_refused(tmp_path):
    run(tmp_path)
    with pytest.raises(HeadstartError, match=r"other behaviour.* in its source"):
        compare(Toy("Source", price=2), Toy(), seeds=5, workers=1, folder=tmp_path)


@pytest.mark.parametrize("earlier", [False, True])
@pytest.mark.parametrize("name", ["curves.csv", "summary.json", "report.html", "placebo.npz", "sources/4.npz"])
def test_a_users_file_is_never_overwritten(tmp_path, name, earlier):
    if earlier:
        run(tmp_path)
    (tmp_path / "sources").mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = files(tmp_path)
    with pytest.raises(HeadstartError, match=f"{name}.* would be (overwritten|lost)"):
        run(tmp_path, seeds=5, methods=["auto", "placebo"])
    assert files(tmp_path) == before


def test_a_policy_from_elsewhere_is_not_overwritten(tmp_path):
    Knowledge(7).save(tmp_path / "auto.npz")
    with pytest.raises(HeadstartError, match=r"auto\.npz"):
        run(tmp_path)


def test_a_users_other_files_stay(tmp_path):
    names = ["checkpoints/auto-0.npz", "policies/a.npz", "sources/notes.txt", ".lock", ".draft.partial"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    run(tmp_path)
    run(tmp_path, seeds=5)
    assert [(tmp_path / name).read_text() for name in names] == ["mine"] * len(names)


def test_rows_appended_to_a_studys_curves_are_judged(tmp_path):
    run(tmp_path)
    with (tmp_path / "curves.csv").open("a") as file:
        file.writelines(f"theirs,{seed},{steps},{-500 - seed}\n" for seed in range(4) for steps in (0, 1000))
    assert read(tmp_path).verdicts == read(tmp_path / "curves.csv").verdicts == {"auto": "helped", "theirs": "hurt"}
    assert "was changed" in read(tmp_path).text()
    assert read(tmp_path).folder is None


def test_a_folder_in_use_is_refused(tmp_path):
    with Folder(tmp_path).locked(), pytest.raises(HeadstartError, match="another study is running"):
        run(tmp_path)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_failing_run_is_named_and_the_finished_ones_are_kept(tmp_path, workers):
    target = Toy(log=tmp_path / "log")
    with pytest.raises(HeadstartError, match=r"auto at seed 2.*ValueError: bent axle"):
        run(tmp_path / "a", replace(target, fault=("auto", 2, ValueError("bent axle"))), workers=workers)
    with pytest.raises(HeadstartError, match="unfinished"):
        read(tmp_path / "a")
    assert run(tmp_path / "a", target).summary() == run().summary()
    assert [line[:2] for line in target.started()].count(["auto", "0"]) == 1


def test_ctrl_c_and_a_torn_record_lose_only_their_own_runs(tmp_path):
    target = Toy(log=tmp_path / "log")
    with pytest.raises(KeyboardInterrupt):
        run(tmp_path / "a", replace(target, fault=("auto", 2, KeyboardInterrupt())))
    journal = tmp_path / "a/runs.jsonl"
    journal.write_bytes(journal.read_bytes()[:-30])
    assert run(tmp_path / "a", target).summary() == run().summary()
    assert len(target.started()) == 12 + 2


def test_a_disk_that_fills_at_any_write_is_resumed_from(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda file: None)
    expected, really_open = run(tmp_path / "whole", seeds=2), Path.open
    room = 0

    def open_while_there_is_room(path, mode="r", *args, **keywords):
        nonlocal room
        room -= mode in ("wb", "ab")
        if room == -1:
            room -= 1
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return really_open(path, mode, *args, **keywords)

    monkeypatch.setattr(Path, "open", open_while_there_is_room)
    for writes in range(14):
        room = writes
        with pytest.raises(HeadstartError, match="No space left"):
            run(tmp_path / str(writes), seeds=2)
        resumed = run(tmp_path / str(writes), seeds=2)
        assert resumed.summary() == expected.summary()
        assert resumed.best["auto"].digest() == expected.best["auto"].digest()


def test_progress_rises_to_the_number_of_runs():
    seen = []
    run(progress=lambda done, total: seen.append((done, total)))
    assert seen == sorted(seen)
    assert seen[-1] == (12, 12)
