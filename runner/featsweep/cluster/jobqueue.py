"""Workers from a batch queue (SLURM, PBS, SGE or LSF), through dask-jobqueue."""

import math
import shutil
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any

import dask
from distributed import Adaptive, Security

from featsweep.cluster.executor import DaskExecutor
from featsweep.config.schema import ClusterConfig
from featsweep.errors import ClusterError
from featsweep_algorithms.core.errors import InputError

#: A job whose workers have all been away this long has ended, as at its walltime.
LOST_SECONDS = 10


class _ToDemand(Adaptive):
    """Tasks wait in the driver, so the scheduler's own estimate would never ask for workers."""

    def __init__(self, executor: DaskExecutor, cores: int, cluster: Any, **options: Any) -> None:
        super().__init__(cluster, **options)
        self._executor, self._cores, self._queue = executor, cores, cluster
        self._last_seen: dict[str, float] = {}

    async def target(self) -> int:
        # Dask replaces a lost job only if it had a single worker.
        now, present = monotonic(), self.observed
        for job, spec in list(self._queue.worker_spec.items()):
            if any(f"{job}{suffix}" in present for suffix in spec.get("group", [""])):
                self._last_seen[job] = now
            elif now - self._last_seen.get(job, now) > LOST_SECONDS:
                del self._last_seen[job]
                await self._queue.scale_down([job])
        return math.ceil(self._executor.demand / self._cores) * self._cores

    async def scale_up(self, n: Any) -> None:
        await super().scale_up(n)
        try:
            await self._queue
        except (RuntimeError, ValueError) as error:
            if not self.observed:
                said = " ".join(str(error).rpartition("stderr:")[2].split())
                self._executor.fail(ClusterError(f"The queue refused the job: {said or error}"))


@dataclass
class Queue:
    cluster: Any
    config: ClusterConfig

    @property
    def address(self) -> str:
        return self.cluster.scheduler_address

    @property
    def security(self) -> Security:
        return self.cluster.security

    @property
    def slots(self) -> int:
        return self.config.max_jobs * self.config.cores

    def follow(self, executor: DaskExecutor) -> None:
        """Asks for as many jobs as the waiting tasks can fill, and returns those left idle."""
        self.cluster.adapt(
            partial(_ToDemand, executor, self.config.cores),
            minimum_jobs=self.config.min_jobs,
            maximum_jobs=self.config.max_jobs,
            wait_count=30,  # seconds of idleness: a place in the queue is slow to get back
        )


@contextmanager
def open_queue(config: ClusterConfig, security: Security | None, folder: Path) -> Iterator[Queue]:
    """`folder` must be on a file system that the nodes share. It gets their keys and logs."""
    try:
        import dask_jobqueue
    except ImportError:
        raise InputError(
            f"cluster={config.kind} needs dask-jobqueue: install featsweep's `jobqueue` extra."
        ) from None
    queue_class = getattr(dask_jobqueue, f"{config.kind.upper()}Cluster")
    submit = queue_class.job_cls.submit_command
    if not shutil.which(submit):
        raise InputError(f"cluster={config.kind} needs `{submit}`: run it from a login node.")
    host = {} if "interface" in config.options else {"host": config.host or socket.gethostname()}
    settings = {
        "cores": config.cores,
        "processes": config.cores,
        "memory": config.memory,
        "walltime": config.walltime,
        "queue": config.queue,
        "python": sys.executable,
        "job_name": "featsweep",
        "security": security or Security.temporary(),
        "log_directory": str(folder.absolute() / "logs"),
        "scheduler_options": host | {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        "silence_logs": False,
    } | config.options
    # Without --no-dashboard and an address, each worker would serve pages to the whole network.
    extra = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    settings["worker_extra_args"] = [*extra, *config.options.get("worker_extra_args", [])]
    with TemporaryDirectory(prefix=".keys-", dir=folder.absolute()) as keys:
        try:
            with dask.config.set({"distributed.scheduler.http.routes": []}):
                cluster = queue_class(**{"shared_temp_directory": keys} | settings)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"cluster={config.kind}: {error}") from None
        with cluster:
            yield Queue(cluster, config)
