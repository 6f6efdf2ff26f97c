"""Starts the embedded cluster. This imports little, so it can run first and boot meanwhile."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from typing import Any

from featsweep.config.schema import ClusterConfig
from featsweep.errors import ClusterError
from featsweep_algorithms.core.errors import InputError


class Embedded:
    """A supervisor process with a scheduler and workers, which all end when this process does."""

    def __init__(self, config: ClusterConfig, preload: str) -> None:
        """`preload` names the module whose functions the workers will run."""
        port = 0 if config.dashboard is True else config.dashboard or None
        if port is not None and not find_spec("bokeh"):
            raise InputError(
                "cluster.dashboard needs bokeh: install featsweep's `dashboard` extra."
            )
        settings = {
            "workers": config.workers,
            "threads": config.threads,
            "dashboard": port,
            "preload": preload,
        }
        single = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
        # A fresh interpreter never imports the user's script, so that needs no `__main__` guard.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "featsweep.cluster.supervisor", json.dumps(settings)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | single | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Ctrl-C goes to the driver alone, which then ends these.
        )

    def contact(self) -> dict[str, Any]:
        """The scheduler's address and the TLS keys, which travel only through this pipe."""
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            raise ClusterError("The embedded cluster did not start; cluster=serial needs none.")
        return json.loads(line)

    def close(self) -> None:
        self._process.communicate()
