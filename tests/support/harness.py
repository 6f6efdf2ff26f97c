"""Runs the real command and real Dask processes, on loopback or in a test's own namespaces."""

import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

TESTS = Path(__file__).parents[1]
ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join([str(TESTS), *sys.path[1:]])}
FEATSWEEP = [sys.executable, "-m", "featsweep"]
DASK = [sys.executable, "-m", "dask"]


def centroid(**parameters):
    """Overrides that choose the tests' own estimator."""
    settings = {"_target_": "support.parts.Centroid", **parameters}
    return ["estimator=custom", *(f"estimator.{key}={value}" for key, value in settings.items())]


def command(*arguments, cwd=None, prefix=()):
    words = [*prefix, *FEATSWEEP, *map(str, arguments)]
    return subprocess.run(
        words, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, timeout=600
    )


def table_files(folder):
    files = [*Path(folder).glob("*.parquet"), *Path(folder).glob("*.csv")]
    assert len(files) >= 9
    return {file.name: file.read_bytes() for file in files}


def fits(log):
    """What `Centroid` has logged: (process, data digest, time) for each fit."""
    lines = Path(log).read_text().splitlines(keepends=True) if Path(log).exists() else []
    whole = [line.split() for line in lines if line.endswith("\n")]
    return [(int(process), digest, float(when)) for process, digest, when in whole]


def until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def family(process):
    """All the processes that `process` started, and theirs."""
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(process.pid).children(recursive=True)
    return []


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


class Processes:
    """Starts processes, and ends those that it started when the block ends."""

    def __init__(self):
        self.started = []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.started:
            self.kill(process)

    def start(self, *words, env=(), **options):
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
        process = subprocess.Popen([*map(str, words)], env=ENVIRONMENT | dict(env), **options)
        self.started.append(process)
        return process

    def kill(self, process):
        if process.poll() is None:
            for member in [process, *family(process)]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        with process:  # Closes its pipes and waits for it.
            pass

    def featsweep(self, *arguments, prefix=()):
        return self.start(*prefix, *FEATSWEEP, *arguments, stderr=subprocess.PIPE, text=True)

    def scheduler(self, *options, host="127.0.0.1", prefix=(), protocol="tcp"):
        """Returns the process and its address."""
        port = free_port()
        pages = ["--no-dashboard", "--dashboard-address", f"{host}:0"]
        where = ["--host", host, "--port", port, "--protocol", protocol]
        process = self.start(*prefix, *DASK, "scheduler", *where, *pages, *options)
        return process, f"{protocol}://{host}:{port}"

    def worker(self, address, *options, host="127.0.0.1", prefix=(), env=(), threads=1):
        pages = ["--no-dashboard", "--dashboard-address", f"{host}:0"]
        shape = ["--host", host, "--nthreads", threads, "--no-nanny", "--death-timeout", 300]
        return self.start(*prefix, *DASK, "worker", address, *shape, *pages, *options, env=env)


def remote(address):
    return ["cluster=remote", f"cluster.address={address}"]
