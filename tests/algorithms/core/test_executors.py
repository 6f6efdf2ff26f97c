"""The inline and local executors, their helper processes and their thread limits."""

import multiprocessing
import os
import threading
import time
from importlib import import_module

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from featsweep_algorithms.core import local, processes
from featsweep_algorithms.core.executor import WorkerLost
from featsweep_algorithms.core.local import executor_for
from featsweep_algorithms.core.shared import Shared
from featsweep_algorithms.core.table import Stored


class Nothing(Shared):
    pass


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_results_come_in_item_order_and_errors_come_through(n_jobs):
    with executor_for(n_jobs) as executor:
        assert executor.map(lambda _, pack: [-i for i in pack], Nothing(), range(500)) == [
            -i for i in range(500)
        ]
        assert executor.map(lambda _, pack: 1 / 0, Nothing(), []) == []
        with pytest.raises(ZeroDivisionError):
            executor.map(lambda _, pack: [1 / i for i in pack], Nothing(), range(-9, 9))


def test_native_libraries_get_one_thread_whichever_thread_asks():
    def counts(shared=None, pack=(0,)):
        return [[library["num_threads"] for library in threadpool_info()] for _ in pack]

    import_module("sklearn.base")  # It brings native libraries of its own.
    for n_jobs in (1, 2, 1):
        before = counts()
        with executor_for(n_jobs) as executor:
            assert np.max(executor.map(counts, Nothing(), range(4))) == 1
        assert counts() == before


@pytest.fixture(scope="module")
def bound():
    """A recipe that holds the GIL. Being local, its class travels by value."""

    class Bound(Shared):
        data: Stored
        extra: object = None
        releases_gil = False

    return Bound


def where(shared, executor):
    """The processes that two slow items run in, and the copies of the data that they see."""

    def look(shared, pack):
        time.sleep(0.02)
        return [(os.getpid(), shared.data.remember("token", lambda: os.urandom(8))) for _ in pack]

    return set(executor.map(look, shared, range(2)))


def test_a_small_job_starts_no_process(bound, monkeypatch):
    monkeypatch.setattr(local, "HELPERS", processes.Helpers())
    with executor_for(2) as executor:
        assert {pid for pid, _ in where(bound(Stored(np.ones(3))), executor)} == {os.getpid()}
    assert local.HELPERS._count == 0


def test_helper_processes(bound, monkeypatch):
    monkeypatch.setattr(local, "HELPERS", processes.Helpers())
    monkeypatch.setattr(processes, "PATIENCE", 0)
    data, caller = Stored(np.ones(3)), os.getpid()
    with executor_for(2) as executor:
        where(bound(data), executor)
        for helper in local.HELPERS._free:
            helper.started.result()
        # Each helper gets the data once, however many recipes refer to it.
        seen = set().union(*(where(bound(data, extra), executor) for extra in range(5)))
        assert len(seen) == len(dict(seen)) == 2
        assert caller not in dict(seen)
        # What cannot be pickled stays on threads.
        assert set(dict(where(bound(data, threading.Lock()), executor))) == {caller}

        def crash(shared, pack):
            return [os._exit(1) if i == 3 and os.getpid() != caller else i for i in pack]

        assert executor.map(crash, bound(data), range(5), lost=lambda _: None) == [0, 1, 2, None, 4]
        with pytest.raises(WorkerLost):
            executor.map(crash, bound(data), [3])


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_gets_threads_of_its_own():
    def squares():
        with executor_for(2) as executor:
            assert executor.map(lambda _, pack: [i * i for i in pack], Nothing(), [1, 2]) == [1, 4]

    squares()
    child = multiprocessing.get_context("fork").Process(target=squares, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
