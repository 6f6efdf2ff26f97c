"""Keeps Dask's own log off the terminal: featsweep says what matters in its own words."""

import logging
import os

import distributed  # noqa: F401  (it sets its loggers on import, so ours must come after)


def quieten_dask() -> None:
    if "DASK_LOGGING__DISTRIBUTED" not in os.environ:
        for name in ("distributed", "distributed.client", "dask_jobqueue", "tornado", "bokeh"):
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
