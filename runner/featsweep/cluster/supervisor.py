"""The embedded cluster: a scheduler and workers on loopback, behind TLS keys made for one run.

This process imports the libraries once and forks the others, so that a worker starts, or starts
again after a crash, in milliseconds. It ends them all when its standard input closes.
"""

import asyncio
import gc
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from importlib import import_module
from multiprocessing.connection import Connection, wait
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Scheduler, Security, Worker

from featsweep.cluster.quiet import quiet_dask
from featsweep_algorithms.core.collector import collector_paused

HOST = "127.0.0.1"
#: A worker takes on the tasks of idle ones up to this many threads. More would queue for the GIL.
MOST_GATHERED = 8
_processes: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


def _serve(make_node: Callable[[], Any], started: Callable[[Any], None], pages: bool) -> None:
    async def serve() -> None:
        async with make_node() as node:
            started(node)
            await node.finished()

    def follow_parent() -> None:
        _processes.parent_process().join()
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()
    settings: dict[str, Any] = {
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
        "distributed.scheduler.work-stealing": False,
        "distributed.admin.tick.interval": "500ms",
        "distributed.admin.system-monitor.interval": "2s",
        # Dask's other pages include a proxy and, if configured, an API that could retire workers.
        "distributed.scheduler.http.routes": ["distributed.http.statics"] if pages else [],
    }
    with quiet_dask(), dask.config.set(settings):
        asyncio.run(serve())


def _scheduler(security: Security, dashboard: int | None, report: Connection) -> None:
    def make() -> Scheduler:
        return Scheduler(
            host=HOST,
            port=0,
            protocol="tls://",
            security=security,
            dashboard=dashboard is not None,
            dashboard_address=f"{HOST}:{dashboard or 0}",
        )

    def started(node: Scheduler) -> None:
        report.send((node.address, node.http_server.port))

    _serve(make, started, pages=dashboard is not None)


def _worker(security: Security, address: str, index: int, threads: int, folder: str) -> None:
    def make() -> Worker:
        return Worker(
            address,
            host=HOST,
            protocol="tls://",
            security=security,
            nthreads=threads,
            memory_limit=0,
            local_directory=folder,
            dashboard=False,
            dashboard_address=f"{HOST}:0",
        )

    os.environ["FEATSWEEP_WORKER_INDEX"] = str(index)
    _serve(make, lambda node: None, pages=False)


def supervise(workers: int | None, threads: int, dashboard: int | None, preload: str) -> None:
    workers = workers or max(1, CPU_COUNT // threads)
    spare = max(0, min(workers * threads, MOST_GATHERED) - threads)
    # Only the contact line goes to the driver's pipe; what an estimator prints goes to stderr.
    driver = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
    folder = tempfile.mkdtemp(prefix="featsweep-")
    starting = threading.Lock()

    def start(role: Callable[..., None], *arguments: Any) -> Any:
        with starting:
            process = _processes.Process(target=role, args=arguments)
            process.start()
            return process

    def end_all() -> None:
        starting.acquire()
        children = _processes.active_children()
        for child in children:
            child.kill()
        for child in children:
            child.join()
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    def follow_driver() -> None:
        os.read(0, 1)
        end_all()

    threading.Thread(target=follow_driver, daemon=True).start()
    security = Security.temporary()
    reports, report = _processes.Pipe(duplex=False)
    scheduler = start(_scheduler, security, dashboard, report)
    with collector_paused():
        _preload(preload)
    if reports not in wait([reports, scheduler.sentinel]):
        end_all()
    address, http_port = reports.recv()
    contact = {
        "address": address,
        "slots": workers * threads,
        "spare": spare,
        "dashboard": None if dashboard is None else f"http://{HOST}:{http_port}/status",
        "certificate": security.tls_ca_file,
        "key": security.tls_client_key,
    }
    print(json.dumps(contact), file=driver, flush=True)
    crew: dict[int, Any] = {}
    while scheduler.is_alive():
        for index in range(workers):
            if index not in crew or not crew[index].is_alive():
                crew[index] = start(_worker, security, address, index, threads + spare, folder)
        wait([scheduler.sentinel, *(process.sentinel for process in crew.values())])
        time.sleep(0.05)
    end_all()


def _preload(module: str) -> None:
    import sklearn.neighbors  # noqa: F401
    from numba.core.registry import cpu_target

    import_module("featsweep.cluster.task")
    import_module(module)

    # numba does this at the first call of any kernel, cached or not, and it takes most of a second.
    cpu_target.target_context.refresh()
    gc.freeze()


if __name__ == "__main__":
    supervise(**json.loads(sys.argv[1]))
