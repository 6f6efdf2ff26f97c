"""Keeps Dask's own log off the terminal: featsweep says what matters in its own words."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import distributed  # noqa: F401  (it sets its loggers on import, so ours must come after)


@contextmanager
def quiet_dask() -> Iterator[None]:
    with ExitStack() as restore:
        if "DASK_LOGGING__DISTRIBUTED" not in os.environ:
            for name in ("distributed", "distributed.client", "dask_jobqueue", "tornado", "bokeh"):
                logger = logging.getLogger(name)
                restore.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.CRITICAL + 1)
        yield
