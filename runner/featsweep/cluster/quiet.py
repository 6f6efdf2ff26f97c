"""Keeps Dask's own log off the terminal: featsweep says what matters in its own words."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
import distributed  # noqa: F401  (it sets its loggers on import, so ours must come after)


@contextmanager
def quiet_dask() -> Iterator[None]:
    # Dask's debugging logs would keep the last thousand tasks in memory, items and all.
    with dask.config.set({"distributed.admin.low-level-log-length": 0}), ExitStack() as restore:
        if "DASK_LOGGING__DISTRIBUTED" not in os.environ:
            for name in ("distributed", "distributed.client", "dask_jobqueue", "tornado", "bokeh"):
                logger = logging.getLogger(name)
                restore.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL + 1)
        yield
