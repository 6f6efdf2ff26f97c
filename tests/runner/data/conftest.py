import numpy as np
import pandas as pd
import pytest

from featsweep.config.dataset import DatasetConfig
from featsweep.data.load import load_dataset


@pytest.fixture
def patients():
    """A small table with every kind of column that a selector should see."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "length": random.normal(5, 2, 24).round(2),
            "income": random.normal(30_000, 9000, 24).round(1),
            "colour": random.choice(["red", "dark green", "blé"], 24),
            "dose": random.integers(0, 3, 24),
            "smoker": random.random(24) < 0.5,
            "outcome": random.choice(["sick", "well"], 24),
        }
    )
    frame.loc[[3, 9], "length"] = np.nan
    frame.loc[5, "colour"] = None
    return frame


@pytest.fixture
def load(tmp_path):
    """Loads a frame, a path, or a file made of the given text or bytes."""

    def load(data, name="table.csv", **settings):
        settings = {"target": "outcome"} | settings
        if isinstance(data, pd.DataFrame):
            return load_dataset(DatasetConfig(**settings), 0, data)
        if isinstance(data, str | bytes):
            (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
            data = tmp_path / name
        return load_dataset(DatasetConfig(path=str(data), **settings), 0)

    return load


@pytest.fixture(scope="session")
def content():
    """All that results depend on, in a form that can be compared."""

    def content(dataset):
        table, target = dataset.table, dataset.target
        return {
            "names": (table.names.tolist(), table.names.dtype),
            "kinds": (table.discrete.tolist(), table.categories),
            "layout": (table.values.dtype, table.values.shape, table.values.flags.c_contiguous),
            "values": table.values.tobytes(),
            "target": (target.classes, target.values.dtype, target.values.tolist()),
        }

    return content
