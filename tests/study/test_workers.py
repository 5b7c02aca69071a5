import os
import pickle
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import loky
import pytest
import toy
from toy import Knowledge, Toy

from headstart.core import streams
from headstart.core.errors import HeadstartError
from headstart.study import compare, workers
from headstart.study.jobs import Job, Parcel, carry_out, carry_out_elsewhere


def methods(target=None, **options):
    return compare(Toy("Source"), target or Toy(), **{"seeds": 6} | options).summary()["methods"]


def test_any_executor_gives_the_same_numbers():
    with ThreadPoolExecutor(3) as executor:
        assert methods(executor=executor) == methods(workers=1) == methods(workers=3)


def test_a_task_that_does_not_travel_stays_on_the_calling_thread(monkeypatch):
    monkeypatch.setattr(workers, "processes", None)
    assert methods(Toy(portable=False), workers=2) == methods(workers=1)
    with loky.ProcessPoolExecutor(1) as executor, pytest.raises(HeadstartError, match="would not give the same"):
        methods(Toy(portable=False), executor=executor)


def test_a_worker_on_which_the_task_behaves_otherwise_is_refused():
    job = Job(Parcel(Toy(price=2)), "auto", 0, Parcel(Knowledge(0)))
    with pytest.raises(HeadstartError, match="auto at seed 0, Toy does not replay"):
        carry_out_elsewhere(job, Toy().behaviour())


def test_a_worker_that_dies_is_replaced_and_its_run_repeated(tmp_path):
    target = Toy(log=tmp_path / "log", pause=0.02, parent=os.getpid())
    problem, source = Parcel(target), Parcel(Knowledge(0))
    deadline = time.monotonic() + 120
    with workers.processes(2, [problem]) as pool:
        while not (tmp_path / "log.died").exists():
            assert time.monotonic() < deadline
            futures = [pool.submit(Job(problem, "auto", 0, source)) for _ in range(4)]
            assert len({future.result().trial.curve.score.tobytes() for future in futures}) == 1
    assert len({pid for *_, pid in target.started()}) == 3


def test_a_killed_study_resumes_to_the_same_numbers(tmp_path):
    script = (
        "import sys, toy; from headstart.study import compare; toy.install();"
        "compare(toy.Toy('Source'), toy.Toy(fault=('auto', 3, 'kill')), seeds=6, workers=1, folder=sys.argv[1])"
    )
    killed = subprocess.run([sys.executable, "-c", script, tmp_path / "a"], cwd=Path(toy.__file__).parent)
    assert killed.returncode == -signal.SIGKILL
    target = Toy(log=tmp_path / "log")
    assert methods(target, folder=tmp_path / "a") == methods(workers=1)
    assert len(target.started()) == 5


def test_a_cluster_that_loses_a_worker_gives_the_local_numbers(tmp_path):
    distributed = pytest.importorskip("distributed")
    target = Toy(log=tmp_path / "log", pause=0.05)
    killed = []

    def kill_one_midway(done, total):
        if done >= total / 2 and not killed:
            killed.append(int(target.started()[-1][2]))
            os.kill(killed[0], signal.SIGKILL)

    quiet = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=0, **quiet) as cluster:
        # Started as a user would, in a folder from which the toy cannot be imported.
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--host",
            "127.0.0.1",
        ]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--no-nanny", "--nthreads", "1"]
        processes = [subprocess.Popen(command, cwd=tmp_path) for _ in range(2)]
        cloudpickle.register_pickle_by_value(toy)
        try:
            cluster.wait_for_workers(2, timeout=120)
            remote = methods(target, cluster=cluster.scheduler_address, progress=kill_one_midway)
        finally:
            cloudpickle.unregister_pickle_by_value(toy)
            for process in processes:
                process.kill()
                process.wait()
    assert killed[0] in [process.pid for process in processes]
    assert remote == methods(workers=1)


def test_an_error_names_the_users_line_after_its_code_has_travelled():
    cloudpickle.register_pickle_by_value(toy)
    try:
        job = Job(Parcel(Toy(fault=("source", streams.key(0, "source") % 2**31, ValueError()))), "source", 0)
        job = pickle.loads(pickle.dumps(job))
    finally:
        cloudpickle.unregister_pickle_by_value(toy)
    with pytest.raises(HeadstartError, match=r"source at seed 0 failed at toy\.py, line \d+"):
        carry_out(job)


def test_a_cluster_and_an_executor_together_are_refused():
    with ThreadPoolExecutor(1) as executor, pytest.raises(HeadstartError, match="not both"):
        methods(executor=executor, cluster="")
