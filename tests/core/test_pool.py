import os
import subprocess
import sys
import threading
import time

import psutil
import pytest

from headstart.core.pool import Worker, WorkerDied

ORPHANING = """
import os, pathlib, sys, time
from headstart.core import pool

def work(path):
    from headstart.core.pool import kept
    kept.callback(pathlib.Path(path).touch)
    print(os.getpid(), flush=True)
    while True:
        time.sleep(0.01)

pool.Worker().call(work, sys.argv[1])
"""


def test_results_errors_and_death_come_back():
    worker = Worker()
    assert worker.call(lambda x: (x + 1, os.getpid() != x), os.getpid()) == (os.getpid() + 1, True)
    with pytest.raises(ZeroDivisionError):
        worker.call(lambda: 1 / 0)
    with pytest.raises(WorkerDied):
        worker.call(os._exit, 1)
    worker.close()


def test_closing_unwinds_the_call_under_way(tmp_path):
    def work():
        try:
            (tmp_path / "began").touch()
            while True:
                time.sleep(0.01)
        finally:
            (tmp_path / "unwound").touch()

    def close():
        while not (tmp_path / "began").exists():
            time.sleep(0.01)
        worker.close()

    worker = Worker()
    threading.Thread(target=close).start()
    with pytest.raises(WorkerDied):
        worker.call(work)
    assert (tmp_path / "unwound").exists()


def test_a_worker_tidies_up_and_ends_when_its_parent_is_killed(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ORPHANING, tmp_path / "closed"], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        parent.stdout.read()  # which ends when every process that shares the pipe has
    _, alive = psutil.wait_procs([worker], timeout=0.1)
    assert (tmp_path / "closed").exists() and all(one.status() == psutil.STATUS_ZOMBIE for one in alive)
